/* Sliding windows as views. */
#include "units/basic/sliding.h"

typedef struct {
    sliding how;
    int axis;
} placed_sliding;

/* `shape` with one axis in two. */
static mr_shape split_axis(mr_shape shape, int axis, int64_t outer, int64_t inner)
{
    memmove(shape.extent + axis + 1, shape.extent + axis, (shape.rank++ - axis) * sizeof(int64_t));
    shape.extent[axis] = outer;
    shape.extent[axis + 1] = inner;
    return shape;
}

/* Each element adds up the taps that lie on it. Without a dilation, only every step-th can. */
static void overlap_and_add(mr_unit *unit, const mr_backward *job)
{
    const placed_sliding *self = job->data;
    const sliding *how = &self->how;
    const int axis = self->axis;
    const mr_shape whole = mr_value_shape(job->inputs[0]);
    const mr_shape shape =
        split_axis(whole, axis, whole.extent[axis],
                   how->dilation > 1 ? how->size : divide_up(how->size, how->step));
    mr_value *at = mr_coordinate(unit, shape, axis), *turn = mr_coordinate(unit, shape, axis + 1);
    mr_value *step = mr_literal_integer(unit, how->step);
    mr_value *tap = how->dilation > 1 ? turn : MR_EXPR(unit, "a % b + c * b", at, step, turn);
    mr_value *start = MR_EXPR(unit, "a - b * c", at, tap, mr_literal_integer(unit, how->dilation));
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int other = 0; other < shape.rank; other++)
        places[other] = (mr_place){other, 0, 1};
    places[axis].index = MR_EXPR(unit, "a // b", start, step);
    places[axis + 1].index = tap;
    mr_value *parts =
        MR_EXPR(unit, "where(a >= 0 and a % b == 0 and a < b * c and d < e, f, 0)", start, step,
                mr_literal_integer(unit, mr_value_shape(job->seed).extent[axis]), tap,
                mr_literal_integer(unit, how->size), mr_view(unit, job->seed, shape, places));
    job->gradients[0] = mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 2U << axis, parts), whole);
}

mr_value *slide_along(mr_unit *unit, mr_value *value, int axis, sliding how)
{
    if (mr_value_shape(value).rank == MR_MAX_RANK)
        mr_fail(unit, "its windows would take more than %d axes", MR_MAX_RANK);
    if (!value || mr_failed(unit))
        return NULL;
    const mr_shape whole = mr_value_shape(value);
    const int64_t count = (whole.extent[axis] - (how.size - 1) * how.dilation - 1) / how.step + 1;
    const mr_shape shape = split_axis(whole, axis, count, how.size);
    if (how.size == 1)
        return mr_reshape(unit, mr_slice(unit, value, axis, 0, how.step, count), shape);
    if (how.step == how.size && how.dilation == 1)
        return mr_reshape(unit, mr_slice(unit, value, axis, 0, 1, count * how.size), shape);
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int other = 0; other < whole.rank; other++)
        places[other] = (mr_place){other + (other > axis), 0, 1};
    mr_value *tap = mr_coordinate(unit, shape, axis + 1);
    if (how.dilation > 1)
        tap = MR_EXPR(unit, "a * b", tap, mr_literal_integer(unit, how.dilation));
    places[axis].index = MR_EXPR(unit, "a * b + c", mr_coordinate(unit, shape, axis),
                                 mr_literal_integer(unit, how.step), tap);
    const placed_sliding own = {how, axis};
    return mr_derive(unit, mr_view(unit, value, shape, places), overlap_and_add,
                     kept(unit, &own, sizeof own), MR_VALUES(value));
}

mr_value *slide_over(mr_unit *unit, mr_value *value, const sliding *how)
{
    const int rank = mr_value_shape(value).rank;
    if (rank + 2 > MR_MAX_RANK)
        mr_fail(unit, "its windows would take more than %d axes", MR_MAX_RANK);
    if (mr_failed(unit))
        return NULL;
    value = mr_reshape(unit, value, with_rank(mr_value_shape(value), rank + 1));
    for (int axis = 1; axis <= rank && value; axis++) {
        if (how[axis - 1].size == 1 && how[axis - 1].step == 1)
            continue;
        mr_shape shape = mr_value_shape(value);
        value = slide_along(unit, value, axis, how[axis - 1]);
        shape.extent[0] *= how[axis - 1].size;
        shape.extent[axis] = mr_value_shape(value).extent[axis];
        value = mr_reshape(unit, mr_move_axis(unit, value, axis + 1, 1), shape);
    }
    return value;
}

mr_value *first_equal_tap(mr_unit *unit, mr_value *taps, mr_value *picked)
{
    const mr_shape shape = mr_value_shape(taps);
    mr_value *tap = mr_coordinate(unit, shape, 0);
    mr_value *places = MR_EXPR(unit, "where(a == b or a != a and b != b, c, d)", taps, picked, tap,
                               mr_literal_integer(unit, shape.extent[0]));
    mr_value *first = mr_fold(unit, MR_FOLD_MIN, 1, mr_cast(unit, places, MR_I32));
    mr_value *only = MR_EXPR(unit, "where(a == b, c, 0)", tap, first, taps);
    return mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 1, only), mr_value_shape(picked));
}
