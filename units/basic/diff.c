/* The diff unit: differences of neighbours. */
#include "units/common.h"

static void define_diff(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const int axis = mr_axis_at(unit, "axis", 0, mr_value_shape(value).rank);
    for (int64_t done = 0; done < mr_integer(unit, "n") && value; done++) {
        const int64_t count = MAX(mr_value_shape(value).extent[axis] - 1, 0);
        value = MR_EXPR(unit, mr_value_type(value) == MR_BOOL ? "a != b" : "a - b",
                        mr_slice(unit, value, axis, count > 0, 1, count),
                        mr_slice(unit, value, axis, 0, 1, count));
    }
    mr_output(unit, "out", value);
}

const mr_unit_type diff_unit = {
    .name = "diff",
    .help = "The differences between neighbours. As `numpy.diff`, but integers give `i64`, "
            "and so never wrap.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"n", MR_INTEGER, "How often to take differences.", .fallback = "1", .range = "0..8"},
            {"axis", MR_INTEGER, "The axis.", .fallback = "-1"},
            {"out", MR_OUTPUT, "The differences: `n` fewer along the axis."},
            {NULL},
        },
    .define = define_diff,
};
