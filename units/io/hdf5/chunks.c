/* Decoding deflated chunks on several threads, which the HDF5 library does on one, under its lock.
 */
#include "units/io/hdf5/common.h"

#include "units/io/flat.h"

#include <stdatomic.h>
#include <zlib.h>

enum { MOST_THREADS = 16, BYTES_FOR_A_THREAD = 1 << 18 };

typedef struct {
    const deflated_chunks *chunks;
    const int64_t *origin;
    const mr_array *block;
    int64_t first[MR_MAX_RANK];
    mr_shape grid; /* the chunks that the block touches, from `first` */
    size_t bytes;  /* of one */
    atomic_int_fast64_t next;
    atomic_bool given_up;
} decoding;

deflated_chunks deflated_chunks_of(hid_t dataset, mr_type type)
{
    deflated_chunks chunks = {dataset};
    g_auto(hdf5_handle) creation = H5Dget_create_plist(dataset);
    const int count = H5Pget_nfilters(creation);
    unsigned width = 0;
    if (count < 1 || count > 2 ||
        H5Pget_filter2(creation, count - 1, NULL, NULL, NULL, 0, NULL, NULL) != H5Z_FILTER_DEFLATE)
        return chunks;
    if (count == 2 && (H5Pget_filter2(creation, 0, NULL, &(size_t){1}, &width, 0, NULL, NULL) !=
                           H5Z_FILTER_SHUFFLE ||
                       width != mr_type_size(type)))
        return chunks;
    hsize_t extents[MR_MAX_RANK];
    const int rank = H5Pget_chunk(creation, MR_MAX_RANK, extents);
    for (; chunks.chunk.rank < rank; chunks.chunk.rank++)
        chunks.chunk.extent[chunks.chunk.rank] = (int64_t)extents[chunks.chunk.rank];
    chunks.is_shuffled = width > 1;
    return chunks;
}

/* Gives the length of the stored chunk, or 0. */
static size_t fetch(hid_t dataset, const hsize_t *corner, uint8_t *memory, size_t room)
{
    HDF5_LOCKED;
    hsize_t length = 0;
    uint32_t skipped_filters = 0;
    if (H5Dget_chunk_storage_size(dataset, corner, &length) < 0 || length == 0 || length > room)
        return 0;
#if H5_VERSION_GE(2, 0, 0)
    const herr_t status =
        H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &skipped_filters, memory, &room);
#else
    const herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped_filters, memory);
#endif
    return status < 0 || skipped_filters ? 0 : length;
}

static void unshuffle(uint8_t *restrict to, const uint8_t *restrict from, size_t bytes,
                      size_t width)
{
    const size_t count = bytes / width;
    for (size_t byte = 0; byte < width; byte++)
        for (size_t place = 0; place < count; place++)
            to[place * width + byte] = from[byte * count + place];
}

static bool decode(decoding *work, int64_t number, uint8_t *stored, uint8_t *inflated)
{
    mr_array chunk = {work->block->type, work->chunks->chunk, inflated};
    int64_t origin[MR_MAX_RANK];
    hsize_t corner[MR_MAX_RANK];
    for (int axis = chunk.shape.rank - 1; axis >= 0; number /= work->grid.extent[axis--])
        corner[axis] = origin[axis] =
            (work->first[axis] + number % work->grid.extent[axis]) * chunk.shape.extent[axis];
    const size_t length = fetch(work->chunks->dataset, corner, stored, compressBound(work->bytes));
    uLongf bytes = work->bytes;
    if (!length || uncompress(inflated, &bytes, stored, length) != Z_OK || bytes != work->bytes)
        return false;
    if (work->chunks->is_shuffled)
        unshuffle(chunk.data = stored, inflated, bytes, mr_type_size(chunk.type));
    copy_overlap(work->block, work->origin, &chunk, origin);
    return true;
}

static void *decode_some(void *data)
{
    decoding *work = data;
    g_autofree uint8_t *stored = g_try_malloc(compressBound(work->bytes));
    g_autofree uint8_t *inflated = g_try_malloc(work->bytes);
    const int64_t count = mr_shape_count(work->grid);
    for (int64_t number; !work->given_up && (number = work->next++) < count;)
        if (!stored || !inflated || !decode(work, number, stored, inflated))
            work->given_up = true;
    return NULL;
}

bool deflated_chunks_read(const deflated_chunks *chunks, const int64_t *origin,
                          const mr_array *block)
{
    decoding work = {chunks, origin, block, .grid.rank = block->shape.rank};
    work.bytes = mr_array_bytes(&(mr_array){block->type, chunks->chunk});
    for (int axis = 0; axis < block->shape.rank; axis++) {
        const int64_t extent = chunks->chunk.extent[axis];
        work.first[axis] = origin[axis] / extent;
        work.grid.extent[axis] =
            (origin[axis] + block->shape.extent[axis] - 1) / extent - work.first[axis] + 1;
    }
    /* Each thread holds two chunks, and all of them together should not dwarf the block. */
    const size_t count = mr_shape_count(work.grid);
    const size_t worth = count * work.bytes / MAX(BYTES_FOR_A_THREAD, work.bytes);
    const size_t affordable = MAX(mr_array_bytes(block), 64 << 20) / work.bytes;
    const int wanted = (int)MIN(MIN(worth, affordable), MIN(g_get_num_processors(), MOST_THREADS));
    GThread *threads[MOST_THREADS] = {0};
    for (int place = 1; place < wanted; place++)
        threads[place] = g_thread_try_new("inflate", decode_some, &work, NULL);
    decode_some(&work);
    for (int place = 1; place < wanted; place++)
        if (threads[place])
            g_thread_join(threads[place]);
    return !work.given_up;
}
