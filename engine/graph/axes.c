/* How the axes of a node's operands relate to its own. */
#include "engine/graph/axes.h"

static int broadcast_axis(const node *self, const node *operand, int operand_axis)
{
    const int axis = operand_axis + self->shape.rank - operand->shape.rank;
    return operand->shape.extent[operand_axis] == self->shape.extent[axis] ? axis : -1;
}

static int view_axis(const node *self, int operand_axis)
{
    const view_place *place = &self->places[operand_axis];
    if (place->operand || place->start != 0 || place->step != 1)
        return -1;
    const int64_t extent = self->operands[0]->shape.extent[operand_axis];
    return self->shape.extent[place->axis] == extent ? place->axis : -1;
}

static int reshape_axis(const node *self, int operand_axis)
{
    const mr_shape from = self->operands[0]->shape;
    const int64_t before = mr_shape_span(from, 0, operand_axis);
    for (int axis = 0; axis < self->shape.rank; axis++) {
        const bool both_single =
            (self->shape.extent[axis] == 1) == (from.extent[operand_axis] == 1);
        if (both_single && mr_shape_span(self->shape, 0, axis) == before)
            return axis;
    }
    return -1;
}

static bool declared_link(const node *task, axis_link *link)
{
    for (int place = 0; place < task->task->link_count; place++) {
        const axis_link *declared = &task->task->links[place];
        if (declared->operand == link->operand && declared->operand_axis == link->operand_axis) {
            *link = *declared;
            return true;
        }
    }
    return false;
}

bool axes_link(const node *self, int operand, int operand_axis, axis_link *link)
{
    *link = (axis_link){.operand = operand, .operand_axis = operand_axis, .result_axis = -1};
    if (self->kind == NODE_FOLD) {
        if (self->task->fold.axes >> operand_axis & 1)
            link->combine = &self->task->fold.folding;
        else
            link->result_axis = operand_axis;
        return true;
    }
    if (node_is_task(self))
        return declared_link(self, link);
    if (self->kind == NODE_RESHAPE)
        link->result_axis = reshape_axis(self, operand_axis);
    else if (self->kind == NODE_VIEW && operand == 0)
        link->result_axis = view_axis(self, operand_axis);
    else
        link->result_axis = broadcast_axis(self, self->operands[operand], operand_axis);
    return link->result_axis >= 0;
}

static bool stays_first(const node *self, int operand)
{
    axis_link link;
    if (!axes_link(self, operand, 0, &link) || link.result_axis != 0 || link.halo)
        return false;
    return node_is_task(self) || self->shape.extent[0] == self->operands[operand]->shape.extent[0];
}

node *axes_inherit_length(mr_unit *unit, const node *self)
{
    node *length = NULL;
    for (int place = 0; place < self->operand_count; place++) {
        node *other = self->operands[place]->length;
        /* Looking rows up by number is for the unit to check against mr_length(). */
        if (!other || (self->kind == NODE_VIEW && place == 0 && self->places[0].operand))
            continue;
        if (!stays_first(self, place)) {
            mr_fail(unit, "the number of rows of its input is known only while running, so that "
                          "axis must stay first and whole: it can be mapped, reduced or written");
            return NULL;
        }
        if (length && length != other)
            other = mr_checked(unit, other, MR_EXPR(unit, "a == b", length, other),
                               "its inputs have different numbers of rows");
        length = other;
    }
    return length;
}
