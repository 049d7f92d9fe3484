/* The bin unit: means of blocks. */
#include "units/common.h"

/* Sums blocks along as many axes as one fold has room for, and sets their factors to 1. */
static mr_value *sum_blocks(mr_unit *unit, mr_value *value, int64_t *factors)
{
    mr_shape shape = mr_value_shape(value), split = {0};
    unsigned folded = 0;
    int room = MR_MAX_RANK - shape.rank;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t factor = room > 0 && factors[axis] > 1 ? factors[axis] : 1;
        split.extent[split.rank++] = shape.extent[axis] /= factor;
        if (factor > 1) {
            folded |= 1U << split.rank;
            split.extent[split.rank++] = factor;
            factors[axis] = 1;
            room--;
        }
    }
    if (!folded)
        return value;
    return mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, folded, mr_reshape(unit, value, split)),
                      shape);
}

/* The same along one axis, with the others merged to make room. */
static mr_value *sum_along(mr_unit *unit, mr_value *value, int axis, int64_t factor)
{
    if (!value || factor == 1)
        return value;
    mr_shape shape = mr_value_shape(value);
    value = mr_reshape(unit, value, around(shape, axis));
    shape.extent[axis] /= factor;
    return value ? mr_reshape(unit, sum_blocks(unit, value, (int64_t[MR_MAX_RANK]){1, factor, 1}),
                              shape)
                 : NULL;
}

static void define(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    double given[MR_MAX_RANK], count = 1;
    if (!value || !per_axis(unit, "factor", mr_value_shape(value).rank, 1, given))
        return;
    const mr_shape shape = mr_value_shape(value);
    int64_t factors[MR_MAX_RANK] = {0};
    value = mr_cast(unit, value, mr_float_type(value));
    for (int axis = 0; axis < shape.rank; axis++) {
        /* A block longer than its axis leaves nothing, however long it is. */
        factors[axis] = (int64_t)MIN(given[axis], (double)shape.extent[axis] + 1);
        const int64_t remainder = shape.extent[axis] % factors[axis];
        if (remainder)
            value = mr_slice(unit, value, axis, 0, 1, shape.extent[axis] - remainder);
        count *= given[axis];
    }
    if (!value)
        return;
    value = sum_blocks(unit, value, factors);
    for (int axis = 0; axis < shape.rank; axis++)
        value = sum_along(unit, value, axis, factors[axis]);
    mr_output(unit, "out", MR_EXPR(unit, "a / b", value, mr_literal(unit, count)));
}

const mr_unit_type bin_unit = {
    .name = "bin",
    .help = "Shrinks an array to the means of blocks. Elements past the last whole block are "
            "dropped.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to shrink."},
            {"factor", MR_INTEGERS,
             "A block's extent along each trailing axis, or one number for every axis.",
             .range = "1.."},
            {"out", MR_OUTPUT, "In the input's float or complex type."},
            {0},
        },
    .define = define,
};
