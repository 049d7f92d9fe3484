/* The `mr_unit` that a unit's functions are given: who is speaking, and where its nodes go. */
#pragma once

#include "engine/graph/node.h"

#include <millrace/events.h>

struct mr_unit {
    const unit_instance *instance; /* NULL for work of the engine's own */
    graph *graph;                  /* NULL while running */
    mr_error *error;               /* the first failure, which the context's maker takes */
    mr_status failure;             /* the status that mr_fail() gives */
    const mr_listener *listener;

    /* While defining. */
    const loop_frame *loop; /* around the unit, or NULL */
    node *gate;             /* its `when`, if that is known only while running: goes on its tasks */
    GPtrArray *sinks;       /* its host tasks without outputs are added here */

    /* While lowering. */
    const struct lowering *lowering;
};

/* "relax/smoother", and the name of its type. For NULL, "". */
const char *unit_instance_name(const unit_instance *instance);
const char *unit_instance_type(const unit_instance *instance);
