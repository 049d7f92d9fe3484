/* Describing scatters. */
#include "engine/graph/scatter.h"

#include "engine/graph/axes.h"

#include <inttypes.h>

const mr_folding *scatter_folding(mr_scattering how)
{
    static const mr_folding sum = {1, {"MR_ZERO"}, "a0 = a0 + b0;"};
    static const mr_folding least = {1, {"MR_HIGHEST"}, "a0 = mr_lesser(a0, b0);"};
    static const mr_folding greatest = {1, {"MR_LOWEST"}, "a0 = mr_greater(a0, b0);"};
    return how == MR_SCATTER_SUM ? &sum : how == MR_SCATTER_MIN ? &least : &greatest;
}

static node *with_rank(mr_unit *unit, node *value, int rank)
{
    const mr_shape own = mr_value_shape(value);
    mr_shape shape = {.rank = rank};
    for (int axis = 0, added = rank - own.rank; axis < rank; axis++)
        shape.extent[axis] = axis < added ? 1 : own.extent[axis - added];
    return mr_reshape(unit, value, shape);
}

/* A bounded value as an ordinary one, if its first axis is folded. `mask` then leaves out the rows
 * that do not count. */
static node *all_rows(mr_unit *unit, node *value, node **mask)
{
    if (!value || !value->length)
        return value;
    node *counts = MR_EXPR(unit, "a < b", mr_coordinate(unit, value->shape, 0), value->length);
    node *plain = formula_plain(unit, value->type, "return a;", 1, &value);
    if (plain)
        plain->length = NULL;
    *mask = *mask ? MR_EXPR(unit, "a and b", *mask, counts) : counts;
    return plain;
}

static node *checked_keys(mr_unit *unit, node *keys, node *mask, int64_t size)
{
    node *fits = MR_EXPR(unit, "a >= 0 and a < b", keys, mr_literal_integer(unit, size));
    node *narrow = formula_plain(unit, MR_I32, "return (i32)a;", 1, &keys);
    if (mask) {
        fits = MR_EXPR(unit, "a or not b", fits, mask);
        narrow = formula_plain(unit, MR_I32, "return b ? a : -1;", MR_VALUES(narrow, mask));
    }
    return mr_checked(
        unit, narrow, fits,
        mr_format(unit, "a key is out of range: keys go from 0 to %" PRId64, size - 1));
}

static bool can_scatter(mr_unit *unit, mr_scattering how, const node *value, const node *keys,
                        int64_t size)
{
    if (!value || !keys)
        mr_fail(unit, "a value that it uses is missing");
    else if (!mr_type_is_integer(keys->type))
        mr_fail(unit, "keys are integers, not %s: cast them, as in i32(floor(x))",
                mr_type_name(keys->type));
    else if (how != MR_SCATTER_SUM && mr_type_is_complex(value->type))
        mr_fail(unit, "complex numbers have no order: take abs(), real() or imag() first");
    else if (how == MR_SCATTER_SUM && mr_type_size(value->type) < 4)
        mr_fail(unit, "a scatter cannot add in %s", mr_type_name(value->type));
    else if (size < 1 || size > INT32_MAX)
        mr_fail(unit, "a scatter has from 1 to %d keys, not %" PRId64, INT32_MAX, size);
    return !mr_failed(unit);
}

static node *scatter_new(mr_unit *unit, scatter_info how, node *value, node *keys, int64_t size)
{
    mr_shape shape = mr_value_shape(value), key_shape = mr_value_shape(keys);
    for (int axis = how.kept; axis < shape.rank; axis++)
        key_shape.extent[axis] = shape.extent[axis];
    mr_task *task = task_new(unit, NODE_SCATTER);
    task_add_operand(task, value);
    task_add_operand(task, mr_broadcast(unit, keys, key_shape));
    for (int place = 0; place < 2 * shape.rank; place++) {
        if (place / 2 < how.kept)
            mr_task_follow(task, place % 2, place / 2, place / 2, 0);
        else
            mr_task_combine(task, place % 2, place / 2, scatter_folding(how.how));
    }
    if (mr_failed(unit))
        return NULL;
    how.rows = mr_shape_span(shape, 0, how.kept);
    task->info->scatter = how;
    shape.rank = how.kept + 1;
    shape.extent[how.kept] = size;
    node *result = task_add_result(task, value->type, shape);
    if (result)
        result->length = axes_inherit_length(unit, task->node);
    return mr_failed(unit) ? NULL : result;
}

mr_value *mr_scatter(mr_unit *unit, mr_scattering how, mr_value *value, mr_value *keys,
                     mr_value *mask, int axes, int64_t size)
{
    if (!can_scatter(unit, how, value, keys, size))
        return NULL;
    mr_shape shape;
    if (!mr_shape_broadcast(value->shape, keys->shape, &shape) ||
        (mask && !mr_shape_broadcast(shape, mask->shape, &shape))) {
        mr_fail(unit, "values of shape %s do not broadcast with keys of shape %s%s%s",
                mr_shape_text(value->shape).text, mr_shape_text(keys->shape).text,
                mask ? " and a mask of shape " : "", mask ? mr_shape_text(mask->shape).text : "");
        return NULL;
    }
    const int kept = shape.rank - axes;
    if (axes < 0 || kept < 0 || kept == MR_MAX_RANK) {
        mr_fail(unit, "it cannot fold the last %d axes of the shape %s", axes,
                mr_shape_text(shape).text);
        return NULL;
    }
    node *operands[] = {mr_cast(unit, mask, MR_BOOL), value, keys};
    mask = NULL;
    for (int place = 0; place < 3; place++) {
        if (mr_value_shape(operands[place]).rank <= axes)
            operands[place] = all_rows(unit, operands[place], &mask);
    }
    if (operands[0])
        mask = mask ? MR_EXPR(unit, "a and b", mask, operands[0]) : operands[0];
    keys = with_rank(unit, checked_keys(unit, operands[2], mask, size), shape.rank);
    return scatter_new(unit, (scatter_info){how, kept}, mr_broadcast(unit, operands[1], shape),
                       keys, size);
}
