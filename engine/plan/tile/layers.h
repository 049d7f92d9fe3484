/* A loop's stacked state as separate arrays. In `[f(u[0], u[1]), g(u[0], u[1])]` elements move
 * along the stack, which no cell program can say. Layer by layer they stay where they are. */
#pragma once

#include "engine/plan/tile/cells.h"

/* Replaces `outputs`, which change with `frame`, and the carried values that they replace. An array
 * with a short first or last axis becomes its first layer, and the others are added at the end. A
 * layer of a carried value is the view that takes it. Gives the cell_layer of each new output, or
 * NULL, with nothing changed, if the loop has no such form. */
GArray *split_layers(mr_unit *unit, const loop_frame *frame, GPtrArray *outputs,
                     GPtrArray *replaced);
