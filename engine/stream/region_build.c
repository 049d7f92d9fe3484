/* Makes the nodes that compute one range of a region: the same nodes, at smaller shapes. */
#include "engine/graph/view.h"
#include "engine/stream/carry.h"

node *piece_part(mr_unit *unit, const piece *self, range part)
{
    return mr_slice(unit, self->built, self->axis, part.first - self->computed.first, 1,
                    part.end - part.first);
}

static void give_origin(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    *(int64_t *)call->outputs[0].data = call->origin[0];
}

/* A chunk's place is data, not a constant, so that chunks share their kernels. */
static node *moving_origin(mr_unit *unit, int window)
{
    static const mr_host_functions functions = {sizeof functions, .run = give_origin};
    mr_task *task = mr_host_task(unit, &functions, NULL);
    mr_task_grain(task, MR_SCALAR);
    if (task) {
        task->info->host.name = "origin";
        task->info->host.window = window;
        task->info->host.is_concurrent = true;
    }
    return mr_task_output(task, MR_I64, MR_SCALAR);
}

static void narrow_task(mr_unit *unit, const piece *self, node *task, int window)
{
    task->results = graph_allocate(unit->graph, task->result_count * sizeof(node *), NULL);
    for (int port = 0; port < task->result_count; port++) {
        node *result = node_clone(unit->graph, self->value->results[port]);
        result->operands[0] = task;
        if (!self->combines)
            result->shape.extent[self->axis] = self->computed.end - self->computed.first;
        task->results[port] = result;
    }
    if (task->kind != NODE_HOST)
        return;
    task_info *info = graph_copy_bytes(unit->graph, task->task, sizeof(task_info));
    task->task = info;
    info->host.window = window;
    info->host.window_axis = self->axis;
    if (!window)
        info->host.origin[self->axis] += self->computed.first;
}

static void narrow_view(mr_unit *unit, const piece *self, node *view)
{
    const node *input = view->operands[0];
    const int axis = self->operands[0]->axis;
    view_place *places =
        graph_copy_bytes(unit->graph, view->places, input->shape.rank * sizeof(view_place));
    places[axis].start = places[axis].step > 0 ? 0 : input->shape.extent[axis] - 1;
    view->places = places;
}

/* The places along its axis, in the whole value, of a piece with this shape. */
static node *places_of(mr_unit *unit, const piece *self, mr_shape shape, int window)
{
    return MR_EXPR(unit, "a + b", mr_coordinate(unit, shape, self->axis),
                   window ? moving_origin(unit, window)
                          : mr_varying(unit, mr_literal_integer(unit, self->computed.first)));
}

static node *build_piece(mr_unit *unit, const piece *self, int window, GPtrArray *sinks)
{
    const range own = self->computed;
    if (self->is_cut)
        return mr_slice(unit, self->value, self->axis, own.first, 1, own.end - own.first);
    if (self->value->kind == NODE_RESULT) {
        piece result = *self->operands[0];
        result.built = result.built ? result.built->results[self->value->port] : NULL;
        return piece_part(unit, &result, own);
    }
    node *fresh = node_clone(unit->graph, self->value);
    for (int operand = 0; operand < fresh->operand_count; operand++) {
        if (self->operands[operand])
            fresh->operands[operand] =
                piece_part(unit, self->operands[operand], piece_needs(self, operand));
    }
    if (mr_failed(unit))
        return NULL;
    if (self->carries && sinks)
        return carry_build(unit, self, fresh->operands, moving_origin(unit, WINDOW_CHUNK_NUMBER),
                           sinks);
    if (node_is_task(fresh)) {
        narrow_task(unit, self, fresh, window);
        return fresh;
    }
    fresh->shape.extent[self->axis] = own.end - own.first;
    if (fresh->kind == NODE_VIEW && self->operands[0])
        narrow_view(unit, self, fresh);
    if (fresh->kind == NODE_PAD && fresh->pad.axis == self->axis)
        return pad_at(unit, fresh->operands[0], fresh->pad,
                      places_of(unit, self, fresh->shape, window));
    if (fresh->kind == NODE_COORDINATE && fresh->axis == self->axis)
        return places_of(unit, self, fresh->shape, window);
    return fresh;
}

void region_build(region *self, mr_unit *unit, GPtrArray *sinks)
{
    for (guint place = self->pieces->len; place-- > 0;) {
        piece *next = self->pieces->pdata[place];
        unit->instance = next->value->unit;
        next->built = build_piece(unit, next, sinks ? WINDOW_PIECES + (int)place : 0, sinks);
    }
}
