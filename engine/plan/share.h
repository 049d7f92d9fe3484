/* Sharing: a copy of the graph in which equal work is one node. */
#pragma once

#include "engine/graph/node.h"

typedef struct {
    graph *graph;
    GPtrArray *roots;
    GHashTable *twins; /* for a unit, a list of the others whose work it now does too */
} shared_graph;

shared_graph *share_equal_work(const graph *from, const GPtrArray *roots);
void shared_graph_free(shared_graph *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shared_graph, shared_graph_free)
