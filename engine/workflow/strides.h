/* Inputs that are not in C order. Strides count elements. */
#pragma once

#include "engine/graph/node.h"

/* Whether they differ from those of C order, on an axis where that matters. */
bool strides_matter(mr_shape shape, const int64_t *strides);

/* The memory that a strided array lies in, from its lowest element to its highest. */
typedef struct {
    mr_shape shape;
    int64_t lead; /* the elements before the array's first */
    bool is_flat; /* the array has gaps or overlaps, so its axes are not those of `shape` */
    mr_place places[MR_MAX_RANK];
} strided_span;

/* False if it would have more than MR_MAX_ELEMENTS. */
bool strides_span(mr_shape shape, const int64_t *strides, strided_span *span);
/* The array, as a view of the value that holds its span. */
node *strides_view(mr_unit *unit, node *memory, mr_shape shape, const int64_t *strides,
                   const strided_span *span);
/* Copies the block that starts at `origin` out of a strided array on the host. */
void strides_gather(const void *data, const int64_t *strides, const int64_t *origin,
                    const mr_array *block);
