/* The scatter unit: sums, extremes, counts and means by key. */
#include "units/common.h"

enum { SUM, MINIMUM, MAXIMUM, COUNT, MEAN };

static mr_value *scattered(mr_unit *unit, mr_scattering how, mr_value *values)
{
    mr_value *keys = mr_input(unit, "keys");
    const int axes =
        mr_has(unit, "axes") ? (int)mr_integer(unit, "axes") : mr_value_shape(keys).rank;
    return mr_scatter(unit, how, values, keys, mr_input(unit, "where"), axes,
                      mr_integer(unit, "size"));
}

/* Only the axes that are folded add to a count, so the frames of a stack share theirs. */
static mr_value *counts_of(mr_unit *unit, mr_value *in)
{
    mr_shape shape = mr_value_shape(in);
    const int axes = mr_has(unit, "axes") ? (int)mr_integer(unit, "axes")
                                          : mr_value_shape(mr_input(unit, "keys")).rank;
    for (int axis = 0; axis < shape.rank - axes; axis++)
        shape.extent[axis] = 1;
    mr_value *one = is_bounded(unit, in)
                        ? mr_formula(unit, MR_I64, "return 1;", NULL, MR_VALUES(in))
                        : mr_broadcast(unit, mr_literal_integer(unit, 1), shape);
    return mr_as_count(unit, scattered(unit, MR_SCATTER_SUM, one));
}

static void define(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *out = NULL;
    const int op = mr_choice(unit, "op");
    if (op == MINIMUM || op == MAXIMUM)
        out = scattered(unit, op == MINIMUM ? MR_SCATTER_MIN : MR_SCATTER_MAX, in);
    else
        out = scattered(unit, MR_SCATTER_SUM, mr_cast(unit, in, sum_type(mr_value_type(in))));
    if (op == COUNT)
        out = MR_EXPR(unit, "a + b", counts_of(unit, in), zeros(unit, MR_I64, mr_value_shape(out)));
    if (op == MEAN)
        out = mr_cast(unit, MR_EXPR(unit, "a / b", out, counts_of(unit, in)), mr_float_type(in));
    mr_output(unit, "out", out);
}

const mr_unit_type scatter_unit = {
    .name = "scatter",
    .help = "Sums, extremes, counts or means by key. As numpy.bincount and numpy.add.at, but for "
            "each frame of a stack. Float sums have the same bits on every run.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The values.", .fallback = "1"},
            {"keys", MR_INPUT,
             "Integers that broadcast with the values. The run fails if one is negative, or not "
             "below `size`."},
            {"size", MR_INTEGER, "The number of keys.", .range = "1..2147483647"},
            {"op", MR_CHOICE,
             "A key without elements gets 0 as its `sum` and `count`, and NaN as its `mean`. Its "
             "`min` and `max` are the ends of the type, which for floats are infinite.",
             .fallback = "sum", .choices = "sum min max count mean"},
            {"where", MR_INPUT,
             "Only the elements where this is true count, or need a key in range.",
             .optional = true},
            {"axes", MR_INTEGER,
             "How many trailing axes are reduced. If left out, as many as the keys have.",
             .optional = true, .range = "0..8"},
            {"out", MR_OUTPUT,
             "The leading axes, and then one of `size`. Types are as in `reduce`."},
            {0},
        },
    .define = define,
};
