/* Gradients by reverse mode, on the graph as units described it. They are ordinary nodes, so the
 * planner fuses them like any others.
 *
 * As in PyTorch, the gradient by a complex value has the derivatives by its two parts as its own.
 */
#pragma once

#include "engine/graph/derivative.h"

/* Puts in `gradients` those of a real `loss` of one element, by each of `values`: NULL where none
 * arrives. Fails the unit if the loss depends on them through work that has no derivative. */
void gradients_of(mr_unit *unit, node *loss, const GPtrArray *values, node **gradients);
