/* Shrinks each transform to the part of its result that is used. Padding that nothing reads gives
 * the result its old shape, so the maps after it stay as they are. */
#include "engine/graph/view.h"
#include "engine/plan/fourier/fourier.h"

static node *pruned(mr_unit *unit, const rewrite *copying, const node *result, mr_shape used)
{
    const node *task = fourier_maker(result);
    const int along = task->task->device.fourier->axis;
    node *value = rewrite_find(copying, task->operands[0]);
    while (value->kind == NODE_PAD && value->pad.edge == EDGE_UNUSED && value->pad.before == 0 &&
           value->pad.axis != along &&
           value->operands[0]->shape.extent[value->pad.axis] >= used.extent[value->pad.axis])
        value = value->operands[0];
    for (int axis = 0; axis < used.rank; axis++)
        value = axis == along ? value : mr_slice(unit, value, axis, 0, 1, used.extent[axis]);
    value = fourier_again(unit, copying, task, value, result->type, used.extent[along]);
    for (int axis = 0; axis < used.rank; axis++)
        value = pad_new(unit, value, (pad_info){axis, EDGE_UNUSED, 0},
                        result->shape.extent[axis] - used.extent[axis]);
    return value;
}

/* What a view is of, if it only takes such padding off again. Else the view. */
static node *unpadded(node *view)
{
    node *inner = view->operands[0];
    while (inner->kind == NODE_PAD && inner->pad.edge == EDGE_UNUSED && inner->pad.before == 0)
        inner = inner->operands[0];
    bool undoes = view->operand_count == 1 && mr_shape_equal(view->shape, inner->shape);
    for (int axis = 0; undoes && axis < inner->shape.rank; axis++) {
        const view_place *place = &view->places[axis];
        undoes = place->axis == axis && place->start == 0 && place->step == 1;
    }
    return undoes ? inner : view;
}

GPtrArray *fourier_prune(mr_unit *unit, const graph *from, const GPtrArray *roots)
{
    g_autoptr(GPtrArray) order = graph_order(from, roots);
    g_autofree mr_shape *used = find_used_extents(from, order);
    g_auto(rewrite) copying = rewrite_begin(from, unit->graph);
    for (guint place = 0; place < order->len && !mr_failed(unit); place++) {
        const node *value = order->pdata[place];
        node *copy = rewrite_copy(&copying, value);
        const int64_t count = mr_shape_count(used[value->id]);
        unit->instance = value->unit;
        if (fourier_maker(value) && count > 0 && count < node_count(value))
            copying.copies[value->id] = pruned(unit, &copying, value, used[value->id]);
        else if (value->kind == NODE_VIEW)
            copying.copies[value->id] = unpadded(copy);
    }
    return rewrite_roots(&copying, roots);
}
