/* Lowering: a copy of the graph in which every device task and fold has become kernels that suit
 * one device, and every loop is ready to be replayed. */
#pragma once

#include "devices/device.h"
#include "engine/graph/rewrite.h"

struct plan_options;

struct lowering {
    const device_traits *traits;
    bool may_resume;
};

/* Gives the copies of the roots, in `into`. */
GPtrArray *lower_graph(const graph *from, const GPtrArray *roots, graph *into,
                       const device_traits *traits, const struct plan_options *options,
                       mr_error **error);

/* Merges the folds that can share a pass, and lowers those over pairs. Gives the roots' copies. */
GPtrArray *lower_folds_together(mr_unit *unit, const graph *from, const GPtrArray *roots);

/* The steps of lowering. Each puts the values that replace a task's results in `results`. */
void lower_fold(mr_unit *unit, const node *fold, node **results);
/* Rewrites a loop of stencils so that one kernel runs several passes, and leaves others alone. */
void lower_stencil_loop(mr_unit *unit, node *loop, node **results);
/* Changes a loop, and its sinks, in place. */
void lower_loop(mr_unit *unit, node *loop, bool counter_is_used);

/* The bytes in an element of the largest array behind a value. */
size_t layout_element_size(node *value);
