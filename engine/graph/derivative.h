/* What units declare about their derivatives, and the nodes that gradients need. */
#pragma once

#include "engine/graph/task.h"

typedef struct {
    void (*rule)(mr_unit *unit, const mr_backward *job); /* NULL: it counts as a constant */
    void *data;
    int input_count;
    node **inputs;
} derivation;

/* Or NULL. */
const derivation *derivation_of(const graph *owner, const node *value);
/* Copies the pattern and its inputs. */
void derivation_set(graph *owner, const node *value, const derivation *pattern);

/* Another node with the same elements. */
node *node_alias(mr_unit *unit, node *value);
/* A node of this type and shape, which is used before placeholder_fill() says what it is. It
 * changes whenever the given nodes do. */
node *placeholder_new(mr_unit *unit, mr_type type, mr_shape shape, int count, node *const *causes);
void placeholder_fill(graph *owner, node *placeholder, node *value);
