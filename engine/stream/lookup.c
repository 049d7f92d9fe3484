/* Rows of a large array that an index picks, as `take` does or a loop over a file's frames. The
 * index moves down to the sources, where the host reads just those rows. */
#include "engine/graph/structure.h"
#include "engine/stream/divider.h"
#include "engine/stream/rows.h"

enum { PAGE_BYTES = 4096, MOST_DECODINGS = 4, DEEP_GRAIN = 256 };

static node *index_of(const node *view, int axis)
{
    const bool exists = axis < view->operands[0]->shape.rank && view->places[axis].operand;
    return exists ? view->operands[view->places[axis].operand] : NULL;
}

static mr_place place_of(const node *view, int axis)
{
    const view_place *place = &view->places[axis];
    return (mr_place){place->axis, place->start, place->step, index_of(view, axis)};
}

/* Without its check, since the host reads rows even where a gate keeps them from being used. */
static node *held_index(mr_unit *unit, const node *view, int axis)
{
    node *index = index_of(view, axis), *base = node_base(index);
    if (base->kind == NODE_CHECK)
        index = mr_reshape(unit, mr_broadcast(unit, base->operands[0], base->shape), index->shape);
    return MR_EXPR(unit, "clip(i64(a), 0, b)", index,
                   mr_literal_integer(unit, view->operands[0]->shape.extent[axis] - 1));
}

static node *with_checks(mr_unit *unit, const node *view, node *rows)
{
    for (int operand = 1; rows && operand < view->operand_count; operand++) {
        node *index = view->operands[operand], *base = node_base(index);
        if (base->kind != NODE_CHECK)
            continue;
        node *holds = mr_broadcast(unit, base->operands[1], base->shape);
        rows = mr_checked(unit, rows, mr_reshape(unit, holds, index->shape), base->message);
    }
    return rows;
}

/* The same view, with one index for an axis and the next. */
static node *with_axes_joined(mr_unit *unit, const node *view, int axis)
{
    const mr_shape whole = view->operands[0]->shape;
    mr_shape shape = {whole.rank - 1};
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int each = 0; each < shape.rank; each++) {
        shape.extent[each] = whole.extent[each + (each > axis)];
        places[each] = place_of(view, each + (each > axis));
    }
    shape.extent[axis] *= whole.extent[axis + 1];
    places[axis].index =
        MR_EXPR(unit, "a * b + c", held_index(unit, view, axis),
                mr_literal_integer(unit, whole.extent[axis + 1]), held_index(unit, view, axis + 1));
    return mr_view(unit, mr_reshape(unit, view->operands[0], shape), view->shape, places);
}

/* Whether each row of a piece comes from the same row of its operands, and from no other. */
static bool keeps_rows(const piece *self, int64_t extent)
{
    const node *value = self->value;
    if (self->is_cut || self->carries || self->halo || self->extent != extent || self->scale != 1 ||
        (value->kind == NODE_PAD && value->pad.axis == self->axis))
        return false;
    for (int operand = 0; operand < value->operand_count; operand++) {
        if (self->operands[operand] && (self->reaches[operand].low || self->reaches[operand].high ||
                                        self->reaches[operand].is_indexed))
            return false;
    }
    return value->kind != NODE_HOST || (node_is_source(value) && !value->task->host.round_axis);
}

/* Whether each pass of a loop, or each chunk of the picks, would decode the same compressed chunks.
 * Shallow ones cost little more than their rows, and picks that are in order cost nothing more. */
static bool decodes_often(const divider *self, const piece *source, const node *picks)
{
    const int64_t grain = source->value->task->host.grain.extent[source->axis];
    if (picks->loop)
        return grain > 2 * node_count(picks);
    const double share = (double)node_count(picks) / (double)source->extent;
    const double bytes =
        share * (double)node_bytes(source->value->results[0]) + (double)node_bytes(picks);
    return grain >= DEEP_GRAIN && share * (double)grain > MOST_DECODINGS &&
           bytes > (double)self->device_bytes;
}

/* What has to be in a store before rows can be picked, or NULL. */
static node *obstacle_in(const divider *self, const region *work, const node *picks)
{
    const piece *top = work->targets->pdata[0];
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *each = work->pieces->pdata[place];
        const node *value = each->value;
        if (each->is_cut && each->extent == top->extent)
            return each->value;
        if (!keeps_rows(each, top->extent) ||
            (value->kind == NODE_DEVICE && value->task->device.is_early))
            return top->value;
        if (node_is_source(value) && decodes_often(self, each, picks))
            return value->results[0];
    }
    return NULL;
}

static node *rows_of(divider *self, node *value, int axis, node *picks)
{
    graph *owner = self->staging->graph;
    g_autoptr(region) work =
        region_new(owner, &(region_target){value, axis, -1}, 1, self->small_bytes);
    node *obstacle = obstacle_in(self, work, picks);
    if (obstacle)
        return produce(self, obstacle) ? rows_of(self, value, axis, picks) : NULL;
    for (guint place = 0; place < work->pieces->len; place++)
        ((piece *)work->pieces->pdata[place])->extent = node_count(picks);
    region_place(work, (range){0, node_count(picks)}, false);
    region_build(work, &self->unit, NULL);
    for (guint place = 0; place < work->pieces->len && !mr_failed(&self->unit); place++) {
        const piece *each = work->pieces->pdata[place];
        if (node_is_source(each->value))
            rows_pick(owner, each->built, each->axis, picks);
        else if (each->value->kind == NODE_COORDINATE && each->value->axis == each->axis)
            node_become(owner, each->built, picks);
    }
    if (mr_failed(&self->unit))
        return NULL;
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, ((piece *)work->targets->pdata[0])->built);
    loop_refresh(owner, roots);
    return roots->pdata[0];
}

/* The same view, of just the rows that it picks. */
static node *view_of_rows(mr_unit *unit, const node *view, int axis, node *rows)
{
    const mr_shape whole = view->operands[0]->shape, picks = index_of(view, axis)->shape;
    mr_shape shape = {0};
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int each = 0; each < whole.rank; each++) {
        for (int own = 0; each == axis && own < picks.rank; own++) {
            if (picks.extent[own] == 1)
                continue;
            places[shape.rank] = (mr_place){own + view->shape.rank - picks.rank, 0, 1};
            shape.extent[shape.rank++] = picks.extent[own];
        }
        if (each == axis)
            continue;
        places[shape.rank] = place_of(view, each);
        shape.extent[shape.rank++] = whole.extent[each];
    }
    return mr_view(unit, mr_reshape(unit, rows, shape), view->shape, places);
}

static bool is_worth_it(const divider *self, const node *view, int axis)
{
    const node *input = view->operands[0], *index = index_of(view, axis);
    const int64_t extent = input->shape.extent[axis];
    int rank = input->shape.rank - 1;
    for (int each = 0; each < index->shape.rank; each++)
        rank += index->shape.extent[each] > 1;
    if (rank > MR_MAX_RANK)
        return false;
    if (view->loop)
        return node_count(index) <= extent / 2;
    for (int each = 0; each < view->shape.rank; each++) {
        if (reach_of(view, 0, each, view->shape.extent[each]).is_indexed)
            return false;
    }
    /* Else the array is better cut along another axis, if one step along that is small. */
    const uint64_t size = mr_type_size(input->type);
    const uint64_t run = size * mr_shape_span(input->shape, axis + 1, input->shape.rank);
    /* To pick most rows of every small plane would read them again for the array's other users. */
    const bool has_planes = mr_shape_span(input->shape, 0, axis) > 1 &&
                            2 * node_count(index) > extent && run * extent <= self->small_bytes;
    return (run >= PAGE_BYTES && node_count(index) <= extent && !has_planes) ||
           index_of(view, axis + 1) || size * extent > self->small_bytes;
}

void look_up_rows(divider *self, node *view)
{
    mr_unit *unit = &self->unit;
    const node *input = view->operands[0];
    if (self->is_eager || input->loop || view->operand_count == 1 || node_count(view) == 0 ||
        node_bytes(input) <= (view->loop ? self->small_bytes : self->buffer_bytes / 2))
        return;
    int axis = 0;
    while (!index_of(view, axis))
        axis++;
    if (!is_worth_it(self, view, axis))
        return;
    unit->instance = view->unit;
    const node *joined = view;
    while (joined && joined->kind == NODE_VIEW && index_of(joined, axis + 1) &&
           node_count(index_of(joined, axis)) > 1)
        joined = with_axes_joined(unit, joined, axis);
    node *picks = joined ? held_index(unit, joined, axis) : NULL;
    picks = mr_reshape(unit, picks, MR_SHAPE(picks ? node_count(picks) : 0));
    node *rows = picks ? rows_of(self, joined->operands[0], axis, picks) : NULL;
    unit->instance = view->unit;
    rows = rows ? with_checks(unit, view, view_of_rows(unit, joined, axis, rows)) : NULL;
    if (rows)
        node_become(self->staging->graph, view, rows);
}
