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

static mr_value *backwards(mr_unit *unit, mr_value *value, int axis)
{
    const int64_t extent = mr_value_shape(value).extent[axis];
    return mr_slice(unit, value, axis, MAX(extent - 1, 0), -1, extent);
}

/* Each element's predecessor, with `first` before them all. */
static mr_value *delayed(mr_unit *unit, mr_value *value, int axis, int first)
{
    const mr_shape shape = mr_value_shape(value);
    value = mr_slice(unit, mr_pad(unit, value, axis, 1, 0, MR_CONSTANT), axis, 0, 1,
                     shape.extent[axis]);
    return MR_EXPR(unit, "where(a == 0, b, c)", mr_coordinate(unit, shape, axis),
                   mr_literal_integer(unit, first), value);
}

/* y[i] = factors[i] * y[i - 1] + terms[i], from `first`. */
typedef struct {
    int axis, first;
} recurrence;

/* The gradients by the terms obey the same recurrence, backwards. */
static void derive_recurrence(mr_unit *unit, const mr_backward *job)
{
    const recurrence *self = job->data;
    const int axis = self->axis;
    const mr_type type = mr_value_type(job->output);
    const char *merge =
        mr_type_is_complex(type)
            ? mr_format(unit, "a1 = mr_multiply_%1$s(a1, b0) + b1; a0 = mr_multiply_%1$s(a0, b0);",
                        mr_type_name(type))
            : "a1 = a1 * b0 + b1; a0 = a0 * b0;";
    const char *one =
        mr_type_is_complex(type) ? mr_format(unit, "mr_%s(1, 0)", mr_type_name(type)) : "1";
    mr_value *factors = MR_EXPR(unit, "conj(a)", backwards(unit, job->inputs[0], axis));
    mr_value *inputs[] = {delayed(unit, factors, axis, 0), backwards(unit, job->seed, axis)};
    mr_value *pair[] = {inputs[0], inputs[1]};
    mr_scan_pair(unit, &(mr_folding){2, {one, "MR_ZERO"}, merge}, axis, pair);
    mr_value *turned = mr_derive(unit, pair[1], derive_recurrence,
                                 kept(unit, &(recurrence){axis, 0}, sizeof *self), 2, inputs);
    mr_value *by_terms = backwards(unit, turned, axis);
    job->gradients[0] =
        MR_EXPR(unit, "a * conj(b)", by_terms, delayed(unit, job->output, axis, self->first));
    if (!self->first)
        job->gradients[1] = by_terms;
}

static mr_value *products_with_derivative(mr_unit *unit, mr_value *in, int axis)
{
    in = mr_cast(unit, in, sum_type(mr_value_type(in)));
    return mr_derive(unit, products(unit, in, axis), derive_recurrence,
                     kept(unit, &(recurrence){axis, 1}, sizeof(recurrence)), MR_VALUES(in));
}

static void define_cumprod(mr_unit *unit)
{
    define_with(unit, products_with_derivative);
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
