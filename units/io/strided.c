/* Copying between arrays in memory whose elements lie differently. */
#include "units/io/flat.h"

void find_strides(mr_shape shape, mr_type type, int64_t *strides)
{
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = mr_shape_span(shape, axis + 1, shape.rank) * (int64_t)mr_type_size(type);
}

typedef struct {
    mr_shape shape;
    int64_t size, to_stride[MR_MAX_RANK], from_stride[MR_MAX_RANK];
} strided_copy;

/* With a constant size, each memcpy() is a single move. */
static inline void copy_line(const strided_copy *copy, char *to, const char *from, size_t size)
{
    const int last = copy->shape.rank - 1;
    const int64_t to_stride = copy->to_stride[last], from_stride = copy->from_stride[last];
    for (int64_t place = 0, count = copy->shape.extent[last]; place < count; place++)
        memcpy(to + place * to_stride, from + place * from_stride, size);
}

static void copy_strided(const strided_copy *copy, int axis, char *to, const char *from)
{
    if (copy->shape.rank == 0) {
        memcpy(to, from, copy->size);
    } else if (axis < copy->shape.rank - 1) {
        for (int64_t place = 0; place < copy->shape.extent[axis]; place++)
            copy_strided(copy, axis + 1, to + place * copy->to_stride[axis],
                         from + place * copy->from_stride[axis]);
    } else {
        switch (copy->size) {
        case 1: copy_line(copy, to, from, 1); break;
        case 2: copy_line(copy, to, from, 2); break;
        case 4: copy_line(copy, to, from, 4); break;
        case 8: copy_line(copy, to, from, 8); break;
        default: copy_line(copy, to, from, copy->size);
        }
    }
}

void copy_overlap(const mr_array *to, const int64_t *to_origin, const mr_array *from,
                  const int64_t *from_origin)
{
    strided_copy copy = {.shape = to->shape, .size = (int64_t)mr_type_size(to->type)};
    find_strides(to->shape, to->type, copy.to_stride);
    find_strides(from->shape, from->type, copy.from_stride);
    int64_t to_offset = 0, from_offset = 0;
    for (int axis = 0; axis < copy.shape.rank; axis++) {
        const int64_t first = MAX(to_origin[axis], from_origin[axis]);
        const int64_t end = MIN(to_origin[axis] + to->shape.extent[axis],
                                from_origin[axis] + from->shape.extent[axis]);
        if (end <= first)
            return;
        copy.shape.extent[axis] = end - first;
        to_offset += (first - to_origin[axis]) * copy.to_stride[axis];
        from_offset += (first - from_origin[axis]) * copy.from_stride[axis];
    }
    while (copy.shape.rank > 0 && copy.to_stride[copy.shape.rank - 1] == copy.size &&
           copy.from_stride[copy.shape.rank - 1] == copy.size)
        copy.size *= copy.shape.extent[--copy.shape.rank];
    copy_strided(&copy, 0, (char *)to->data + to_offset, (char *)from->data + from_offset);
}

void *run_within(const mr_array *block, const int64_t *origin, mr_shape part,
                 const int64_t *part_origin)
{
    bool is_run = true, is_thin = true;
    int64_t offset = 0;
    for (int axis = 0; axis < part.rank; axis++) {
        const int64_t start = part_origin[axis] - origin[axis], extent = block->shape.extent[axis];
        is_run &= start >= 0 && start + part.extent[axis] <= extent &&
                  (is_thin || part.extent[axis] == extent);
        is_thin &= part.extent[axis] == 1;
        offset = offset * extent + start;
    }
    return is_run ? (uint8_t *)block->data + offset * mr_type_size(block->type) : NULL;
}

void fill_array(const mr_array *array, const void *element)
{
    const size_t size = mr_type_size(array->type), bytes = mr_array_bytes(array);
    memcpy(array->data, element, MIN(size, bytes));
    for (size_t done = size; done < bytes; done *= 2)
        memcpy((char *)array->data + done, array->data, MIN(done, bytes - done));
}

void copy_from_permuted(const mr_array *to, const void *from, const int *order)
{
    /* The source's last axis is walked just outside a narrow band of the target's, so that both the
     * lines being read and those being written are used up while they are in the cache. */
    enum { BAND = 16 };
    strided_copy copy = {.shape = to->shape, .size = (int64_t)mr_type_size(to->type)};
    const int last = to->shape.rank - 1;
    if (last < 0) {
        memcpy(to->data, from, copy.size);
        return;
    }
    int64_t stride = copy.size;
    for (int stored = last, next = last - 1; stored >= 0; stored--) {
        const int axis = order[stored], place = axis == last ? last : next--;
        copy.shape.extent[place] = to->shape.extent[axis];
        copy.to_stride[place] = mr_shape_span(to->shape, axis + 1, last + 1) * copy.size;
        copy.from_stride[place] = stride;
        stride *= to->shape.extent[axis];
    }
    for (int64_t first = 0; first < to->shape.extent[last]; first += BAND) {
        copy.shape.extent[last] = MIN(BAND, to->shape.extent[last] - first);
        copy_strided(&copy, 0, (char *)to->data + first * copy.size,
                     (const char *)from + first * copy.from_stride[last]);
    }
}
