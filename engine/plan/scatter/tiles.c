/* A scatter of many rows that share their keys. One kernel sorts the keys within tiles. It depends
 * on nothing else, so it runs once for all the rows, and for all the passes of a loop. */
#include "engine/plan/scatter/scatter.h"

#include "kernels/scatter_order.h"
#include "kernels/scatter_tiles.h"

enum {
    LEAST_ROWS = 8,            /* that repay the sorting */
    MOST_ROWS = 32,            /* for one group */
    MOST_KEYS = (1 << 20) - 1, /* a key and a place in a tile share 32 bits */
    ELEMENTS_FOR_A_CELL = 32,  /* of the parts' tables, which are written and read once more */
    LONG_PART = 64,            /* tiles */
    TILE_LENGTH = 128,         /* neighbours in an image tend to share keys, so tiles are compact */
};

typedef struct {
    int threads, items;
    int64_t height, length, tile_length, tiles;
} tiling;

typedef struct {
    node *places, *ends, *segments, *count;
} sorted_keys;

static tiling tiling_for(const scatter_job *job)
{
    const int64_t elements = job->keys->shape.extent[1];
    const int bytes = (int)mr_type_size(register_type(job->values->type));
    tiling self = {power_of_two(256, job->target->max_threads), 16};
    while (self.items > 4 && self.threads * (self.items + 3) * MAX(bytes, 4) >
                                 MIN(job->target->local_bytes, 47 << 10))
        self.items /= 2;
    const int tile = self.threads * self.items;
    self.tile_length = MIN(power_of_two(job->length, TILE_LENGTH), tile);
    const bool is_flat = job->length < 32 || elements / job->length < tile / self.tile_length;
    self.length = is_flat ? elements : job->length;
    self.height = elements / self.length;
    self.tile_length = is_flat ? tile : self.tile_length;
    self.tiles =
        divide_up(self.height, tile / self.tile_length) * divide_up(self.length, self.tile_length);
    return self;
}

static mr_kernel *tile_kernel(const scatter_job *job, const tiling *tiles, const char *name,
                              const char *source, int64_t groups, int64_t rows)
{
    mr_kernel *kernel = scatter_kernel(job, name, source, groups, tiles->threads, rows);
    mr_kernel_define(kernel, "ITEMS", tiles->items);
    mr_kernel_define(kernel, "HEIGHT", tiles->height);
    mr_kernel_define(kernel, "LENGTH", tiles->length);
    mr_kernel_define(kernel, "TILE_LENGTH", tiles->tile_length);
    return kernel;
}

static sorted_keys sort_keys(const scatter_job *job, const tiling *tiles)
{
    const int64_t count = tiles->tiles, tile = (int64_t)tiles->threads * tiles->items;
    mr_kernel *kernel = tile_kernel(job, tiles, "order_keys", scatter_order_source, count, 1);
    mr_kernel_load(kernel, "keys",
                   mr_reshape(job->unit, job->keys, MR_SHAPE(tiles->height, tiles->length)));
    sorted_keys sorted;
    sorted.places = mr_kernel_store(kernel, "places", MR_U16, MR_SHAPE(count, tile));
    sorted.ends = mr_kernel_store(kernel, "ends", MR_U32, MR_SHAPE(count, tiles->threads));
    sorted.segments =
        mr_kernel_scratch(kernel, "segments", MR_U32, MR_SHAPE(count, MIN(tile, job->size)));
    sorted.count = mr_kernel_store(kernel, "count", MR_I32, MR_SHAPE(count));
    return sorted;
}

node *scatter_by_tiles(const scatter_job *job)
{
    const int64_t *extent = job->values->shape.extent, units = job->target->compute_units;
    const tiling tiles = tiling_for(job);
    const int64_t parts = CLAMP(extent[2] / (job->size * ELEMENTS_FOR_A_CELL), 1, tiles.tiles);
    if (extent[0] > 1 || job->all_rows < LEAST_ROWS || job->size > MOST_KEYS ||
        (tiles.tiles > parts * LONG_PART && job->all_rows * parts < 2 * units))
        return NULL;
    const int64_t rows = CLAMP(extent[1] * parts / (16 * units), 1, MOST_ROWS);
    const int width = tiles.length % 4 == 0 ? 4 : 1;
    const mr_type type = register_type(job->values->type);
    const sorted_keys sorted = sort_keys(job, &tiles);
    mr_kernel *kernel = tile_kernel(job, &tiles, "scatter", scatter_tiles_source,
                                    divide_up(extent[1], rows) * parts, rows);
    mr_kernel_define(kernel, "PARTS", parts);
    mr_kernel_define(kernel, "WIDTH", width);
    scatter_add_folding(job, kernel, job->values->type);
    mr_kernel_load(
        kernel, "in",
        mr_reshape(job->unit, job->values, MR_SHAPE(1, extent[1], tiles.height, tiles.length)));
    mr_kernel_load(kernel, "places", sorted.places);
    mr_kernel_load(kernel, "ends", sorted.ends);
    mr_kernel_load(kernel, "segments", sorted.segments);
    mr_kernel_load(kernel, "count", sorted.count);
    mr_kernel_widen(kernel, "in", width);
    mr_kernel_widen(kernel, "places", width);
    node *tables = mr_kernel_scratch(kernel, "tables", type, MR_SHAPE(extent[1], parts, job->size));
    return parts > 1 ? mr_fold(job->unit, scatter_folding(job->how), 1U << 1, tables) : tables;
}
