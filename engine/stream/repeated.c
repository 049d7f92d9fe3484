/* Finds what is better stored than computed again by later stages.
 *
 * A device computes a map again faster than a disk gives it back. But in a chain of whole-array
 * values each stage would redo all the links before it, and a loop would redo all its passes. */
#include "engine/stream/divider.h"

enum { MOST_LINKS = 8 };

/* Marks what the other roots need, once the region's targets are done. */
static void mark_needed_later(const divider *self, const region *work, bool *is_needed)
{
    g_autofree bool *is_seen = NODE_TABLE(bool, self->staging->graph);
    for (guint place = 0; place < work->targets->len; place++)
        is_seen[((const piece *)work->targets->pdata[place])->value->id] = true;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_ptr_array_extend(open, self->roots, NULL, NULL);
    while (open->len) {
        const node *next = g_ptr_array_steal_index(open, open->len - 1);
        if (!next || is_seen[next->id])
            continue;
        is_seen[next->id] = is_needed[next->id] = true;
        g_ptr_array_add(open, next->gate);
        for (int operand = 0; operand < next->operand_count; operand++)
            g_ptr_array_add(open, next->operands[operand]);
    }
}

/* Whether a small value is one that an earlier stage has made, or a short step from one. */
static bool comes_from_store(node *value, int steps)
{
    value = node_base(value);
    for (int operand = 0; steps > 0 && operand < value->operand_count; operand++) {
        if (comes_from_store(value->operands[operand], steps - 1))
            return true;
    }
    return store_behind(value);
}

node *costly_to_repeat(const divider *self, const region *work)
{
    g_autofree bool *is_needed = NULL;
    g_autofree int *links = NODE_TABLE(int, self->staging->graph);
    for (guint place = work->pieces->len; place-- > 0;) {
        const piece *each = work->pieces->pdata[place];
        node *value = each->value;
        int before = 0, own = value->kind == NODE_DEVICE && value->task->device.is_early;
        own *= MOST_LINKS + 1;
        for (int operand = 0; !each->is_cut && operand < value->operand_count; operand++) {
            if (each->operands[operand])
                before = MAX(before, links[value->operands[operand]->id]);
            else
                own += comes_from_store(value->operands[operand], 3);
        }
        links[value->id] = before + own;
        if (links[value->id] <= MOST_LINKS || node_is_task(value) ||
            g_ptr_array_find(work->targets, each, NULL))
            continue;
        if (!is_needed) {
            is_needed = NODE_TABLE(bool, self->staging->graph);
            mark_needed_later(self, work, is_needed);
        }
        if (is_needed[(value->kind == NODE_RESULT ? value->operands[0] : value)->id])
            return value;
    }
    return NULL;
}
