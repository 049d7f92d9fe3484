/* The arange unit: numbers in even steps. */
#include "units/common.h"

#include <math.h>

/* These are inputs, since a setting would not tell 2 from 2.0. */
static mr_value *number_of(mr_unit *unit, const char *attribute)
{
    mr_value *value = mr_input(unit, attribute);
    const mr_array *known = mr_value_known(value);
    if (!known || known->shape.rank || mr_type_is_complex(known->type))
        mr_fail_at(unit, attribute, "`%s` must be one real number that is known at load time",
                   attribute);
    return value;
}

static double real_of(mr_value *known)
{
    return mr_array_real(mr_value_known(known), 0);
}

/* Without needless operations, so that the plain case is a coordinate. */
static mr_value *integers(mr_unit *unit, mr_value *start, mr_value *step, int64_t count)
{
    mr_value *value = mr_coordinate(unit, MR_SHAPE(count), 0);
    if (real_of(step) != 1)
        value = MR_EXPR(unit, "a * b", value, step);
    return real_of(start) == 0 ? value : MR_EXPR(unit, "a + b", value, start);
}

static void define_arange(mr_unit *unit)
{
    const bool has_stop = mr_has(unit, "stop");
    mr_value *start = has_stop ? number_of(unit, "start") : mr_literal_integer(unit, 0);
    mr_value *stop = number_of(unit, has_stop ? "stop" : "start"), *step = number_of(unit, "step");
    if (!mr_failed(unit) && real_of(step) == 0)
        mr_fail_at(unit, "step", "`step` is zero");
    mr_value *steps = MR_EXPR(unit, "(a - b) // c", start, stop, step);
    if (!steps)
        return;
    const bool is_whole = mr_type_is_integer(mr_value_type(steps));
    const double count =
        is_whole ? -real_of(steps) : ceil((real_of(stop) - real_of(start)) / real_of(step));
    if (!(count <= (double)MR_MAX_ELEMENTS)) {
        mr_fail(unit, "there would be more than 2^48 numbers");
        return;
    }
    const int64_t length = (int64_t)fmax(count, 0);
    const mr_type type = mr_has(unit, "dtype") ? mr_dtype(unit, "dtype") : mr_value_type(steps);
    mr_output(
        unit, "out",
        is_whole
            ? mr_cast(unit, integers(unit, start, step, length), type)
            : MR_EXPR(unit,
                      mr_format(unit, "linspace(a, b, c, false, dtype=%s)", mr_type_name(type)),
                      start, mr_literal(unit, real_of(start) + (double)length * real_of(step)),
                      mr_literal_integer(unit, length)));
}

const mr_unit_type arange_unit = {
    .name = "arange",
    .help = "Numbers in even steps, up to but without `stop`. As `numpy.arange`. The three numbers "
            "must be known at load time.",
    .attributes =
        (const mr_attribute[]){
            {"start", MR_INPUT, "The first number. `arange(n)` counts from 0 up to n."},
            {"stop", MR_INPUT, "Where the numbers end.", .optional = true},
            {"step", MR_INPUT, "From one to the next.", .fallback = "1"},
            {"dtype", MR_DTYPE, "If left out, `i64` for integers, and else their float type.",
             .optional = true},
            {"out", MR_OUTPUT, "The numbers, along one axis."},
            {NULL},
        },
    .define = define_arange,
};
