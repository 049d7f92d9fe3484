/* An element-wise unit. It fuses with its neighbours into one kernel. */
#include <millrace/unit.h>

static void define(mr_unit *unit)
{
    /* In the formula, a and b are one element of each value. */
    mr_value *in = mr_cast(unit, mr_input(unit, "in"), MR_F32);
    mr_value *limit = mr_literal(unit, mr_real(unit, "limit"));
    const char *formula = "return b * tanh(a / b);";
    mr_output(unit, "out", mr_formula(unit, MR_F32, formula, NULL, MR_VALUES(in, limit)));
}

static const mr_unit_type type = {
    .name = "my_unit",
    .help = "Squeezes values smoothly into a range.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The values."},
            {"limit", MR_REAL, "The largest size of a result.", .fallback = "1", .range = "1e-9.."},
            {"out", MR_OUTPUT, "The squeezed values, as f32."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&type)
