/* The smaller levels of an image. Each is made from the stored one before it, a block at a time. */
#include "units/io/zarr/zarr.h"

enum { BLOCK_BYTES = 16 << 20, ROWS_AT_ONCE = 64 };

bool pyramid_averages(mr_type type)
{
    return (type >= MR_U8 && type <= MR_I16) || type == MR_F32 || type == MR_F64;
}

/* An odd row's last element stands for two. */
#define AVERAGE(element, mean_of)                                                                  \
    for (int64_t place = 0; place < (width + 1) / 2; place++) {                                    \
        const __typeof__(element) *a = upper, *b = lower;                                          \
        const int64_t left = 2 * place, right = MIN(left + 1, width - 1);                          \
        ((__typeof__(element) *)to)[place] =                                                       \
            (element)mean_of(a[left], a[right], b[left], b[right]);                                \
    }
#define ROUNDED(a, b, c, d) (((a) + (b) + (c) + (d) + 2) >> 2)
#define EXACT(a, b, c, d) ((a) / 4 + (b) / 4 + ((c) / 4 + (d) / 4))

static void halve_row(mr_type type, void *to, const void *upper, const void *lower, int64_t width)
{
    const size_t size = mr_type_size(type);
    switch (type) {
    case MR_U8: AVERAGE(uint8_t, ROUNDED) break;
    case MR_I8: AVERAGE(int8_t, ROUNDED) break;
    case MR_U16: AVERAGE(uint16_t, ROUNDED) break;
    case MR_I16: AVERAGE(int16_t, ROUNDED) break;
    case MR_F32: AVERAGE(float, EXACT) break;
    case MR_F64: AVERAGE(double, EXACT) break;
    default:
        for (int64_t place = 0; place < width; place += 2)
            memcpy((char *)to + place / 2 * size, (const char *)upper + place * size, size);
    }
}

typedef struct {
    mr_array from, to;
} halving;

static bool halve_rows(int64_t item, G_GNUC_UNUSED int thread, void *data)
{
    const halving *job = data;
    const int last = job->to.shape.rank - 1;
    const int64_t size = (int64_t)mr_type_size(job->to.type);
    const int64_t height = job->from.shape.extent[last - 1], width = job->from.shape.extent[last];
    const int64_t rows = job->to.shape.extent[last - 1];
    const int64_t end = MIN((item + 1) * ROWS_AT_ONCE, mr_shape_span(job->to.shape, 0, last));
    for (int64_t row = item * ROWS_AT_ONCE; row < end; row++) {
        const char *upper =
            (char *)job->from.data + (row / rows * height + row % rows * 2) * width * size;
        halve_row(job->to.type, (char *)job->to.data + row * job->to.shape.extent[last] * size,
                  upper, row % rows * 2 + 1 < height ? upper + width * size : upper, width);
    }
    return true;
}

static mr_shape block_of(const zarr_array *array)
{
    const mr_shape whole = array->chunks.shape;
    mr_shape block = zarr_file_shape(array);
    for (int axis = 0; axis < block.rank; axis++)
        block.extent[axis] = MIN(block.extent[axis], whole.extent[axis]);
    for (int axis = block.rank - 1; axis >= 0; axis--)
        while (block.extent[axis] < whole.extent[axis] &&
               mr_array_bytes(&(mr_array){array->chunks.type, block}) < BLOCK_BYTES)
            block.extent[axis] = MIN(2 * block.extent[axis], whole.extent[axis]);
    return block;
}

bool pyramid_halve(zarr_array *larger, zarr_array *smaller, GError **error)
{
    const mr_type type = smaller->chunks.type;
    const mr_shape whole = smaller->chunks.shape, block = block_of(smaller);
    if (mr_shape_count(whole) == 0)
        return true;
    const int64_t bytes = (int64_t)mr_array_bytes(&(mr_array){type, block});
    g_autofree char *memory = file_allocate(5 * bytes, error);
    int64_t first[MR_MAX_RANK] = {0};
    const mr_shape grid = chunk_grid(block, first, whole, first);
    for (int64_t number = 0; memory && number < mr_shape_count(grid); number++) {
        halving job = {{type, block, memory + bytes}, {type, block, memory}};
        int64_t origin[MR_MAX_RANK] = {0}, source[MR_MAX_RANK];
        grid_step(grid, number, origin);
        for (int axis = 0; axis < block.rank; axis++) {
            const int factor = axis < block.rank - 2 ? 1 : 2;
            source[axis] = factor * (origin[axis] *= block.extent[axis]);
            job.to.shape.extent[axis] = MIN(block.extent[axis], whole.extent[axis] - origin[axis]);
            job.from.shape.extent[axis] =
                MIN(factor * block.extent[axis], larger->chunks.shape.extent[axis] - source[axis]);
        }
        const int64_t rows = mr_shape_span(job.to.shape, 0, block.rank - 1);
        if (!chunked_read(&larger->chunks, source, &job.from, error) ||
            !mr_parallel((rows - 1) / ROWS_AT_ONCE + 1, mr_core_count(), halve_rows, &job) ||
            !zarr_store(smaller, origin, &job.to, error))
            return false;
    }
    return memory != NULL;
}
