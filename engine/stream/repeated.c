/* Finds what is better stored than computed again.
 *
 * A device computes a map again faster than a disk gives it back. But in a chain of whole-array
 * values each stage would redo all the links before it, and a loop would redo all its passes. In a
 * long chain of filters, each chunk would redo much of its neighbours' work. */
#include "engine/stream/divider.h"

#include <math.h>

enum { MOST_LINKS = 8, NARROW_HALO = 8 };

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
    /* A bit for each whole-array value that a node depends on. */
    g_autofree uint64_t *links = NODE_TABLE(uint64_t, self->staging->graph);
    unsigned count = 0;
    for (guint place = work->pieces->len; place-- > 0;) {
        const piece *each = work->pieces->pdata[place];
        node *value = each->value;
        uint64_t own = value->kind == NODE_DEVICE && value->task->device.is_early ? UINT64_MAX : 0;
        for (int operand = 0; !each->is_cut && operand < value->operand_count; operand++) {
            if (each->operands[operand])
                own |= links[value->operands[operand]->id];
            else if (comes_from_store(value->operands[operand], 3))
                own |= UINT64_C(1) << count++ % 64;
        }
        links[value->id] = own;
        if (__builtin_popcountll(own) <= MOST_LINKS || node_is_task(value) ||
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

static bool is_at_source(node *value)
{
    value = node_base(value);
    return value->kind == NODE_RESULT &&
           (store_behind(value) || node_is_source(value->operands[0]));
}

/* In steps of the targets, beyond the region's least length. */
static double halo_of(const region *work, const piece *part)
{
    return (double)(part->wanted.end - part->wanted.first) / fabs(part->scale) -
           (double)work->multiple;
}

node *amid_wide_halo(const divider *self, region *work)
{
    const int64_t middle = ((const piece *)work->targets->pdata[0])->extent / 2;
    const int64_t first = middle / work->multiple * work->multiple;
    region_place(work, (range){first, first + work->multiple}, true);
    double widest = 0;
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *each = work->pieces->pdata[place];
        const double share = halo_of(work, each) * fabs(each->scale) / (double)each->extent;
        if (!node_is_task(each->value) &&
            share * (double)node_bytes(each->value) * CHUNK_HALOS > (double)self->device_bytes)
            widest = MAX(widest, halo_of(work, each));
    }
    node *best = NULL;
    double nearest = widest > NARROW_HALO ? widest / 4 : 0;
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *user = work->pieces->pdata[place];
        for (int operand = 0; operand < user->value->operand_count; operand++) {
            const piece *used = user->operands[operand];
            if (!used || node_is_task(used->value) || is_at_source(used->value) ||
                halo_of(work, used) <= halo_of(work, user) ||
                fabs(halo_of(work, used) - widest / 2) >= nearest)
                continue;
            nearest = fabs(halo_of(work, used) - widest / 2);
            best = used->value;
        }
    }
    return best;
}
