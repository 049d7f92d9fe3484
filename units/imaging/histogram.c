/* Histograms, and the threshold that follows from one: histogram and otsu. */
#include "units/imaging/count.h"

#include "kernels/histogram_bin.h"

#include <math.h>

enum { OTSU_FLOAT_BINS = 256, OTSU_MOST_BINS = 1 << 18 };

typedef struct {
    int64_t count;
    mr_type real;         /* in which elements and edges are compared */
    mr_value *low, *high; /* f64 scalars */
} equal_bins;

/* The least and the greatest of the finite elements, from one pass over them. */
static void find_extremes(mr_unit *unit, mr_value *in, mr_value *ends[2])
{
    static const mr_folding both = {
        2, {"MR_HIGHEST", "MR_LOWEST"}, "a0 = b0 < a0 ? b0 : a0; a1 = b1 > a1 ? b1 : a1;"};
    const mr_type type = mr_value_type(in);
    /* Mesa's llvmpipe gets a state of two bytes wrong. */
    if (mr_type_size(type) == 1)
        in = mr_cast(unit, in, MR_I16);
    for (int end = 0; end < 2; end++)
        ends[end] = mr_type_is_integer(mr_value_type(in))
                        ? in
                        : MR_EXPR(unit, "where(isfinite(a), a, b)", in,
                                  mr_literal(unit, end ? -INFINITY : INFINITY));
    mr_fold_pair(unit, &both, (1U << mr_value_shape(in).rank) - 1, ends);
    for (int end = 0; end < 2; end++)
        ends[end] = mr_cast(unit, mr_reshape(unit, ends[end], MR_SCALAR), type);
}

/* `bin` holds each element's bin, or -1. */
static mr_value *count_bins(mr_unit *unit, mr_value *bin, int64_t bins)
{
    return count_all(unit, all_rows(unit, bin, "-1"), bins, "x", NULL, NULL, NULL);
}

static mr_value *equal_bin(mr_unit *unit, mr_value *in, const equal_bins *bins)
{
    const char *body = mr_format(unit, "return histogram_bin_%s(a, %d, b, c);",
                                 mr_type_name(bins->real), (int)bins->count);
    return mr_formula(unit, MR_I32, body, histogram_bin_source,
                      MR_VALUES(in, bins->low, bins->high));
}

static mr_value *count_equal(mr_unit *unit, mr_value *in, const equal_bins *bins)
{
    return count_bins(unit, equal_bin(unit, in, bins), bins->count);
}

static mr_value *weigh_equal(mr_unit *unit, mr_value *in, const equal_bins *bins, mr_value *weights)
{
    mr_value *bin = equal_bin(unit, in, bins);
    return mr_scatter(unit, MR_SCATTER_SUM,
                      mr_cast(unit, weights, sum_type(mr_value_type(weights))), bin,
                      MR_EXPR(unit, "a >= 0", bin), mr_value_shape(in).rank, bins->count);
}

static mr_value *edge_at(mr_unit *unit, const equal_bins *bins, mr_value *place)
{
    return mr_formula(unit, bins->real,
                      mr_format(unit, "return histogram_edge(a, %d, b, c);", (int)bins->count),
                      histogram_bin_source, MR_VALUES(place, bins->low, bins->high));
}

/* One end of the range, as given or else as found. Data with nothing to find span 0 to 1. */
static mr_value *range_end(mr_unit *unit, mr_value *in, mr_value *const found[2], bool greatest)
{
    const char *attribute = greatest ? "high" : "low";
    mr_value *end = mr_input(unit, attribute);
    if (!end) {
        end = mr_cast(unit, found[greatest], MR_F64);
        mr_value *usable =
            MR_EXPR(unit, "isfinite(a) and b > 0 and c > 0", end, mr_length(unit, in),
                    mr_varying(unit, mr_literal_integer(unit, mr_shape_count(mr_value_shape(in)))));
        return MR_EXPR(unit, "where(a, b, c)", usable, end, mr_literal(unit, greatest));
    }
    if (mr_shape_count(mr_value_shape(end)) != 1 || mr_type_is_complex(mr_value_type(end)))
        mr_fail_at(unit, attribute, "`%s` must be one real number, not %s %s", attribute,
                   mr_type_name(mr_value_type(end)), mr_shape_text(mr_value_shape(end)).text);
    return mr_cast(unit, mr_reshape(unit, end, MR_SCALAR), MR_F64);
}

/* An f32 tells apart all values of the other types. */
static void allow_single_precision(mr_unit *unit, mr_type type)
{
    if (mr_type_size(type) <= 2 || type == MR_F32)
        mr_tolerate_f32(unit);
}

static void define_histogram(mr_unit *unit)
{
    static const char bad_range[] = "`low` and `high` must be finite, and `low` not above `high`";
    mr_value *in = ordered_input(unit), *found[2];
    allow_single_precision(unit, mr_value_type(in));
    find_extremes(unit, in, found);
    mr_value *low = range_end(unit, in, found, false), *high = range_end(unit, in, found, true);
    mr_value *valid = MR_EXPR(unit, "isfinite(a) and isfinite(b) and a <= b", low, high);
    const mr_array *known = mr_value_known(valid);
    if (!known)
        low = mr_checked(unit, low, valid, bad_range);
    else if (mr_array_real(known, 0) == 0)
        mr_fail(unit, bad_range);
    const mr_type type = mr_value_type(in);
    const equal_bins bins = {
        mr_integer(unit, "bins"),
        mr_type_is_integer(type) ? MR_F64 : mr_type_real(type),
        MR_EXPR(unit, "where(a == b, a - 0.5, a)", low, high),
        MR_EXPR(unit, "where(a == b, b + 0.5, b)", low, high),
    };
    mr_value *weights = mr_input(unit, "weights");
    mr_output(unit, "counts",
              weights ? weigh_equal(unit, in, &bins, weights)
                      : mr_as_count(unit, count_equal(unit, in, &bins)));
    mr_output(unit, "edges",
              edge_at(unit, &bins, mr_coordinate(unit, MR_SHAPE(bins.count + 1), 0)));
}

const mr_unit_type histogram_unit = {
    .name = "histogram",
    .help = "Counts all elements into equal bins. As numpy.histogram: a bin holds its lower edge, "
            "the last one its upper edge too, and NaN and elements outside the range are left out.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"bins", MR_INTEGER, "The number of bins.", .range = "1..268435456"},
            {"low", MR_INPUT, "The first edge. If left out, the least finite element.",
             .optional = true},
            {"high", MR_INPUT, "The last edge. If left out, the greatest finite element.",
             .optional = true},
            {"weights", MR_INPUT,
             "What each element adds to its bin, in place of 1. With more axes than the array, "
             "each frame gets a histogram.",
             .optional = true},
            {"counts", MR_OUTPUT, "The count of each bin, as `i64`, or the sum of its weights."},
            {"edges", MR_OUTPUT,
             "One more than there are bins: `f32` for `f16` and `f32` data, and else `f64`."},
            {0},
        },
    .define = define_histogram,
};

/* The first of the levels that, as the top of the lower class, parts the classes best. */
static mr_value *best_level(mr_unit *unit, mr_value *counts, mr_value *levels)
{
    static const mr_folding first_greatest = {
        2,
        {"MR_LOWEST", "MR_HIGHEST"},
        "if (b0 > a0 || (b0 == a0 && b1 < a1)) { a0 = b0; a1 = b1; }"};
    const int64_t last = mr_shape_count(mr_value_shape(counts)) - 1;
    /* As the parts of complex numbers, both running sums take one kernel. */
    mr_value *both =
        mr_scan(unit, MR_FOLD_SUM, 0, MR_EXPR(unit, "complex(a, f64(a) * b)", counts, levels));
    mr_value *weight = MR_EXPR(unit, "real(a)", both), *sum = MR_EXPR(unit, "imag(a)", both);
    mr_value *rest = MR_EXPR(unit, "a - b", mr_slice(unit, weight, 0, last, 1, 1), weight);
    mr_value *apart =
        MR_EXPR(unit, "a / b - (c - a) / d", sum, weight, mr_slice(unit, sum, 0, last, 1, 1), rest);
    /* Only a bin that holds something can win, so rounding in the sums cannot move the result into
     * a gap. */
    mr_value *pair[] = {MR_EXPR(unit, "where(a > 0 and c > 0, f64(b) * c * (d * d), -1)", counts,
                                weight, rest, apart),
                        levels};
    mr_fold_pair(unit, &first_greatest, 1, pair);
    return mr_reshape(unit, pair[1], MR_SCALAR);
}

/* A bin for each integer from the least on, or for each few if there would be too many. */
static mr_value *integer_threshold(mr_unit *unit, mr_value *in, mr_value *low, mr_value *high)
{
    const size_t size = mr_type_size(mr_value_type(in));
    const int64_t bins = size > 2 ? OTSU_MOST_BINS : 1 << 8 * size;
    mr_value *width = mr_literal_integer(unit, 1);
    if (size > 2)
        width = mr_formula(unit, MR_I64, "return ((u64)b - (u64)a) / c + 1;", NULL,
                           MR_VALUES(low, high, mr_literal_integer(unit, bins)));
    mr_value *bin = mr_formula(
        unit, MR_I32, "const u64 above = (u64)a - (u64)b; return c == 1 ? above : above / c;", NULL,
        MR_VALUES(in, low, width));
    mr_value *tops = MR_EXPR(unit, "f64(a) + f64(b + 1) * c - 1", low,
                             mr_coordinate(unit, MR_SHAPE(bins), 0), width);
    return best_level(unit, count_bins(unit, bin, bins), tops);
}

static mr_value *float_threshold(mr_unit *unit, mr_value *in, mr_value *low, mr_value *high)
{
    const equal_bins bins = {OTSU_FLOAT_BINS, mr_type_real(mr_value_type(in)),
                             mr_cast(unit, low, MR_F64), mr_cast(unit, high, MR_F64)};
    mr_value *place = mr_coordinate(unit, MR_SHAPE(bins.count), 0);
    mr_value *centres = MR_EXPR(unit, "a / 2 + b / 2", edge_at(unit, &bins, place),
                                edge_at(unit, &bins, MR_EXPR(unit, "a + 1", place)));
    return best_level(unit, count_equal(unit, in, &bins), centres);
}

static void define_otsu(mr_unit *unit)
{
    mr_value *in = ordered_input(unit);
    if (in && mr_shape_count(mr_value_shape(in)) == 0)
        mr_fail_at(unit, "in", "an empty array has no threshold");
    if (mr_failed(unit))
        return;
    const mr_type type = mr_value_type(in), real = mr_type_real(mr_float_type(in));
    mr_value *ends[2];
    allow_single_precision(unit, type);
    find_extremes(unit, in, ends);
    mr_value *low = ends[0], *high = ends[1];
    mr_value *level = mr_type_is_integer(type) ? integer_threshold(unit, in, low, high)
                                               : float_threshold(unit, in, low, high);
    mr_output(unit, "out",
              mr_formula(unit, real, "return a < b ? c : a == b ? a : MR_NAN;", NULL,
                         MR_VALUES(low, high, mr_cast(unit, level, real))));
}

const mr_unit_type otsu_unit = {
    .name = "otsu",
    .help = "Otsu's threshold: the objects are the elements above it. As "
            "skimage.filters.threshold_otsu: floats go into 256 bins, and each integer into a bin "
            "of its own. Integers that span more than 262,144 values share that many bins. NaN and "
            "infinities are left out.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The image, of any rank."},
            {"out", MR_OUTPUT, "A scalar of the input's float type."},
            {0},
        },
    .define = define_otsu,
};
