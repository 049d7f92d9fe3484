/* Describing scans. */
#include "engine/graph/scan.h"

#include "engine/graph/axes.h"

node *scan_table(const node *scan)
{
    return scan_is_filter(&scan->task->scan) ? scan->operands[1] : NULL;
}

node *scan_start(const node *scan, int place)
{
    const scan_info *info = &scan->task->scan;
    const int first = scan_value_count(info) + scan_is_filter(info);
    return first < scan->operand_count ? scan->operands[first + place] : NULL;
}

static mr_shape state_shape(const scan_info *how, mr_shape shape)
{
    shape.extent[how->axis] = scan_order(how);
    return shape;
}

node *scan_first_state(mr_unit *unit, const node *scan, int place)
{
    const scan_info *info = &scan->task->scan;
    if (scan_start(scan, place))
        return scan_start(scan, place);
    const node *value = scan->operands[place];
    node *empty = folding_empty(unit, scan_is_filter(info) ? MR_FOLD_SUM : &info->folding, place,
                                value->type);
    return mr_broadcast(unit, mr_cast(unit, empty, register_type(value->type)),
                        state_shape(info, value->shape));
}

static void add_following(mr_task *task, node *operand, int but_axis)
{
    const int place = task_add_operand(task, operand);
    for (int axis = 0; place >= 0 && axis < operand->shape.rank; axis++) {
        if (axis != but_axis)
            mr_task_follow(task, place, axis, axis, 0);
    }
}

node *scan_new(mr_unit *unit, scan_info how, node **values, node *table, node *const *starts)
{
    const int count = scan_value_count(&how);
    const mr_shape shape = mr_value_shape(values[0]);
    if (how.axis < 0 || how.axis >= shape.rank)
        mr_fail(unit, "it scans an axis that the shape %s lacks", mr_shape_text(shape).text);
    mr_task *task = task_new(unit, NODE_SCAN);
    if (!task)
        return NULL;
    if (!how.outer) {
        how.outer = mr_shape_span(shape, 0, how.axis);
        how.inner = mr_shape_span(shape, how.axis + 1, shape.rank);
    }
    task->info->scan = how;
    for (int place = 0; place < count; place++)
        add_following(task, values[place], -1);
    if (scan_is_filter(&how))
        task_add_operand(task, table);
    for (int place = 0; starts && place < count; place++)
        add_following(task, mr_broadcast(unit, starts[place], state_shape(&how, shape)), how.axis);
    node *length = mr_failed(unit) ? NULL : axes_inherit_length(unit, task->node);
    for (int place = 0; place < count; place++) {
        values[place] = task_add_result(task, mr_value_type(values[place]), shape);
        if (values[place])
            values[place]->length = length;
    }
    for (int place = 0; how.handover && !mr_failed(unit) && place < count; place++)
        task_add_result(task, register_type(values[place]->type), state_shape(&how, shape));
    return mr_failed(unit) ? NULL : task->node;
}

static void scan_values(mr_unit *unit, const mr_folding *folding, int axis, int count,
                        node **values)
{
    mr_shape shape = mr_value_shape(values[0]);
    if (!mr_shape_broadcast(shape, mr_value_shape(values[count - 1]), &shape))
        mr_fail(unit, "the shapes of the values that it scans do not broadcast");
    folding_has_scalars(unit, folding, count);
    for (int place = 0; place < count; place++)
        values[place] = mr_broadcast(unit, values[place], shape);
    if (!mr_failed(unit))
        scan_new(unit, (scan_info){axis, *folding_copy(unit->graph, folding)}, values, NULL, NULL);
}

mr_value *mr_scan(mr_unit *unit, const mr_folding *folding, int axis, mr_value *value)
{
    scan_values(unit, folding, axis, 1, &value);
    return mr_failed(unit) ? NULL : value;
}

void mr_scan_pair(mr_unit *unit, const mr_folding *folding, int axis, mr_value *values[2])
{
    scan_values(unit, folding, axis, 2, values);
    if (mr_failed(unit))
        values[0] = values[1] = NULL;
}
