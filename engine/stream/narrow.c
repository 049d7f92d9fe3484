/* Pushes slices down to the files that they come from, so that the rest is never read or computed.
 */
#include "engine/stream/divider.h"

enum { LONG_CHAIN = 32 }; /* in pieces */

void node_become(graph *owner, node *value, node *other)
{
    value->kind = NODE_RESHAPE;
    value->operand_count = 1;
    value->operands = graph_copy_bytes(owner, &other, sizeof(node *));
}

/* The share of its input that a view's bounding box covers. */
static double kept_share(const node *user, int operand)
{
    double share = 1;
    if (user->kind != NODE_VIEW || operand != 0 || node_count(user) == 0)
        return share;
    for (int axis = 0; axis < user->operands[0]->shape.rank; axis++) {
        const range kept = kept_range(user, axis);
        share *= (double)(kept.end - kept.first) / (double)user->operands[0]->shape.extent[axis];
    }
    return share;
}

/* Whether a view gives all of its input, in the same order. */
static bool only_reshapes(const node *view)
{
    const node *input = view->operands[0];
    for (int axis = 0, previous = -1; axis < input->shape.rank; axis++) {
        const view_place *place = &view->places[axis];
        if (input->shape.extent[axis] == 1)
            continue;
        if (place->operand || place->step != 1 || place->axis <= previous ||
            view->shape.extent[place->axis] != input->shape.extent[axis])
            return false;
        previous = place->axis;
    }
    return node_count(view) == node_count(input);
}

static bool is_small(const void *self, const node *value)
{
    return !is_large(self, value);
}

static region *region_behind(const divider *self, const node *view, int axis)
{
    return region_choosing(self->staging->graph, &(region_target){view->operands[0], axis, -1}, 1,
                           is_small, self);
}

static void narrow_view(divider *self, node *view)
{
    graph *owner = self->staging->graph;
    const int rank = view->operands[0]->shape.rank;
    view_place *places = graph_copy_bytes(owner, view->places, rank * sizeof(view_place));
    view->places = places;
    for (int axis = 0; axis < rank && !mr_failed(&self->unit); axis++) {
        const range kept = kept_range(view, axis);
        if (kept.end - kept.first == view->operands[0]->shape.extent[axis])
            continue;
        g_autoptr(region) needed = region_behind(self, view, axis);
        region_place(needed, kept, false);
        region_build(needed, &self->unit, NULL);
        view->operands[0] = piece_part(&self->unit, needed->targets->pdata[0], kept);
        places[axis].start -= kept.first;
    }
    if (!mr_failed(&self->unit) && only_reshapes(view))
        node_become(owner, view, view->operands[0]);
}

/* A few elements of each link of a chain would each redo all the links before it. So they wait
 * until they are needed, when an earlier link will be in a store. */
static bool had_better_wait(const divider *self, node *view)
{
    if (view->loop || view->operand_count > 1 || is_large(self, view))
        return false;
    g_autoptr(region) behind = region_behind(self, view, 0);
    return behind->pieces->len > LONG_CHAIN;
}

void narrow_when_needed(divider *self, node *value)
{
    const bool has_waited = g_hash_table_remove(self->waiting, value);
    if (value->kind != NODE_VIEW || value->operands[0]->loop)
        return;
    node *input = value->operands[0];
    const bool is_of_store =
        store_behind(node_base(input)) && is_large(self, input) && kept_share(value, 0) <= 0.5;
    /* That gives the store the input's shape. */
    if (is_of_store && input->kind == NODE_RESHAPE)
        produce(self, input);
    if (has_waited || is_of_store)
        narrow_view(self, value);
}

void narrow_slices(divider *self, const GPtrArray *roots, bool all)
{
    g_autoptr(GPtrArray) order = graph_order(self->staging->graph, roots);
    g_autofree double *shares = NODE_TABLE(double, self->staging->graph);
    for (guint place = 0; place < order->len; place++) {
        const node *user = order->pdata[place];
        for (int operand = 0; operand < user->operand_count; operand++)
            shares[user->operands[operand]->id] += kept_share(user, operand);
    }
    for (guint place = 0; place < order->len; place++) {
        node *view = order->pdata[place];
        if (view->kind != NODE_VIEW || view->operands[0]->loop)
            continue;
        const node *input = view->operands[0];
        const bool is_file = input->kind == NODE_RESULT && node_is_source(input->operands[0]);
        /* If all its users together take more than the whole, they are better off sharing it. */
        const bool is_narrow =
            all && node_bytes(input) > self->small_bytes && kept_share(view, 0) <= 0.5;
        if (is_narrow && shares[input->id] > 1 && had_better_wait(self, view))
            g_hash_table_add(self->waiting, view);
        else if (is_narrow || (is_file && shares[input->id] < 1))
            narrow_view(self, view);
    }
}
