/* Lowers a fold to rows or to columns, whichever reads memory in order. */
#include "base/hardware.h"
#include "engine/plan/fold/fold.h"

void fold_order_add(fold_order *order, mr_shape shape, unsigned axes, int part)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        order->axes[order->result.rank] = axis;
        order->result.extent[order->result.rank++] = part == 1 ? 1 : shape.extent[axis];
        order->extents[part] *= shape.extent[axis];
        order->folded |= (unsigned)(part == 1) << axis;
    }
}

static fold_order order_for_memory(mr_shape shape, unsigned folded, int fastest)
{
    /* Kept axes just before the fastest may continue it in memory, so they stay beside it. */
    unsigned inner = 0;
    for (int axis = fastest; axis >= 0 && !(folded >> axis & 1); axis--)
        inner |= 1U << axis;
    const unsigned last = folded & 1U << fastest;
    fold_order order = {.extents = {1, 1, 1}};
    fold_order_add(&order, shape, ~folded & ~inner, 0);
    fold_order_add(&order, shape, folded & ~last, 1);
    fold_order_add(&order, shape, last, 1);
    fold_order_add(&order, shape, inner, 2);
    return order;
}

/* Leaves a fold for a later round to lower. */
static void fold_again(mr_unit *unit, const node *fold, unsigned axes, node **values)
{
    mr_shape shape = mr_value_shape(values[0]);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = axes >> axis & 1 ? 1 : shape.extent[axis];
    if (mr_shape_equal(shape, mr_value_shape(values[0])))
        return;
    fold_info how = fold->task->fold;
    how.axes = axes;
    fold_anew(unit, fold, &how, shape, values);
}

void fold_lower_in_order(mr_unit *unit, const node *fold, const fold_order *order,
                         const fold_layout *tile, node **values)
{
    const mr_target *target = &unit->lowering->traits->target;
    mr_shape table = MR_SHAPE(order->extents[0], order->extents[1], order->extents[2]);
    table.rank -= order->extents[2] == 1;
    for (int place = 0; place < fold->operand_count; place++) {
        unit->instance = fold->results[place]->unit;
        values[place] = mr_reshape(unit, mr_transpose(unit, values[place], order->axes), table);
    }
    unit->instance = fold->unit;
    if (mr_failed(unit))
        return;
    fold_info how = fold->task->fold;
    how.axes = 2;
    how.layout = tile              ? fold_layout_spread(target, values[0], *tile)
                 : table.rank == 2 ? fold_layout_rows(target, values[0])
                                   : fold_layout_columns(target, fold, values[0]);
    table.extent[1] = divide_up(table.extent[1], how.layout.span);
    fold_anew(unit, fold, &how, table, values);
    fold_again(unit, fold, 2, values);

    int back[MR_MAX_RANK] = {0};
    for (int axis = 0; axis < order->result.rank; axis++)
        back[order->axes[axis]] = axis;
    for (int place = 0; place < fold->operand_count; place++) {
        unit->instance = fold->results[place]->unit;
        values[place] = mr_transpose(unit, mr_reshape(unit, values[place], order->result), back);
    }
    unit->instance = fold->unit;
    fold_again(unit, fold, fold->task->fold.axes & ~order->folded, values);
}

static void fold_nothing(mr_unit *unit, const mr_folding *folding, mr_shape kept, node **values)
{
    for (int place = 0; place < folding->count; place++)
        values[place] =
            mr_broadcast(unit, folding_empty(unit, folding, place, values[place]->type), kept);
}

void lower_fold(mr_unit *unit, const node *fold, node **results)
{
    const fold_info *info = &fold->task->fold;
    const mr_shape shape = fold->operands[0]->shape;
    const mr_shape kept = fold->results[0]->shape;
    memcpy(results, fold->operands, fold->operand_count * sizeof(node *));
    if (mr_shape_count(shape) == 0) {
        fold_nothing(unit, &info->folding, kept, results);
    } else if (fold_takes_a_pass(fold)) {
        const fold_order order =
            order_for_memory(shape, info->axes, mr_fastest_axis(unit, results[0]));
        fold_lower_in_order(unit, fold, &order, NULL, results);
    } else {
        fold_write_out(unit, &info->folding, info->axes, results);
    }
}

GPtrArray *lower_folds_together(mr_unit *unit, const graph *from, const GPtrArray *roots)
{
    g_autoptr(GPtrArray) merged = folds_merge(unit, from, roots);
    return folds_tile_pairs(unit, unit->graph, merged);
}
