/* Walking a loop's body, and copying it to run its passes again. */
#pragma once

#include "engine/graph/derivative.h"

typedef void node_lister(const graph *owner, const node *value, GPtrArray *into, void *data);

/* The roots and all that `list` leads to from them, each once, and after what it lists. Its time
 * does not depend on the rest of the graph. */
GPtrArray *order_by(const graph *owner, const GPtrArray *roots, node_lister *list, void *data);

/* Whether a node that a loop's body uses is part of it. */
static inline bool body_has(const node *loop, const node *value)
{
    return value->loop_depths >> loop->task->loop.frame->depth;
}

/* All that it takes to compute a node, and to differentiate it. */
void list_needs(const graph *owner, const node *value, GPtrArray *into, void *unused);

/* What `list` leads to from the next values at `places`, or at all if that is NULL: the nodes in
 * the body, and the first outside it. */
GPtrArray *body_order(const graph *owner, const node *loop, const bool *places, node_lister *list);
/* Adds the starts of a loop, and the values from outside that its next values depend on. */
void body_list_causes(const graph *owner, const node *loop, GPtrArray *into);

/* A frame inside the unit's own, for passes that the engine adds. */
loop_frame *frame_new(mr_unit *unit, int64_t count, int carried_count, int record_count);

/* What a pass of `loop` makes of `roots`, which it replaces, when it starts from `presents`. The
 * copy lies in the unit's loop, and has no sinks. */
void body_copy(mr_unit *unit, const node *loop, node *const *presents, GPtrArray *roots);
