/* Reading strided arrays: in place on a device, as a view, and block by block on the host. */
#include "engine/workflow/strides.h"

bool strides_matter(mr_shape shape, const int64_t *strides)
{
    for (int axis = 0; mr_shape_count(shape) > 0 && axis < shape.rank; axis++) {
        if (shape.extent[axis] > 1 && strides[axis] != mr_shape_span(shape, axis + 1, shape.rank))
            return true;
    }
    return false;
}

bool strides_span(mr_shape shape, const int64_t *strides, strided_span *span)
{
    *span = (strided_span){0};
    int axes[MR_MAX_RANK], rank = 0; /* those that move, by falling stride */
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t last = shape.extent[axis] - 1, stride = strides[axis];
        if (last == 0 || stride == 0)
            continue;
        if (stride > MR_MAX_ELEMENTS / last || stride < -MR_MAX_ELEMENTS / last)
            return false;
        count += last * ABS(stride);
        span->lead += last * MAX(-stride, 0);
        int place = rank++;
        for (; place > 0 && ABS(strides[axes[place - 1]]) < ABS(stride); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    span->shape.rank = rank;
    for (int place = rank - 1; place >= 0; place--) {
        const int64_t extent = shape.extent[axes[place]], stride = strides[axes[place]];
        span->is_flat |= ABS(stride) != mr_shape_span(span->shape, place + 1, rank);
        span->shape.extent[place] = extent;
        span->places[place] =
            stride > 0 ? (mr_place){axes[place], 0, 1} : (mr_place){axes[place], extent - 1, -1};
    }
    if (span->is_flat)
        span->shape = MR_SHAPE(count);
    return count <= MR_MAX_ELEMENTS;
}

node *strides_view(mr_unit *unit, node *memory, mr_shape shape, const int64_t *strides,
                   const strided_span *span)
{
    if (!span->is_flat)
        return mr_view(unit, memory, shape, span->places);
    node *index = mr_literal_integer(unit, span->lead);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.extent[axis] > 1)
            index = MR_EXPR(unit, "a + b * c", index, mr_coordinate(unit, shape, axis),
                            mr_literal_integer(unit, strides[axis]));
    }
    return index ? mr_view(unit, memory, shape, &(mr_place){.index = index}) : NULL;
}

/* With a constant size, each copy is one instruction. */
static inline void gather_row(char *to, const char *from, int64_t count, int64_t step, size_t size)
{
    for (int64_t place = 0; place < count; place++)
        memcpy(to + place * size, from + place * step * (int64_t)size, size);
}

void strides_gather(const void *data, const int64_t *strides, const int64_t *origin,
                    const mr_array *block)
{
    const mr_shape shape = block->shape;
    const int64_t size = (int64_t)mr_type_size(block->type), count = mr_shape_count(shape);
    const int64_t length = shape.extent[shape.rank - 1], step = strides[shape.rank - 1];
    for (int64_t first = 0; first < count; first += length) {
        const char *from = data;
        int64_t rest = first;
        for (int axis = shape.rank - 1; axis >= 0; rest /= shape.extent[axis--])
            from += (origin[axis] + rest % shape.extent[axis]) * strides[axis] * size;
        char *to = (char *)block->data + first * size;
        if (step == 1)
            memcpy(to, from, length * size);
        else if (size == 2)
            gather_row(to, from, length, step, 2);
        else if (size == 4)
            gather_row(to, from, length, step, 4);
        else if (size == 8)
            gather_row(to, from, length, step, 8);
        else
            gather_row(to, from, length, step, size);
    }
}
