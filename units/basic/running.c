/* Running folds along an axis: cumsum, cumprod, cummin and cummax. */
#include "units/common.h"

typedef mr_value *scan_function(mr_unit *unit, mr_value *value, int axis);

static void define_with(mr_unit *unit, scan_function *scan)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(in);
    const int axis = mr_has(unit, "axis") ? mr_axis_at(unit, "axis", 0, shape.rank) : 0;
    if (!mr_has(unit, "axis"))
        in = mr_reshape(unit, in, MR_SHAPE(mr_shape_count(shape)));
    mr_output(unit, "out", scan(unit, in, axis));
}

static mr_value *sums(mr_unit *unit, mr_value *in, int axis)
{
    return mr_scan(unit, MR_FOLD_SUM, axis, mr_cast(unit, in, sum_type(mr_value_type(in))));
}

/* The product of a stretch of elements may overflow where no running product does, as after a zero.
 * So fractions and exponents go apart. */
static mr_value *float_products(mr_unit *unit, mr_value *in, int axis)
{
    static const mr_folding apart = {
        2,
        {"1", "0"},
        "const int small = fabs(a0 * b0) < 0.5f;"
        "a0 = a0 * b0 * (1 + small);"
        "a1 = max(min(a1 + b1 - small, (i32)((1 << 30) - 2)), (i32)(2 - (1 << 30)));"};
    const mr_type type = mr_value_type(in);
    mr_value *pair[] = {
        mr_formula(unit, type, "int exponent; return frexp(a, &exponent);", NULL, MR_VALUES(in)),
        mr_formula(unit, MR_I32, "return a != 0 && isfinite(a) ? ilogb(a) + 1 : 0;", NULL,
                   MR_VALUES(in))};
    mr_scan_pair(unit, &apart, axis, pair);
    return mr_formula(unit, type, "return ldexp(a, max(min(b, 4096), -4096));", NULL, 2, pair);
}

static mr_value *products(mr_unit *unit, mr_value *in, int axis)
{
    const mr_type type = sum_type(mr_value_type(in));
    const char *name = mr_type_name(type);
    in = mr_cast(unit, in, type);
    if (mr_type_is_integer(type))
        return mr_scan(unit, &(mr_folding){1, {"1"}, "a0 = (u64)a0 * (u64)b0;"}, axis, in);
    if (!mr_type_is_complex(type))
        return float_products(unit, in, axis);
    const mr_folding product = {1,
                                {mr_format(unit, "mr_%s(1, 0)", name)},
                                mr_format(unit, "a0 = mr_multiply_%s(a0, b0);", name)};
    return mr_scan(unit, &product, axis, in);
}

static mr_value *ordered(mr_unit *unit, mr_value *in)
{
    if (in && mr_type_is_complex(mr_value_type(in)))
        mr_fail_at(unit, "in", "complex numbers have no order: take abs(), real() or imag() first");
    return in;
}

static mr_value *minima(mr_unit *unit, mr_value *in, int axis)
{
    return mr_scan(unit, MR_FOLD_MIN, axis, ordered(unit, in));
}

static mr_value *maxima(mr_unit *unit, mr_value *in, int axis)
{
    return mr_scan(unit, MR_FOLD_MAX, axis, ordered(unit, in));
}

static void define_cumsum(mr_unit *unit)
{
    define_with(unit, sums);
}

static void define_cumprod(mr_unit *unit)
{
    define_with(unit, products);
}

static void define_cummin(mr_unit *unit)
{
    define_with(unit, minima);
}

static void define_cummax(mr_unit *unit)
{
    define_with(unit, maxima);
}

static const char axis_help[] = "The axis. If left out, the array is flattened first.";

static const mr_attribute widening[] = {
    {"in", MR_INPUT, "The array."},
    {"axis", MR_INTEGER, axis_help, .optional = true, .choices = "all"},
    {"out", MR_OUTPUT,
     "`u64` for `u64`, `i64` for other integers, and else the input's float or complex type."},
    {0},
};

static const mr_attribute keeping[] = {
    {"in", MR_INPUT, "The array."},
    {"axis", MR_INTEGER, axis_help, .optional = true, .choices = "all"},
    {"out", MR_OUTPUT, "The input's type. From a NaN on, NaN."},
    {0},
};

const mr_unit_type cumsum_unit = {"cumsum", "Running sums along an axis. As numpy.cumsum.",
                                  widening, define_cumsum};
const mr_unit_type cumprod_unit = {"cumprod", "Running products along an axis. As numpy.cumprod.",
                                   widening, define_cumprod};
const mr_unit_type cummin_unit = {
    "cummin", "Running minima along an axis. As numpy.minimum.accumulate.", keeping, define_cummin};
const mr_unit_type cummax_unit = {
    "cummax", "Running maxima along an axis. As numpy.maximum.accumulate.", keeping, define_cummax};
