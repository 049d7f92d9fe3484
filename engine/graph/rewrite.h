/* Copying nodes into another graph, changing some on the way. */
#pragma once

#include "engine/graph/task.h"

typedef struct {
    graph *into;
    node **copies; /* by the id of the original */
} rewrite;

/* `from` and `into` may be one graph. */
rewrite rewrite_begin(const graph *from, graph *into);
void rewrite_end(rewrite *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rewrite, rewrite_end)

/* The copy of an original, or NULL for NULL. */
node *rewrite_find(const rewrite *self, const node *original);
/* Copies a node whose operands have copies. A task's results are copied with it. */
node *rewrite_copy(rewrite *self, const node *original);
/* A new task like `pattern`, with results of its own. */
node *rewrite_task(graph *into, const node *pattern);
/* The copies of a list of originals. */
GPtrArray *rewrite_roots(const rewrite *self, const GPtrArray *roots);
