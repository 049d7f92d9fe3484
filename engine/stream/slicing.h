/* Loops whose passes keep the slices along one axis apart, or mix only neighbours. Such a loop does
 * the same work on a chunk as on the whole, if the chunk has a halo for all its passes. */
#pragma once

#include "engine/stream/body.h"
#include "engine/stream/reach.h"

/* A value from outside the loop. One may come several times, with different axes. */
typedef struct {
    node *value;
    int axis; /* or REACH_WHOLE */
} sliced_input;

typedef struct {
    const node *loop;
    GPtrArray *body;
    GHashTable *axes; /* see slicing_axis() */
    GArray *inputs;   /* sliced_input. The loop's starts come first */
    int64_t extent;   /* of the carried values that are sliced */
    /* The body's extents along the axis are multiples of that. Else they differ by a few. */
    bool is_scaled;
    bool wraps;
    double reach;   /* how many slices further each pass looks */
    int64_t margin; /* the most by which an extent is less */
} slicing;

/* Slices one carried value along an axis, and the others to suit. NULL if the loop does not allow
 * it. The graph owns the result. */
const slicing *slicing_new(graph *owner, const node *loop, int place, int axis);
/* Of a node of the body, or a result of the loop: its axis, or REACH_WHOLE. */
int slicing_axis(const slicing *self, const node *value);
/* The axis along which a node of the body, or the loop, takes an operand. */
int slicing_operand_axis(const slicing *self, const node *user, int operand);

/* Gives each result of `passes` passes but the counter, as results of a task that can be cut into
 * chunks. `inputs` has a value for each of the slicing's, and the counter's start may be any. */
void sliced_loop_make(mr_unit *unit, const slicing *how, int64_t passes, node *const *inputs,
                      node **results);
/* Makes the loop's results those of such a task for all its passes. */
bool sliced_loop_replace(mr_unit *unit, const slicing *how);
