/* The least and the greatest of each window: minimum and maximum. */
#include "units/imaging/window.h"

/* Up to this size, one pass over the whole window is faster than a pass for each axis. */
enum { ONE_PASS_TAPS = 27 };

/* The comparison is `beats`, and NaN beats all. */
static void lower_extreme(mr_unit *unit, const mr_lowering *job, const char *name, char beats)
{
    const mr_type type = mr_value_type(job->inputs[0]);
    const window_tiling tiling = window_tile(job->data, job);
    const char *start = !mr_type_is_integer(type) ? beats == '<' ? "MR_INFINITY" : "-MR_INFINITY"
                        : beats == '<'            ? "from_key(KEY_LAST)"
                                                  : "from_key(0)";
    mr_kernel *kernel = window_fold(unit, job, &tiling, name, start,
                                    mr_format(unit, "x %c total || x != x ? x : total", beats));
    include_keys(kernel, type);
    window_finish(kernel, job, &tiling);
}

static void lower_minimum(mr_unit *unit, const mr_lowering *job)
{
    lower_extreme(unit, job, "minimum", '<');
}

static void lower_maximum(mr_unit *unit, const mr_lowering *job)
{
    lower_extreme(unit, job, "maximum", '>');
}

static void define_extreme(mr_unit *unit, const mr_folding *folding,
                           void (*lower)(mr_unit *unit, const mr_lowering *job))
{
    mr_value *value = ordered_input(unit);
    window whole;
    if (!window_read(unit, value, &whole))
        return;
    window pass = {ones(whole.size.rank), whole.edge};
    for (int axis = 0; axis < whole.size.rank; axis++) {
        /* A window that reaches past both ends from everywhere has seen all that there is. */
        const int64_t extent =
            MIN(whole.size.extent[axis], 2 * mr_value_shape(value).extent[axis] + 1);
        if (mr_shape_count(pass.size) * extent > ONE_PASS_TAPS) {
            value = window_filter(unit, value, &pass, folding, lower);
            pass.size = ones(whole.size.rank);
        }
        pass.size.extent[axis] = extent;
    }
    mr_output(unit, "out", window_filter(unit, value, &pass, folding, lower));
}

static void define_minimum(mr_unit *unit)
{
    define_extreme(unit, MR_FOLD_MIN, lower_minimum);
}

static void define_maximum(mr_unit *unit)
{
    define_extreme(unit, MR_FOLD_MAX, lower_maximum);
}

static const mr_attribute attributes[] = {
    {"in", MR_INPUT, "The array to filter."},
    {"size", MR_INTEGERS, WINDOW_SIZE_HELP, .range = "1.."},
    WINDOW_MODE_ATTRIBUTE,
    {"out", MR_OUTPUT, "The input's shape and type."},
    {0},
};

const mr_unit_type minimum_unit = {
    .name = "minimum",
    .help = "The least of each element's neighbourhood: an erosion. As "
            "scipy.ndimage.minimum_filter. A window that holds a NaN gives NaN.",
    .attributes = attributes,
    .define = define_minimum,
};

const mr_unit_type maximum_unit = {
    .name = "maximum",
    .help = "The greatest of each element's neighbourhood: a dilation. As "
            "scipy.ndimage.maximum_filter. A window that holds a NaN gives NaN.",
    .attributes = attributes,
    .define = define_maximum,
};
