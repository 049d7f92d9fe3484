/* The quantile unit. */
#include "units/imaging/select.h"
#include "units/imaging/sort.h"

#include "kernels/stepping.h"

#include <stdlib.h>

enum { MOST_QUANTILES = 4096 };

/* Each is [quantiles, the axes that stay], or broadcasts to that. */
typedef struct {
    mr_value *below, *above;
    mr_value *last; /* NaN if any element is */
    mr_value *fraction;
} neighbours;

static int compare_ranks(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The distinct ones of `ranks` in rising order. Replaces each rank by its place among those. */
static int distinct_ranks(int64_t *ranks, int count, int64_t *distinct)
{
    memcpy(distinct, ranks, count * sizeof *ranks);
    qsort(distinct, count, sizeof *ranks, compare_ranks);
    int found = 0;
    for (int i = 0; i < count; i++)
        if (i == 0 || distinct[i] != distinct[found - 1])
            distinct[found++] = distinct[i];
    for (int i = 0; i < count; i++)
        ranks[i] =
            (int64_t *)bsearch(&ranks[i], distinct, found, sizeof *ranks, compare_ranks) - distinct;
    return found;
}

/* Equal elements share the gradient of the rank that they are. */
static void derive_ranks(mr_unit *unit, const mr_backward *job)
{
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    const mr_shape column = MR_SHAPE(mr_shape_count(mr_value_shape(job->output)), 1);
    mr_value *is_it = MR_EXPR(unit, "a == b", mr_reshape(unit, job->output, column),
                              mr_reshape(unit, job->inputs[0], MR_SHAPE(mr_shape_count(shape))));
    mr_value *parts =
        MR_EXPR(unit, "where(a, b / c, 0)", is_it, mr_reshape(unit, job->seed, column),
                mr_fold(unit, MR_FOLD_SUM, 2, mr_cast(unit, is_it, MR_I64)));
    job->gradients[0] = mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 1, parts), shape);
}

static neighbours by_selection(mr_unit *unit, mr_value *in, const double *q, int count)
{
    const int64_t last = mr_shape_count(mr_value_shape(in)) - 1;
    const int wanted = 2 * count + 1;
    g_autofree int64_t *ranks = g_new(int64_t, wanted), *distinct = g_new(int64_t, wanted);
    g_autofree double *fractions = g_new(double, count);
    for (int i = 0; i < count; i++) {
        const double place = q[i] * (double)last;
        ranks[i] = (int64_t)place;
        ranks[count + i] = MIN(ranks[i] + 1, last);
        fractions[i] = place - (double)ranks[i];
    }
    ranks[2 * count] = last;
    mr_value *found = select_ranks(unit, in, distinct, distinct_ranks(ranks, wanted, distinct));
    found = mr_derive(unit, found, derive_ranks, NULL, MR_VALUES(in));
    found = gather(unit, found, 0, mr_constant(unit, &(mr_array){MR_I64, MR_SHAPE(wanted), ranks}));
    return (neighbours){mr_slice(unit, found, 0, 0, 1, count),
                        mr_slice(unit, found, 0, count, 1, count),
                        mr_slice(unit, found, 0, 2 * count, 1, 1),
                        mr_constant(unit, &(mr_array){MR_F64, MR_SHAPE(count), fractions})};
}

/* Along one axis, which moves to the front. */
static neighbours by_sorting(mr_unit *unit, mr_value *in, int axis, const double *q, int count)
{
    const mr_shape shape = mr_value_shape(in);
    mr_value *values = mr_move_axis(unit, sort_along(unit, in, axis, SORT_VALUES).values, axis, 0);
    mr_value *last = MR_EXPR(unit, "a - 1", mr_length(unit, values));
    if (is_bounded(unit, values))
        last = mr_checked(unit, last, MR_EXPR(unit, "a >= 0", last),
                          "there is no quantile of an empty axis");
    last = mr_reshape(unit, last, ones(shape.rank));
    mr_shape listed = ones(shape.rank);
    listed.extent[0] = count;
    mr_value *bits = mr_constant(unit, &(mr_array){MR_U64, listed, (void *)q});
    mr_value *below = mr_formula(unit, MR_I64, "return stepped_floor(stepped_at(a, b, 0));",
                                 stepping_source, MR_VALUES(last, bits));
    mr_value *fraction = mr_formula(unit, MR_F64, "return stepped_fraction(stepped_at(a, b, 0));",
                                    stepping_source, MR_VALUES(last, bits));
    return (neighbours){gather(unit, values, 0, below),
                        gather(unit, values, 0, MR_EXPR(unit, "min(a + 1, b)", below, last)),
                        gather(unit, values, 0, last), fraction};
}

/* Makes one axis of those whose bits are set, in the place of the first of them. */
static mr_value *merge_axes(mr_unit *unit, mr_value *value, unsigned axes)
{
    const mr_shape shape = mr_value_shape(value);
    const int first = g_bit_nth_lsf(axes, -1);
    mr_shape merged = {0};
    for (int axis = 0, next = first + 1; axis < shape.rank; axis++) {
        if (axis > first && axes >> axis & 1) {
            value = mr_move_axis(unit, value, axis, next++);
            merged.extent[first] *= shape.extent[axis];
        } else {
            merged.extent[merged.rank++] = shape.extent[axis];
        }
    }
    return mr_reshape(unit, value, merged);
}

static mr_shape result_shape(mr_unit *unit, mr_shape shape, unsigned axes)
{
    mr_shape result = mr_is_list(unit, "q") ? MR_SHAPE(mr_count(unit, "q")) : MR_SCALAR;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1) && result.rank < MR_MAX_RANK)
            result.extent[result.rank++] = shape.extent[axis];
        else if (shape.extent[axis] == 0)
            mr_fail(unit, "there is no quantile of an empty axis: the input is %s",
                    mr_shape_text(shape).text);
    }
    return result;
}

static void define(mr_unit *unit)
{
    mr_value *in = ordered_input(unit);
    const mr_shape shape = mr_value_shape(in);
    const unsigned axes = chosen_axes(unit, shape.rank);
    const mr_shape result = result_shape(unit, shape, axes);
    const int count = mr_count(unit, "q");
    if (count < 1 || count > MOST_QUANTILES)
        mr_fail_at(unit, "q", "it takes from 1 to %d quantiles, not %d", MOST_QUANTILES, count);
    if (!axes && shape.rank > 0)
        mr_fail_at(unit, "axis", "the list of axes is empty");
    if (mr_failed(unit))
        return;
    mr_tolerate_f32(unit);
    g_autofree double *q = g_new(double, count);
    for (int i = 0; i < count; i++)
        q[i] = mr_real_at(unit, "q", i);
    const neighbours near =
        axes == (1U << shape.rank) - 1 && !is_bounded(unit, in)
            ? by_selection(unit, in, q, count)
            : by_sorting(unit, merge_axes(unit, in, axes), g_bit_nth_lsf(axes, -1), q, count);
    /* NumPy starts from the nearer neighbour, so that the result cannot pass the other. */
    mr_value *between =
        MR_EXPR(unit, "where(c != c, c, where(d < 0.5, a + (b - a) * d, b - (b - a) * (1 - d)))",
                mr_cast(unit, near.below, MR_F64), mr_cast(unit, near.above, MR_F64), near.last,
                near.fraction);
    between = mr_cast(unit, between, mr_float_type(in));
    mr_output(unit, "out", mr_reshape(unit, between, result));
}

const mr_unit_type quantile_unit = {
    .name = "quantile",
    .help = "Quantiles, such as the median. As numpy.quantile: linear between the two nearest "
            "elements, and NaN if any element is. Those of a whole array need no sort, and work on "
            "data larger than memory.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"q", MR_REALS, "One quantile, or a list of up to 4096, which adds a first axis.",
             .range = "0..1"},
            {"axis", MR_INTEGERS, "One axis or a list. All of them if left out.", .optional = true,
             .choices = "all"},
            {"out", MR_OUTPUT, "In the input's float type."},
            {0},
        },
    .define = define,
};
