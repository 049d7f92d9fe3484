/* Reading and writing regions of an array of encoded chunks, on all cores. */
#include "units/io/chunked.h"

#include "units/io/codecs/scratch.h"
#include "units/io/flat.h"

enum { FEW_BYTES = 8 << 20 };

/* A decoded chunk that the next block may want too: blocks overlap by their halos, and need not
 * end where chunks do. */
typedef struct {
    int64_t origin[MR_MAX_RANK];
    uint8_t data[];
} kept_chunk;

struct chunk_cache {
    GMutex lock;
    GHashTable *kept;  /* a set */
    GPtrArray *spares; /* that were kept, and whose pages are cheaper than fresh ones */
};

typedef struct {
    chunked_array *array;
    const int64_t *origin;
    const mr_array *block;
    int64_t first[MR_MAX_RANK];
    mr_shape grid;
    size_t bytes; /* of a chunk */
    chunk_taker take;
    void *user;
} chunk_job;

mr_shape chunk_grid(mr_shape chunk, const int64_t *origin, mr_shape region, int64_t *first)
{
    for (int axis = 0; axis < region.rank; axis++) {
        const int64_t extent = chunk.extent[axis], end = origin[axis] + region.extent[axis];
        first[axis] = origin[axis] / extent;
        region.extent[axis] = (end + extent - 1) / extent - first[axis];
    }
    return region;
}

void grid_step(mr_shape grid, int64_t number, int64_t *place)
{
    for (int axis = grid.rank - 1; axis >= 0; number /= grid.extent[axis--])
        place[axis] += number % grid.extent[axis];
}

static guint hash_origin(const void *origin)
{
    uint64_t hash = 0;
    for (int axis = 0; axis < MR_MAX_RANK; axis++)
        hash = (hash + ((const uint64_t *)origin)[axis]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean same_origin(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(int64_t[MR_MAX_RANK])) == 0;
}

void chunked_wake(chunked_array *self)
{
    if (self->cache)
        return;
    self->cache = g_new(chunk_cache, 1);
    self->cache->kept = g_hash_table_new_full(hash_origin, same_origin, g_free, NULL);
    self->cache->spares = g_ptr_array_new_with_free_func(g_free);
    g_mutex_init(&self->cache->lock);
    scratch_hold();
}

void chunked_rest(chunked_array *self)
{
    g_autofree chunk_cache *cache = g_steal_pointer(&self->cache);
    if (!cache)
        return;
    g_hash_table_unref(cache->kept);
    g_ptr_array_unref(cache->spares);
    g_mutex_clear(&cache->lock);
    scratch_let_go();
}

static chunk_job job_for(chunked_array *self, const int64_t *origin, const mr_array *block)
{
    chunked_wake(self);
    chunk_job job = {self, origin, block};
    job.grid = chunk_grid(self->chunk, origin, block->shape, job.first);
    job.bytes = mr_array_bytes(&(mr_array){self->type, self->chunk});
    return job;
}

static bool run_job(chunk_job *job, item_work work, GError **error)
{
    const int64_t count = mr_shape_count(job->grid);
    const int threads = threads_for(count, job->bytes, mr_array_bytes(job->block));
    return work_on_items(count, threads, work, job, error);
}

/* Gives the chunk's place and origin, and its elements if they lie in the block as in the chunk. */
static uint8_t *locate(const chunk_job *job, int64_t number, int64_t *place, int64_t *origin)
{
    const mr_shape chunk = job->array->chunk;
    memcpy(place, job->first, sizeof job->first);
    grid_step(job->grid, number, place);
    for (int axis = 0; axis < chunk.rank; axis++)
        origin[axis] = place[axis] * chunk.extent[axis];
    return run_within(job->block, job->origin, chunk, origin);
}

static bool decode(const chunk_job *job, chunk_scratch *scratch, const int64_t *place,
                   const mr_array *chunk, GError **error)
{
    const chunked_array *self = job->array;
    stored_chunk stored = {scratch->stored};
    bool is_read = self->fetch(self->user, place, &stored, error);
    scratch->stored = stored.memory;
    if (is_read && stored.is_missing) {
        fill_array(chunk, self->fill ? self->fill : (const double[2]){0});
        return true;
    }
    is_read = is_read && (!self->is_permuted || span_reserve(&scratch->turned, job->bytes, error));
    const byte_span plain = {self->is_permuted ? scratch->turned.data : chunk->data, job->bytes};
    if (!is_read || !codec_decode(&self->codecs, stored.skipped, &scratch->space,
                                  (byte_span){stored.memory.data, stored.size}, plain, error)) {
        g_autofree char *name = self->name(self->user, place);
        g_prefix_error(error, "its chunk %s ", name);
        return false;
    }
    if (self->is_permuted)
        copy_from_permuted(chunk, plain.data, self->order);
    if (self->big_endian)
        swap_bytes(chunk);
    return true;
}

/* Whether the block ends within this chunk or the next along some axis, and the array goes on. */
static bool is_wanted_again(const chunk_job *job, const int64_t *origin)
{
    const chunked_array *self = job->array;
    for (int axis = 0; axis < self->chunk.rank; axis++) {
        const int64_t extent = self->chunk.extent[axis];
        const int64_t end = job->origin[axis] + job->block->shape.extent[axis];
        if (end % extent && end < self->shape.extent[axis] && end - origin[axis] < 2 * extent)
            return true;
    }
    return false;
}

/* Finds a kept chunk, or else sets `is_new` and gives one to fill if it is worth keeping. */
static kept_chunk *find_kept(const chunk_job *job, const int64_t *origin, bool *is_new)
{
    chunk_cache *cache = job->array->cache;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    kept_chunk *kept = g_hash_table_lookup(cache->kept, origin);
    const size_t size = sizeof *kept + job->bytes;
    *is_new = !kept;
    if (kept || !is_wanted_again(job, origin) ||
        g_hash_table_size(cache->kept) * size >
            MAX(3 * mr_array_bytes(job->block), 2 * FEW_BYTES) ||
        !(kept = cache->spares->len ? g_ptr_array_steal_index(cache->spares, cache->spares->len - 1)
                                    : g_try_malloc(size)))
        return kept;
    memcpy(kept->origin, origin, sizeof kept->origin);
    g_hash_table_add(cache->kept, kept);
    return kept;
}

static bool read_chunk(int64_t number, G_GNUC_UNUSED int thread, void *data, GError **error)
{
    const chunk_job *job = data;
    g_autoptr(chunk_scratch) scratch = scratch_take(job->bytes);
    int64_t place[MR_MAX_RANK], origin[MR_MAX_RANK] = {0};
    uint8_t *in_block = locate(job, number, place, origin);
    bool is_new;
    kept_chunk *kept = find_kept(job, origin, &is_new);
    if (!kept && !in_block && !span_reserve(&scratch->plain, job->bytes, error))
        return false;
    const mr_array chunk = {job->array->type, job->array->chunk,
                            kept       ? kept->data
                            : in_block ? in_block
                                       : scratch->plain.data};
    if (is_new && !decode(job, scratch, place, &chunk, error))
        return false;
    if (chunk.data != in_block)
        copy_overlap(job->block, job->origin, &chunk, origin);
    return true;
}

static gboolean spare_if_elsewhere(void *kept, G_GNUC_UNUSED void *same, void *data)
{
    const chunk_job *job = data;
    for (int axis = 0; axis < job->grid.rank; axis++) {
        const int64_t place = ((kept_chunk *)kept)->origin[axis] / job->array->chunk.extent[axis];
        if (place < job->first[axis] || place >= job->first[axis] + job->grid.extent[axis]) {
            g_ptr_array_add(job->array->cache->spares, kept);
            return true;
        }
    }
    return false;
}

bool chunked_read(chunked_array *self, const int64_t *origin, const mr_array *block, GError **error)
{
    chunk_job job = job_for(self, origin, block);
    GHashTable *kept = self->cache->kept;
    if (g_hash_table_size(kept) * (sizeof(kept_chunk) + job.bytes) > FEW_BYTES)
        g_hash_table_foreach_steal(kept, spare_if_elsewhere, &job);
    if (run_job(&job, read_chunk, error))
        return true;
    g_hash_table_remove_all(kept);
    return false;
}

static bool encode_chunk(int64_t number, G_GNUC_UNUSED int thread, void *data, GError **error)
{
    const chunk_job *job = data;
    const chunked_array *self = job->array;
    g_autoptr(chunk_scratch) scratch = scratch_take(job->bytes);
    int64_t place[MR_MAX_RANK], origin[MR_MAX_RANK] = {0};
    byte_span bytes = {locate(job, number, place, origin), job->bytes};
    if (!bytes.data) {
        if (!span_reserve(&scratch->plain, job->bytes, error))
            return false;
        bytes.data = scratch->plain.data;
        bool juts_out = false;
        for (int axis = 0; axis < self->chunk.rank; axis++)
            juts_out |= origin[axis] + self->chunk.extent[axis] > self->shape.extent[axis];
        if (juts_out)
            memset(bytes.data, 0, bytes.size);
        copy_overlap(&(mr_array){self->type, self->chunk, bytes.data}, origin, job->block,
                     job->origin);
    }
    return codec_encode(&self->codecs, &scratch->space, &bytes, error) &&
           job->take(job->user, number, place, bytes, error);
}

bool chunked_encode(chunked_array *self, const int64_t *origin, const mr_array *slab,
                    chunk_taker take, void *user, GError **error)
{
    chunk_job job = job_for(self, origin, slab);
    job.take = take;
    job.user = user;
    return run_job(&job, encode_chunk, error);
}

static bool keep_bytes(void *list, int64_t number, G_GNUC_UNUSED const int64_t *place,
                       byte_span bytes, GError **error)
{
    void *copy = file_allocate((int64_t)bytes.size, error);
    if (copy)
        ((GPtrArray *)list)->pdata[number] =
            g_bytes_new_take(memcpy(copy, bytes.data, bytes.size), bytes.size);
    return copy != NULL;
}

GPtrArray *chunked_encode_all(chunked_array *self, const int64_t *origin, const mr_array *slab,
                              GError **error)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_set_size(list, (int)mr_shape_count(job_for(self, origin, slab).grid));
    return chunked_encode(self, origin, slab, keep_bytes, list, error) ? g_steal_pointer(&list)
                                                                       : NULL;
}
