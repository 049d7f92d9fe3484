/* Telling the chunks of a dataset that were written from those that were not. */
#include "units/io/hdf5/array.h"

typedef struct {
    chunk_index index;
    const box *region;
    box_visitor visit;
    void *data;
    box touched; /* the chunks of the region, which are numbered in C order */
} chunk_walk;

box chunks_touched(mr_shape chunk, const box *region)
{
    box touched = {chunk};
    for (int axis = 0; axis < chunk.rank; axis++) {
        const int64_t first = region->origin[axis], extent = chunk.extent[axis];
        touched.origin[axis] = first / extent;
        touched.shape.extent[axis] =
            (first + region->shape.extent[axis] - 1) / extent - first / extent + 1;
    }
    return touched;
}

static bool is_written(const chunk_walk *walk, int64_t number)
{
    const box *touched = &walk->touched;
    hsize_t corner[MR_MAX_RANK], bytes = 0;
    for (int axis = touched->shape.rank - 1; axis >= 0; number /= touched->shape.extent[axis--])
        corner[axis] = (touched->origin[axis] + number % touched->shape.extent[axis]) *
                       walk->index.chunk.extent[axis];
    return H5Dget_chunk_storage_size(walk->index.dataset, corner, &bytes) >= 0 && bytes > 0;
}

static bool visit_elements(const box *chunks, void *data)
{
    const chunk_walk *walk = data;
    box elements = *chunks;
    for (int axis = 0; axis < elements.shape.rank; axis++) {
        const int64_t extent = walk->index.chunk.extent[axis];
        elements.origin[axis] = (chunks->origin[axis] + walk->touched.origin[axis]) * extent;
        elements.shape.extent[axis] *= extent;
    }
    elements = box_overlap(&elements, walk->region);
    return walk->visit(&elements, walk->data);
}

static bool visit_run(chunk_walk *walk, int64_t first, int64_t end)
{
    return visit_range(walk->touched.shape, first, end, visit_elements, walk);
}

bool visit_written_chunks(chunk_index index, const box *region, box_visitor visit, void *data)
{
    HDF5_LOCKED;
    chunk_walk walk = {index, region, visit, data, chunks_touched(index.chunk, region)};
    const int64_t count = mr_shape_count(walk.touched.shape);
    for (int64_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && is_written(&walk, end))
            end++;
        if (!visit_run(&walk, first, end))
            return false;
    }
    return true;
}

bool visit_missing_chunks(chunk_index index, const box *region, box_visitor visit, void *data)
{
    HDF5_LOCKED;
    chunk_walk walk = {index, region, visit, data, chunks_touched(index.chunk, region)};
    const int64_t count = mr_shape_count(walk.touched.shape);
    int64_t number = 0;
    /* Once all that were written have been seen, the rest need not be asked for. */
    for (int64_t seen = 0; number < count && seen < index.written; number++) {
        if (is_written(&walk, number))
            seen++;
        else if (!visit_run(&walk, number, number + 1))
            return false;
    }
    return visit_run(&walk, number, count);
}
