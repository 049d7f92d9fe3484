/* Keeps declared derivatives beside the graph. */
#include "engine/graph/derivative.h"

const derivation *derivation_of(const graph *owner, const node *value)
{
    return g_hash_table_lookup(owner->derivations, value);
}

void derivation_set(graph *owner, const node *value, const derivation *pattern)
{
    derivation *kept = graph_copy_bytes(owner, pattern, sizeof *pattern);
    kept->inputs = graph_copy_bytes(owner, pattern->inputs, pattern->input_count * sizeof(node *));
    g_hash_table_insert(owner->derivations, (void *)value, kept);
}

node *node_alias(mr_unit *unit, node *value)
{
    return node_new(unit, &(node){.kind = NODE_RESHAPE,
                                  .type = mr_value_type(value),
                                  .shape = mr_value_shape(value),
                                  .operand_count = 1,
                                  .operands = &value,
                                  .length = value ? value->length : NULL});
}

mr_value *mr_derive(mr_unit *unit, mr_value *value,
                    void (*rule)(mr_unit *unit, const mr_backward *job), void *data, int count,
                    mr_value *const *inputs)
{
    if (!value || mr_failed(unit) || unit->lowering || value->kind == NODE_CONSTANT)
        return value;
    /* A value that others use keeps the derivative that it has for them. */
    bool is_shared = !rule || value->unit != unit->instance;
    for (int place = 0; place < count; place++) {
        if (!inputs[place])
            mr_fail(unit, "a value that it uses is missing");
        is_shared |= inputs[place] && inputs[place]->id >= value->id;
    }
    value = is_shared ? node_alias(unit, value) : value;
    if (!mr_failed(unit))
        derivation_set(unit->graph, value, &(derivation){rule, data, count, (node **)inputs});
    return value;
}

node *placeholder_new(mr_unit *unit, mr_type type, mr_shape shape, int count, node *const *causes)
{
    node *self = node_new(unit, &(node){.kind = NODE_FORMULA, .type = type, .shape = shape});
    for (int place = 0; self && place < count; place++)
        node_absorb_loops(self, causes[place]);
    return self;
}

void placeholder_fill(graph *owner, node *placeholder, node *value)
{
    if (!placeholder || !value)
        return;
    placeholder->kind = NODE_RESHAPE;
    placeholder->operand_count = 1;
    placeholder->operands = graph_copy_bytes(owner, &value, sizeof(node *));
}
