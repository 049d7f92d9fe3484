/* How the axes of a node's operands relate to its own. Bounded lengths and chunks follow these. */
#pragma once

#include "engine/graph/task.h"

/* Whether a part of the node, along some axis, needs just the same part of this axis of this
 * operand. For a task, the node's axes are those of its results. A reshape links axes whose extents
 * differ, where the same share of each holds the same elements. */
bool axes_link(const node *self, int operand, int operand_axis, axis_link *link);

/* The length that a node takes over from bounded operands, or NULL. Fails the unit if the bounded
 * axis does not stay first. */
node *axes_inherit_length(mr_unit *unit, const node *self);
