/* Walks and copies the bodies of loops. */
#include "engine/grad/body.h"

#include "engine/grad/sweep.h"
#include "engine/graph/structure.h"

GPtrArray *order_by(const graph *owner, const GPtrArray *roots, node_lister *list, void *data)
{
    GPtrArray *order = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    /* A node waits twice: to be listed, and then, under a NULL, for all that it has listed. */
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_extend(waiting, (GPtrArray *)roots, NULL, NULL);
    while (waiting->len) {
        node *next = g_ptr_array_steal_index(waiting, waiting->len - 1);
        if (!next) {
            g_ptr_array_add(order, g_ptr_array_steal_index(waiting, waiting->len - 1));
        } else if (g_hash_table_add(seen, next)) {
            g_ptr_array_add(waiting, next);
            g_ptr_array_add(waiting, NULL);
            list(owner, next, waiting, data);
        }
    }
    return order;
}

static int used_count(const node *value)
{
    return value->kind == NODE_LOOP ? loop_first_sink(value) : value->operand_count;
}

void list_needs(const graph *owner, const node *value, GPtrArray *into, G_GNUC_UNUSED void *unused)
{
    const derivation *declared = derivation_of(owner, value);
    for (int place = 0; declared && place < declared->input_count; place++)
        g_ptr_array_add(into, declared->inputs[place]);
    for (int place = 0; place < used_count(value); place++)
        g_ptr_array_add(into, value->operands[place]);
    if (value->gate)
        g_ptr_array_add(into, value->gate);
    if (value->length)
        g_ptr_array_add(into, value->length);
}

typedef struct {
    const node *loop;
    node_lister *list;
} inner_walk;

static void list_inside(const graph *owner, const node *value, GPtrArray *into, void *data)
{
    const inner_walk *walk = data;
    if (body_has(walk->loop, value))
        walk->list(owner, value, into, NULL);
}

GPtrArray *body_order(const graph *owner, const node *loop, const bool *places, node_lister *list)
{
    g_autoptr(GPtrArray) nexts = g_ptr_array_new();
    for (int place = 0; place < loop->task->loop.carried_count; place++) {
        if (!places || places[place])
            g_ptr_array_add(nexts, loop_passed_on(loop, place));
    }
    return order_by(owner, nexts, list_inside, &(inner_walk){loop, list});
}

void body_list_causes(const graph *owner, const node *loop, GPtrArray *into)
{
    g_autoptr(GPtrArray) order = body_order(owner, loop, NULL, list_causes);
    for (int place = 0; place < loop->task->loop.carried_count; place++)
        g_ptr_array_add(into, loop_start(loop, place));
    for (guint place = 0; place < order->len; place++)
        if (!body_has(loop, order->pdata[place]))
            g_ptr_array_add(into, order->pdata[place]);
}

loop_frame *frame_new(mr_unit *unit, int64_t count, int carried_count, int record_count)
{
    loop_frame *frame = graph_allocate(unit->graph, sizeof *frame, NULL);
    *frame = (loop_frame){
        .outer = unit->loop,
        .unit = unit->instance,
        .depth = unit->loop ? unit->loop->depth + 1 : 1,
        .count = count,
        .carried_count = carried_count,
        .record_count = record_count,
        .is_internal = true,
    };
    if (frame->depth > LOOP_MAX_DEPTH)
        mr_fail(unit, "its loops would nest more than %d deep", LOOP_MAX_DEPTH);
    return frame;
}

typedef struct {
    mr_unit *unit;
    const node *loop;
    node *const *presents;
    GHashTable *copies; /* of nodes, and of frames */
} copier;

static node *copy_of(const copier *self, const node *original)
{
    return original && body_has(self->loop, original) ? g_hash_table_lookup(self->copies, original)
                                                      : (node *)original;
}

static const loop_frame *copy_frame(copier *self, const loop_frame *original)
{
    loop_frame *copy = g_hash_table_lookup(self->copies, original);
    if (copy || original == self->loop->task->loop.frame)
        return copy ? copy : self->unit->loop;
    mr_unit *unit = self->unit;
    const loop_frame *around = unit->loop;
    unit->loop = copy_frame(self, original->outer);
    copy = frame_new(unit, original->count, original->carried_count, original->record_count);
    unit->loop = around;
    copy->has_until = original->has_until;
    g_hash_table_insert(self->copies, (void *)original, copy);
    return copy;
}

static node *copy_task(copier *self, const node *original, node **operands)
{
    mr_unit *unit = self->unit;
    node *around = unit->gate, *own = copy_of(self, original->gate), *made = NULL;
    unit->gate = own && around && own != around ? MR_EXPR(unit, "a and b", around, own)
                 : own                          ? own
                                                : around;
    g_autofree node **results = g_new0(node *, original->result_count + 1);
    if (original->kind == NODE_LOOP) {
        const loop_frame *frame = copy_frame(self, original->task->loop.frame);
        loop_close(unit, frame, operands, operands + frame->carried_count,
                   copy_of(self, loop_until(original)), NULL, results);
    } else if (!mr_failed(unit)) {
        mr_task *task = task_new(unit, original->kind);
        task->node->task = original->task;
        for (int place = 0; place < original->operand_count; place++)
            task_add_operand(task, operands[place]);
        for (int port = 0; port < original->result_count; port++)
            results[port] = task_add_result(task, original->results[port]->type,
                                            original->results[port]->shape);
    }
    unit->gate = around;
    return results[0] && !mr_failed(unit) ? results[0]->operands[0] : made;
}

static node *copy_node(copier *self, const node *original)
{
    mr_unit *unit = self->unit;
    if (original->kind == NODE_RESULT)
        return copy_of(self, original->operands[0])->results[original->port];
    g_autofree node **operands = g_new(node *, original->operand_count + 1);
    for (int place = 0; place < used_count(original); place++)
        operands[place] = copy_of(self, original->operands[place]);
    if (original->kind == NODE_CARRIED)
        return loop_carried(unit, copy_frame(self, original->carried.loop), original->carried.place,
                            original);
    if (node_is_task(original))
        return copy_task(self, original, operands);
    node pattern = *original;
    pattern.operands = operands;
    pattern.length = copy_of(self, original->length);
    pattern.loop = NULL;
    pattern.loop_depths = 0;
    return node_new(unit, &pattern);
}

static void copy_derivation(const copier *self, const node *original, const node *copy)
{
    const derivation *declared = derivation_of(self->unit->graph, original);
    if (!declared)
        return;
    derivation pattern = *declared;
    g_autofree node **inputs = pattern.inputs = g_new(node *, declared->input_count + 1);
    for (int place = 0; place < declared->input_count; place++)
        inputs[place] = copy_of(self, declared->inputs[place]);
    derivation_set(self->unit->graph, copy, &pattern);
}

static node *copy_member(copier *self, const node *original)
{
    mr_unit *unit = self->unit;
    if (original->kind == NODE_CARRIED && original->carried.loop == self->loop->task->loop.frame)
        return self->presents[original->carried.place];
    if (original->kind == NODE_HOST)
        mr_fail(unit,
                "the gradient has to run the passes of '%s' again, but '%s' works on the host "
                "in each; move it out of the loop",
                unit_instance_name(self->loop->unit), unit_instance_name(original->unit));
    if (!unit_spend(unit, sizeof(node)))
        return NULL;
    const unit_instance *asker = unit->instance;
    unit->instance = original->unit;
    node *copy = copy_node(self, original);
    unit->instance = asker;
    if (!copy)
        return NULL;
    copy->is_wide = original->is_wide;
    copy->length = copy_of(self, original->length);
    copy_derivation(self, original, copy);
    return copy;
}

void body_copy(mr_unit *unit, const node *loop, node *const *presents, GPtrArray *roots)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    copier self = {unit, loop, presents, copies};
    g_autoptr(GPtrArray) order =
        order_by(unit->graph, roots, list_inside, &(inner_walk){loop, list_needs});
    for (guint place = 0; place < order->len && !mr_failed(unit); place++)
        if (body_has(loop, order->pdata[place]))
            g_hash_table_insert(copies, order->pdata[place],
                                copy_member(&self, order->pdata[place]));
    for (guint place = 0; place < roots->len; place++)
        roots->pdata[place] = copy_of(&self, roots->pdata[place]);
}
