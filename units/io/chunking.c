/* Choices about chunks: their shape, their level of compression, and the threads that share them.
 */
#include "units/io/chunked.h"

enum {
    USUAL_CHUNK_BYTES = 1 << 20,
    /* A slab holds at least a layer of chunks. */
    USUAL_LAYER_BYTES = 16 << 20,
    LEAST_ROWS = 128,
    MOST_CHUNKS = 1 << 30,
    BYTES_FOR_A_THREAD = 1 << 18,
    AFFORDABLE_BYTES = 64 << 20,
};

/* The greatest power of two that is at most `count`, or 1. */
static int64_t power_within(int64_t count)
{
    return INT64_C(1) << (g_bit_storage(MAX(count, 1)) - 1);
}

static mr_shape usual_chunk(const file_writer *writer)
{
    mr_shape chunk = writer->shape;
    const int64_t size = (int64_t)mr_type_size(writer->type);
    int first = 0;
    for (int axis = 0; axis < chunk.rank; axis++) {
        /* Times and channels are looked at one by one. */
        const char *name = writer->axes[axis].name;
        const bool is_apart =
            axis < chunk.rank - 2 && (g_str_equal(name, "t") || g_str_equal(name, "c"));
        const bool is_image = writer->options.flavour == FLAVOUR_OME;
        chunk.extent[axis] = is_apart && is_image ? 1 : MAX(chunk.extent[axis], 1);
        first += first == axis && writer->shape.extent[axis] <= 1;
    }
    if (first < chunk.rank) {
        const int64_t step = MAX(mr_shape_span(writer->shape, first + 1, chunk.rank), 1) * size;
        const int64_t least = first == chunk.rank - 2 ? LEAST_ROWS : 1;
        chunk.extent[first] =
            MIN(chunk.extent[first], MAX(power_within(USUAL_LAYER_BYTES / step), least));
    }
    while (mr_shape_count(chunk) > USUAL_CHUNK_BYTES / size) {
        /* Long rows are copied faster, so the last axis counts as shorter than it is. */
        int longest = chunk.rank - 1;
        for (int axis = chunk.rank - 2; axis >= 0; axis--)
            if (chunk.extent[axis] > 1 &&
                chunk.extent[axis] >= chunk.extent[longest] / (longest == chunk.rank - 1 ? 2 : 1))
                longest = axis;
        chunk.extent[longest] = power_within(chunk.extent[longest] - 1);
    }
    return chunk;
}

bool choose_chunk(const file_writer *writer, mr_shape *chunk, GError **error)
{
    const mr_shape given = writer->options.chunks, shape = writer->shape;
    if (given.rank && given.rank != shape.rank)
        return file_fail(error, "`chunks` is %s, but the array is %s", mr_shape_text(given).text,
                         mr_shape_text(shape).text);
    *chunk = given.rank ? given : usual_chunk(writer);
    const int64_t count = mr_shape_count(*chunk);
    if (count < 0 || count > MOST_CHUNK_BYTES / (int64_t)mr_type_size(writer->type))
        return file_fail(error, "a chunk has at most %d MiB", MOST_CHUNK_BYTES >> 20);
    int64_t first[MR_MAX_RANK] = {0};
    return mr_shape_count(chunk_grid(*chunk, first, shape, first)) <= MOST_CHUNKS ||
           file_fail(error, "an array has at most %d chunks; make `chunks` larger", MOST_CHUNKS);
}

bool choose_level(const file_writer *writer, int usual, int most, int *level, GError **error)
{
    *level = writer->options.level ? writer->options.level : usual;
    return *level <= most || file_fail(error, "with this compression, `level` is at most %d", most);
}

int threads_for(int64_t count, size_t item_bytes, size_t block_bytes)
{
    const int64_t bytes = MAX((int64_t)item_bytes, 1);
    const int64_t worth = count / MAX(BYTES_FOR_A_THREAD / bytes, 1);
    const int64_t affordable = MAX((int64_t)block_bytes, AFFORDABLE_BYTES) / bytes;
    return (int)CLAMP(MIN(worth, affordable), 1, mr_core_count());
}

typedef struct {
    item_work work;
    void *data;
    GMutex lock;
    int64_t failed;
    GError *error;
} item_job;

static bool work_on_item(int64_t item, int thread, void *data)
{
    item_job *job = data;
    g_autoptr(GError) error = NULL;
    if (job->work(item, thread, job->data, &error))
        return true;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
    if (item < job->failed) {
        job->failed = item;
        g_clear_error(&job->error);
        job->error = g_steal_pointer(&error);
    }
    return false;
}

bool work_on_items(int64_t count, int threads, item_work work, void *data, GError **error)
{
    item_job job = {work, data, .failed = count};
    g_mutex_init(&job.lock);
    const bool is_done = mr_parallel(count, threads, work_on_item, &job);
    g_mutex_clear(&job.lock);
    if (job.error)
        file_fail(error, "%s", job.error->message);
    g_clear_error(&job.error);
    return is_done;
}
