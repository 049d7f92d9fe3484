/* A loop's complex work as work on real and imaginary parts, which a CPU can vectorise. */
#pragma once

#include "engine/graph/task.h"

/* Replaces `outputs`, which change with `frame`, and the carried values that they replace. Each
 * complex value becomes its real part, and its imaginary part is added at the end, in order. A part
 * of a carried value is the operation that takes it. */
void split_complex(mr_unit *unit, const loop_frame *frame, GPtrArray *outputs, GPtrArray *replaced);
