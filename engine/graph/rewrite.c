/* Copying nodes into another graph, changing some on the way. */
#include "engine/graph/rewrite.h"

rewrite rewrite_begin(const graph *from, graph *into)
{
    return (rewrite){into, NODE_TABLE(node *, from)};
}

void rewrite_end(rewrite *self)
{
    g_clear_pointer(&self->copies, g_free);
}

node *rewrite_find(const rewrite *self, const node *original)
{
    return original ? self->copies[original->id] : NULL;
}

node *rewrite_copy(rewrite *self, const node *original)
{
    if (self->copies[original->id])
        return self->copies[original->id];
    node *copy = node_clone(self->into, original);
    self->copies[original->id] = copy;
    /* Lengths have done their work: the host tasks that need one have it as an operand. */
    copy->length = NULL;
    copy->gate = rewrite_find(self, original->gate);
    for (int place = 0; place < copy->operand_count; place++)
        copy->operands[place] = rewrite_find(self, original->operands[place]);
    if (copy->result_count)
        copy->results = graph_allocate(self->into, copy->result_count * sizeof(node *), NULL);
    for (int place = 0; place < copy->result_count; place++)
        copy->results[place] = rewrite_copy(self, original->results[place]);
    return copy;
}

node *rewrite_task(graph *into, const node *pattern)
{
    node *task = node_clone(into, pattern);
    task->results = graph_allocate(into, task->result_count * sizeof(node *), NULL);
    for (int port = 0; port < task->result_count; port++) {
        task->results[port] = node_clone(into, pattern->results[port]);
        task->results[port]->operands[0] = task;
    }
    return task;
}

GPtrArray *rewrite_roots(const rewrite *self, const GPtrArray *roots)
{
    GPtrArray *copies = g_ptr_array_sized_new(roots->len);
    for (guint place = 0; place < roots->len; place++)
        g_ptr_array_add(copies, rewrite_find(self, roots->pdata[place]));
    return copies;
}
