/* Finds and copies the bodies of loops. */
#include "engine/stream/body.h"

#include "engine/graph/rewrite.h"

GPtrArray *body_of(const graph *owner, const node *loop)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, (node *)loop);
    g_autoptr(GPtrArray) order = graph_order(owner, roots);
    g_autofree bool *is_inside = NODE_TABLE(bool, owner);
    for (guint place = order->len; place-- > 0;) {
        const node *user = order->pdata[place];
        for (int each = -1; (user == loop || is_inside[user->id]) && each < user->operand_count;
             each++) {
            const node *used = each < 0 ? user->gate : user->operands[each];
            if (used && used->loop)
                is_inside[used->id] = true;
        }
    }
    GPtrArray *body = g_ptr_array_new();
    for (guint place = 0; place < order->len; place++) {
        if (is_inside[((node *)order->pdata[place])->id])
            g_ptr_array_add(body, order->pdata[place]);
    }
    return body;
}

GPtrArray *body_inputs(const node *loop, const GPtrArray *body)
{
    GPtrArray *inputs = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint place = 0; place <= body->len; place++) {
        const node *user = place < body->len ? body->pdata[place] : loop;
        for (int each = user == loop ? loop->task->loop.carried_count : -1;
             each < user->operand_count; each++) {
            node *used = each < 0 ? user->gate : user->operands[each];
            if (used && !used->loop && g_hash_table_add(seen, used))
                g_ptr_array_add(inputs, used);
        }
    }
    return inputs;
}

body_copier copier_new(graph *into, const node *loop, const loop_frame *frame)
{
    const body_copier self = {into, g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(self.copies, (void *)loop->task->loop.frame, (void *)frame);
    return self;
}

void copier_clear(body_copier *self)
{
    g_clear_pointer(&self->copies, g_hash_table_unref);
}

node *copier_find(const body_copier *self, node *original)
{
    node *copy = g_hash_table_lookup(self->copies, original);
    return copy ? copy : original;
}

/* Snapshots and the progress display follow only the outermost loop, and not its copies. */
static const loop_frame *frame_for(body_copier *self, const loop_frame *original)
{
    if (!original || g_hash_table_contains(self->copies, original))
        return g_hash_table_lookup(self->copies, original);
    loop_frame *frame = graph_copy_bytes(self->into, original, sizeof *frame);
    frame->outer = frame_for(self, original->outer);
    frame->depth = frame->outer ? frame->outer->depth + 1 : 1;
    frame->is_internal = true;
    g_hash_table_insert(self->copies, (void *)original, frame);
    return frame;
}

static void leave_loops(node *value)
{
    value->loop = NULL;
    value->loop_depths = 0;
}

node *copier_copy(body_copier *self, node *original)
{
    if (g_hash_table_contains(self->copies, original))
        return copier_find(self, original);
    node *copy = node_is_task(original) ? rewrite_task(self->into, original)
                                        : node_clone(self->into, original);
    g_hash_table_insert(self->copies, original, copy);
    leave_loops(copy);
    copy->gate = copier_find(self, original->gate);
    for (int place = 0; place < copy->operand_count; place++)
        copy->operands[place] = copier_find(self, original->operands[place]);
    for (int port = 0; port < copy->result_count; port++) {
        leave_loops(copy->results[port]);
        g_hash_table_insert(self->copies, original->results[port], copy->results[port]);
    }
    if (copy->kind == NODE_CARRIED) {
        copy->loop = copy->carried.loop = frame_for(self, original->carried.loop);
        copy->loop_depths = 1U << copy->loop->depth;
    } else if (copy->kind == NODE_LOOP) {
        task_info *info = graph_copy_bytes(self->into, original->task, sizeof *info);
        info->loop.frame = frame_for(self, info->loop.frame);
        copy->task = info;
    } else if (node_is_sink(copy) || (copy->kind == NODE_HOST && copy->task->host.state)) {
        node_enter_loop(copy, frame_for(self, original->loop));
    }
    return copy;
}
