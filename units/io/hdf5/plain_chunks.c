/* Chunks without filters, such as one for each frame of a scan. A block may want a few rows of
 * thousands, and the library would take longer to find each than to read it, on one thread. */
#include "units/io/flat.h"
#include "units/io/hdf5/array.h"

typedef struct {
    hdf5_chunks *chunks;
    const mr_array *block;
    box region, touched;
} plain_job;

static box chunk_at(const plain_job *job, int64_t number, int64_t **address)
{
    const chunked_array *array = &job->chunks->array;
    box chunk = box_at(job->touched.origin, array->chunk);
    int64_t first[MR_MAX_RANK] = {0};
    const mr_shape grid = chunk_grid(array->chunk, first, array->shape, first);
    grid_step(job->touched.shape, number, chunk.origin);
    int64_t place = 0;
    for (int axis = 0; axis < grid.rank; axis++) {
        place = place * grid.extent[axis] + chunk.origin[axis];
        chunk.origin[axis] *= chunk.shape.extent[axis];
    }
    *address = &job->chunks->addresses[place];
    return chunk;
}

static bool find_addresses(const plain_job *job, GError **error)
{
    hdf5_chunks *self = job->chunks;
    int64_t first[MR_MAX_RANK] = {0};
    if (!self->addresses)
        self->addresses =
            g_new0(int64_t,
                   mr_shape_count(chunk_grid(self->array.chunk, first, self->array.shape, first)));
    HDF5_LOCKED;
    for (int64_t number = 0; number < mr_shape_count(job->touched.shape); number++) {
        int64_t *known;
        const box chunk = chunk_at(job, number, &known);
        haddr_t address = HADDR_UNDEF;
        if (*known)
            continue;
        if (H5Dget_chunk_info_by_coord(self->dataset, (const hsize_t *)chunk.origin, &(unsigned){0},
                                       &address, &(hsize_t){0}) < 0)
            return hdf5_fail(error);
        if (address == 0 || address > INT64_MAX / 2)
            return file_fail(error, "it is damaged: a chunk cannot be found");
        *known = (int64_t)address;
    }
    return true;
}

static bool read_part(int64_t number, G_GNUC_UNUSED int thread, void *data, GError **error)
{
    const plain_job *job = data;
    const mr_array *block = job->block;
    int64_t *address, in_chunk[MR_MAX_RANK];
    const box chunk = chunk_at(job, number, &address), shared = box_overlap(&chunk, &job->region);
    for (int axis = 0; axis < chunk.shape.rank; axis++)
        in_chunk[axis] = shared.origin[axis] - chunk.origin[axis];
    mr_array part = {block->type, shared.shape,
                     run_within(block, job->region.origin, shared.shape, shared.origin)};
    g_autofree void *apart =
        part.data ? NULL : file_allocate((int64_t)mr_array_bytes(&part), error);
    part.data = part.data ? part.data : apart;
    const flat_array stored = {read_bytes, &job->chunks->descriptor, *address, chunk.shape,
                               job->chunks->array.big_endian};
    if (!part.data || !flat_read_region(&stored, in_chunk, &part, error))
        return false;
    if (apart)
        copy_overlap(block, job->region.origin, &part, shared.origin);
    return true;
}

bool plain_chunks_read(hdf5_chunks *self, const int64_t *origin, const mr_array *block,
                       GError **error)
{
    plain_job job = {self, block, box_at(origin, block->shape)};
    job.touched = chunks_touched(self->array.chunk, &job.region);
    const int64_t count = mr_shape_count(job.touched.shape);
    const size_t bytes = mr_array_bytes(block);
    return find_addresses(&job, error) &&
           work_on_items(count, threads_for(count, bytes / MAX(count, 1), bytes), read_part, &job,
                         error);
}
