/* The reduce unit: sums, moments and extremes along axes. */
#include "flat_index.h"
#include "units/common.h"

#include <millrace/live.h>

enum { SUM, MEAN, VAR, STD, MIN, MAX, ARGMIN, ARGMAX, ANY, ALL, PROD };

/* As in NumPy, a NaN beats every number, and the first of equals wins. It has no branches, so that
 * lanes run as vectors. */
#define FOLD_PLACE(identity, beats)                                                                \
    (&(const mr_folding){2,                                                                        \
                         {identity, "MR_HIGHEST"},                                                 \
                         "const int wins = (!(a0 " beats "= b0) & (a0 == a0)) |"                   \
                         " (((b0 == a0) | (b0 != b0)) & (b1 < a1));"                               \
                         " a0 = wins ? b0 : a0; a1 = wins ? b1 : a1;"})

/* The first scalar is a mean and the sum of squared deviations from it, and the second is a count
 * (Chan, Golub and LeVeque 1979). */
#define FOLD_MOMENTS(real)                                                                         \
    (&(const mr_folding){                                                                          \
        2,                                                                                         \
        {"MR_ZERO", "MR_ZERO"},                                                                    \
        "const " real " share = b1 > 0 ? mr_share(b1, a1 + b1) : 0, apart = b0.x - a0.x;"          \
        " a0.x += apart * share; a0.y += b0.y + apart * share * (apart * a1); a1 += b1;"})

typedef struct {
    mr_unit *unit;
    unsigned axes;
    int64_t most;    /* elements for each result */
    mr_value *count; /* the same, but less where the first axis is bounded */
    bool is_live;    /* it folds a whole stream, so its way must not depend on `most` */
} reduction;

static mr_shape only_axes(mr_shape shape, unsigned axes)
{
    mr_shape kept = MR_SCALAR;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            kept.extent[kept.rank++] = shape.extent[axis];
    return kept;
}

static reduction reduction_of(mr_unit *unit, mr_value *in)
{
    const mr_shape shape = mr_value_shape(in);
    reduction self = {unit, chosen_axes(unit, shape.rank)};
    self.most = mr_shape_count(only_axes(shape, self.axes));
    self.count = mr_literal_integer(unit, self.most);
    const int live_axis = mr_live_axis(unit, in);
    self.is_live = live_axis >= 0 && self.axes >> live_axis & 1;
    if (self.axes & 1)
        self.count = mr_varying(unit, self.count);
    mr_value *rows = shape.rank && self.axes & 1 ? mr_length(unit, in) : NULL;
    if (rows && self.most && !mr_value_known(rows))
        self.count =
            MR_EXPR(unit, "a * b", rows, mr_literal_integer(unit, self.most / shape.extent[0]));
    return self;
}

static mr_value *sum(const reduction *self, mr_value *in, mr_type type)
{
    return mr_fold(self->unit, MR_FOLD_SUM, self->axes, mr_cast(self->unit, in, type));
}

static mr_value *mean(const reduction *self, mr_value *in)
{
    /* Detector counts add up exactly, and cannot overflow. */
    const mr_type type = mr_value_type(in);
    const bool is_small = mr_type_is_integer(type) && mr_type_size(type) <= 2;
    mr_value *total = sum(self, in, is_small ? MR_I64 : mr_float_type(in));
    return MR_EXPR(self->unit, "a / b", total, self->count);
}

/* Subtracting the first element keeps the running mean small, and so its rounding errors too. */
static mr_value *variance_in_one_pass(const reduction *self, mr_value *in)
{
    mr_unit *unit = self->unit;
    const mr_type type = mr_type_inexact(mr_value_type(in));
    mr_value *first = in;
    for (int axis = 0; self->axes >> axis; axis++)
        if (self->axes >> axis & 1)
            first = mr_slice(unit, first, axis, 0, 1, 1);
    mr_value *pair[] = {
        MR_EXPR(unit, "complex(a - b, 0)", mr_cast(unit, in, type), mr_cast(unit, first, type)),
        mr_cast(unit, mr_literal(unit, 1), type)};
    mr_fold_pair(unit, type == MR_F64 ? FOLD_MOMENTS("f64") : FOLD_MOMENTS("f32"), self->axes,
                 pair);
    return MR_EXPR(unit, "imag(a) / b", pair[0], self->count);
}

static mr_value *variance_in_two_passes(const reduction *self, mr_value *in)
{
    mr_value *apart = MR_EXPR(self->unit, "a - b", in, mean(self, in));
    const char *square =
        mr_type_is_complex(mr_value_type(in)) ? "real(a) * real(a) + imag(a) * imag(a)" : "a * a";
    return mean(self, MR_EXPR(self->unit, square, apart));
}

static void derive_variance(mr_unit *unit, const mr_backward *job)
{
    const reduction self = reduction_of(unit, job->inputs[0]);
    *job->equivalent = variance_in_two_passes(&self, job->inputs[0]);
}

/* Equal numbers have none, as in PyTorch. */
static void derive_root(mr_unit *unit, const mr_backward *job)
{
    job->gradients[0] = MR_EXPR(unit, "where(b == 0, 0, a / (2 * b))", job->seed, job->output);
}

/* Never the mean of squares, which cancels badly for values far from zero. */
static mr_value *variance(const reduction *self, mr_value *in)
{
    mr_unit *unit = self->unit;
    const mr_type type = mr_float_type(in);
    if (mr_type_is_integer(mr_value_type(in)) && mr_type_size(mr_value_type(in)) > 2)
        in = mr_cast(unit, in, MR_F64);
    /* A stream's batches are merged one by one, which single precision would not bear. */
    if (self->is_live && !mr_type_is_complex(type)) {
        mr_tolerate_f32(unit);
        return mr_cast(unit, variance_in_one_pass(self, mr_cast(unit, in, MR_F64)), type);
    }
    /* Two passes take less arithmetic, and a short row is still in registers for the second. */
    const bool is_short_row = self->axes >> mr_fastest_axis(unit, in) & 1 && self->most <= 1 << 14;
    /* A bounded axis may have no first element. */
    const bool is_one_pass =
        self->most > 1 && !is_short_row && !mr_type_is_complex(type) && mr_value_known(self->count);
    mr_value *result = is_one_pass ? mr_derive(unit, variance_in_one_pass(self, in),
                                               derive_variance, NULL, MR_VALUES(in))
                                   : variance_in_two_passes(self, in);
    return mr_cast(unit, result, mr_type_real(type));
}

static mr_value *corrected(const reduction *self, mr_value *in)
{
    mr_unit *unit = self->unit;
    mr_value *plain = variance(self, in);
    if (mr_real(unit, "ddof") == 0)
        return plain;
    return MR_EXPR(unit, "a * b / max(b - c, 0)", plain,
                   mr_cast(unit, self->count, mr_value_type(plain)),
                   mr_literal(unit, mr_real(unit, "ddof")));
}

static mr_value *deviation(const reduction *self, mr_value *in)
{
    mr_value *square = corrected(self, in);
    return mr_derive(self->unit, MR_EXPR(self->unit, "sqrt(a)", square), derive_root, NULL,
                     MR_VALUES(square));
}

static mr_value *product(const reduction *self, mr_value *in);

/* The product of the others, which cannot be had by dividing if one is zero. */
static void derive_product(mr_unit *unit, const mr_backward *job)
{
    mr_value *in = job->inputs[0];
    const reduction self = reduction_of(unit, in);
    mr_value *is_zero = MR_EXPR(unit, "a == 0", in),
             *safe = MR_EXPR(unit, "where(a, 1, b)", is_zero, in);
    job->gradients[0] = MR_EXPR(unit, "a * conj(where(b == c, d / e, 0))", job->seed,
                                sum(&self, is_zero, MR_I64), is_zero, product(&self, safe), safe);
}

static mr_value *product(const reduction *self, mr_value *in)
{
    const mr_type type = sum_type(mr_value_type(in));
    const char *name = mr_type_name(type);
    const bool is_real = type == MR_F32 || type == MR_F64;
    const mr_folding folding = {
        1,
        {mr_type_is_complex(type) ? mr_format(self->unit, "mr_%s(1, 0)", name) : "1"},
        is_real ? "a0 = a0 * b0;" : mr_format(self->unit, "a0 = mr_multiply_%s(a0, b0);", name),
    };
    in = mr_cast(self->unit, in, type);
    return mr_derive(self->unit, mr_fold(self->unit, &folding, self->axes, in), derive_product,
                     NULL, MR_VALUES(in));
}

static mr_value *place_of_extreme(const reduction *self, mr_value *in, const mr_folding *folding)
{
    mr_value *index = flat_index(self->unit, mr_value_shape(in), self->axes);
    mr_value *pair[] = {
        in, mr_cast(self->unit, index, self->most < INT32_MAX && !self->is_live ? MR_I32 : MR_I64)};
    mr_fold_pair(self->unit, folding, self->axes, pair);
    return mr_as_count(self->unit, mr_cast(self->unit, pair[1], MR_I64));
}

static mr_value *extreme(const reduction *self, mr_value *in, int op)
{
    mr_unit *unit = self->unit;
    const char *empty = mr_format(unit, "there is no %s of an empty axis", mr_text(unit, "op"));
    if (self->most == 0)
        mr_fail(unit, "%s: the input is %s", empty, mr_shape_text(mr_value_shape(in)).text);
    if (mr_type_is_complex(mr_value_type(in)))
        mr_fail_at(unit, "in", "complex numbers have no order: take abs() or real() first");
    mr_value *result = op == MIN      ? mr_fold(unit, MR_FOLD_MIN, self->axes, in)
                       : op == MAX    ? mr_fold(unit, MR_FOLD_MAX, self->axes, in)
                       : op == ARGMIN ? place_of_extreme(self, in, FOLD_PLACE("MR_HIGHEST", "<"))
                                      : place_of_extreme(self, in, FOLD_PLACE("MR_LOWEST", ">"));
    if (mr_value_known(self->count))
        return result;
    return mr_checked(unit, result, MR_EXPR(unit, "a > 0", self->count), empty);
}

static mr_value *reduced(const reduction *self, mr_value *in, int op)
{
    mr_unit *unit = self->unit;
    switch (op) {
    case SUM: return sum(self, in, sum_type(mr_value_type(in)));
    case MEAN: return mean(self, in);
    case PROD: return product(self, in);
    case VAR: return corrected(self, in);
    case STD: return deviation(self, in);
    case ANY: return MR_EXPR(unit, "a > 0", sum(self, MR_EXPR(unit, "a != 0", in), MR_I64));
    case ALL: return MR_EXPR(unit, "a == 0", sum(self, MR_EXPR(unit, "a == 0", in), MR_I64));
    default: return extreme(self, in, op);
    }
}

static void define_reduce(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const reduction self = reduction_of(unit, in);
    const int op = mr_choice(unit, "op");
    if (mr_has(unit, "ddof") && op != VAR && op != STD)
        mr_fail_at(unit, "ddof", "only `var` and `std` take `ddof`");
    mr_value *result = reduced(&self, in, op);
    if (!mr_flag(unit, "keepdims"))
        result = mr_reshape(unit, result, only_axes(mr_value_shape(in), ~self.axes));
    mr_output(unit, "out", result);
}

const mr_unit_type reduce_unit = {
    .name = "reduce",
    .help = "Sums, moments and extremes along axes. As in NumPy, a NaN passes on, and an empty "
            "axis has the sum 0, the mean NaN, and no extreme.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"op", MR_CHOICE,
             "A `sum` or `prod` of integers is `i64`, or `u64` for `u64`. `mean`, `var` and `std` "
             "are "
             "floats, and divide by the "
             "count. `min` and `max` keep the type. `argmin` and `argmax` give the first place as "
             "`i64`, counted in C order over the reduced axes. `any` and `all` give `bool`.",
             .choices = "sum mean var std min max argmin argmax any all prod"},
            {"axis", MR_INTEGERS, "One axis or a list. All of them if left out.", .optional = true,
             .choices = "all"},
            {"keepdims", MR_FLAG, "Keep the reduced axes, with extent 1.", .fallback = "false"},
            {"ddof", MR_REAL, "`var` and `std` divide by the count minus this.", .optional = true},
            {"out", MR_OUTPUT, "The result."},
            {NULL},
        },
    .define = define_reduce,
};
