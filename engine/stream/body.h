/* The bodies of outermost loops, and copies of them. */
#pragma once

#include "engine/graph/structure.h"

/* The nodes that change with the loop's passes, those of inner loops too, operands first. */
GPtrArray *body_of(const graph *owner, const node *loop);
/* The other values that those and the loop use, but for its starts and its gate. Each comes once.
 */
GPtrArray *body_inputs(const node *loop, const GPtrArray *body);

typedef struct {
    graph *into;
    GHashTable *copies; /* of nodes and of frames */
} body_copier;

/* `frame` takes the place of the loop's own. With NULL, the copy is a pass outside any loop. */
body_copier copier_new(graph *into, const node *loop, const loop_frame *frame);
void copier_clear(body_copier *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(body_copier, copier_clear)

/* The copy of a node, or the node itself if it has none. */
node *copier_find(const body_copier *self, node *original);
/* Copies a node, and a task's results with it. Call loop_refresh() once all are copied. */
node *copier_copy(body_copier *self, node *original);
