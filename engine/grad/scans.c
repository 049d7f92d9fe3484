/* The derivatives of scans and scatters. A scan's runs backwards, and a scatter's is a look-up. */
#include "engine/grad/sweep.h"
#include "engine/graph/scan.h"
#include "engine/graph/scatter.h"

static node *backwards(mr_unit *unit, node *value, int axis)
{
    const int64_t extent = mr_value_shape(value).extent[axis];
    return mr_slice(unit, value, axis, extent - 1, -1, extent);
}

/* Each running extreme came from the last element that equals it. */
static node *pull_extremes(mr_unit *unit, node *all, node *result, node *seed, int axis)
{
    const int last = all->shape.rank - 1;
    node *own = MR_EXPR(unit, "where(a == b or isnan(a), c, 0)", all, result,
                        mr_coordinate(unit, all->shape, axis));
    node *keys = mr_move_axis(unit, mr_scan(unit, MR_FOLD_MAX, axis, own), axis, last);
    node *parts = mr_move_axis(unit, mr_cast(unit, seed, mr_type_inexact(seed->type)), axis, last);
    return mr_move_axis(
        unit, mr_scatter(unit, MR_SCATTER_SUM, parts, keys, NULL, 1, all->shape.extent[axis]), last,
        axis);
}

void pull_scan(mr_unit *unit, sweep *self, node *result, node *seed)
{
    const node *scan = result->operands[0];
    const scan_info *info = &scan->task->scan;
    node *all = scan->operands[0];
    for (int place = 1; place < scan->operand_count; place++)
        if (sweep_wants(self, scan->operands[place]))
            refuse_derivative(unit, result, scan->operands[place]);
    if (node_count(all) == 0) {
        sweep_give(self, all, seed);
    } else if (scan_is_filter(info) || folding_is(&info->folding, MR_FOLD_SUM)) {
        node *turned = backwards(unit, seed, info->axis);
        if (turned && scan_new(unit, *info, &turned, scan_table(scan), NULL))
            sweep_give(self, all, backwards(unit, turned, info->axis));
    } else if (folding_is(&info->folding, MR_FOLD_MIN) || folding_is(&info->folding, MR_FOLD_MAX)) {
        sweep_give(self, all, pull_extremes(unit, all, result, seed, info->axis));
    } else {
        refuse_derivative(unit, result, NULL);
    }
}

/* What each element's key finds in an array that is shaped as the result. */
static node *by_key(mr_unit *unit, const node *scatter, node *table)
{
    const int kept = scatter->task->scatter.kept;
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < kept; axis++)
        places[axis] = (mr_place){axis, 0, 1};
    places[kept].index = scatter->operands[1];
    return mr_view(unit, table, scatter->operands[0]->shape, places);
}

void pull_scatter(mr_unit *unit, sweep *self, node *result, node *seed)
{
    const node *scatter = result->operands[0];
    const scatter_info *info = &scatter->task->scatter;
    node *all = scatter->operands[0], *keys = scatter->operands[1];
    node *counts = MR_EXPR(unit, "a >= 0", keys);
    if (info->how != MR_SCATTER_SUM) {
        /* Equal extremes share it evenly. */
        counts = MR_EXPR(unit, "a and b == c", counts, all, by_key(unit, scatter, result));
        node *equals = mr_scatter(unit, MR_SCATTER_SUM, mr_cast(unit, counts, MR_I64), keys, counts,
                                  all->shape.rank - info->kept, result->shape.extent[info->kept]);
        seed = MR_EXPR(unit, "a / max(b, 1)", seed, equals);
    }
    sweep_give(self, all, MR_EXPR(unit, "where(a, b, 0)", counts, by_key(unit, scatter, seed)));
}
