/* The windows of networks: unfold, max_pool and avg_pool. */
#include "units/basic/sliding.h"

#include <inttypes.h>

enum { LEADING = 2, MOST_AXES = 3 };

typedef struct {
    sliding along[MR_MAX_RANK];
    int64_t padding[MR_MAX_RANK];
} layout;

/* One number for every axis of a picture, or one for each. */
static int64_t setting(mr_unit *unit, const char *attribute, int axis, int rank, int64_t otherwise)
{
    const int count = mr_has(unit, attribute) ? mr_count(unit, attribute) : 0;
    if (count > 1 && count != rank - LEADING)
        mr_fail_at(unit, attribute,
                   "'%s' has %d numbers, but the input has %d axes after its "
                   "batch and its channels",
                   attribute, count, rank - LEADING);
    return count && !mr_failed(unit)
               ? mr_integer_at(unit, attribute, count > 1 ? axis - LEADING : 0)
               : otherwise;
}

static const layout *read_layout(mr_unit *unit, const mr_value *in, bool pools)
{
    const mr_shape shape = mr_value_shape(in);
    if (shape.rank <= LEADING || shape.rank > LEADING + MOST_AXES)
        mr_fail_at(unit, "in",
                   "the input must be [batch, channels] and 1 to %d more axes, but is %s",
                   MOST_AXES, mr_shape_text(shape).text);
    layout *self = mr_allocate(unit, sizeof *self, NULL);
    self->along[0] = self->along[1] = (sliding){1, 1, 1};
    for (int axis = LEADING; axis < shape.rank && !mr_failed(unit); axis++) {
        const int64_t size = setting(unit, "size", axis, shape.rank, 1);
        const int64_t dilation = pools ? 1 : setting(unit, "dilation", axis, shape.rank, 1);
        const int64_t padding = self->padding[axis] = setting(unit, "padding", axis, shape.rank, 0);
        self->along[axis] =
            (sliding){size, setting(unit, "stride", axis, shape.rank, size), dilation};
        if (pools && padding > size / 2)
            mr_fail_at(unit, "padding", "the padding may be at most half of the size");
        if (shape.extent[axis] + 2 * padding <= (size - 1) * dilation)
            mr_fail(unit,
                    "a window spans %" PRId64 " elements, but axis %d of %s has fewer, even padded",
                    (size - 1) * dilation + 1, axis, mr_shape_text(shape).text);
    }
    return mr_failed(unit) ? NULL : self;
}

static mr_value *taps_of(mr_unit *unit, mr_value *in, const layout *self, mr_edge edge)
{
    for (int axis = LEADING; self && axis < mr_value_shape(in).rank; axis++)
        in = mr_pad(unit, in, axis, self->padding[axis], self->padding[axis], edge);
    return self ? slide_over(unit, in, self->along) : NULL;
}

static mr_value *fold_taps(mr_unit *unit, const mr_folding *folding, mr_value *taps)
{
    mr_shape shape = mr_value_shape(taps);
    shape.rank = MAX(shape.rank - 1, 0);
    memmove(shape.extent, shape.extent + 1, shape.rank * sizeof(int64_t));
    return mr_reshape(unit, mr_fold(unit, folding, 1, taps), shape);
}

static void define_unfold(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    mr_value *taps = taps_of(unit, in, read_layout(unit, in, false), MR_CONSTANT);
    mr_output(unit, "out", mr_move_axis(unit, taps, 0, LEADING));
}

static void derive_greatest(mr_unit *unit, const mr_backward *job)
{
    *job->equivalent = first_equal_tap(unit, job->inputs[0], job->output);
}

/* What the nearest padding repeats is in the window anyway. */
static void define_max_pool(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    if (mr_type_is_complex(mr_value_type(in)))
        mr_fail_at(unit, "in", "complex numbers have no order: take abs() or real() first");
    mr_value *taps = taps_of(unit, in, read_layout(unit, in, true), MR_NEAREST);
    mr_output(unit, "out",
              mr_derive(unit, fold_taps(unit, MR_FOLD_MAX, taps), derive_greatest, NULL,
                        MR_VALUES(taps)));
}

static void define_avg_pool(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    mr_value *taps = taps_of(unit, mr_cast(unit, in, mr_float_type(in)),
                             read_layout(unit, in, true), MR_CONSTANT);
    mr_output(unit, "out",
              MR_EXPR(unit, "a / b", fold_taps(unit, MR_FOLD_SUM, taps),
                      mr_literal_integer(unit, mr_value_shape(taps).extent[0])));
}

#define EACH " One number, or one for each axis."
#define COMMON_ATTRIBUTES                                                                          \
    {"in", MR_INPUT, "[batch, channels, ...], with 1 to 3 more axes."},                            \
    {                                                                                              \
        "size", MR_INTEGERS, "A window's extent." EACH                                             \
        , .range = "1..16777216"                                                                   \
    }

const mr_unit_type unfold_unit = {
    .name = "unfold",
    .help =
        "The windows of a convolution, as a view. As `torch.nn.functional.unfold`, but it keeps "
        "the axes apart.",
    .attributes =
        (const mr_attribute[]){
            COMMON_ATTRIBUTES,
            {"stride", MR_INTEGERS, "From one window to the next." EACH, .fallback = "1",
             .range = "1..16777216"},
            {"padding", MR_INTEGERS, "Zeros at both ends." EACH, .fallback = "0",
             .range = "0..16777216"},
            {"dilation", MR_INTEGERS, "From one tap to the next." EACH, .fallback = "1",
             .range = "1..16777216"},
            {"out", MR_OUTPUT, "[batch, channels, taps, ...], with a window's taps in C order."},
            {NULL},
        },
    .define = define_unfold,
};

static const mr_attribute pool_attributes[] = {
    COMMON_ATTRIBUTES,
    {"stride", MR_INTEGERS, "From one window to the next, by default `size`.", .optional = true,
     .range = "1..16777216"},
    {"padding", MR_INTEGERS, "At both ends, up to half of `size`.", .fallback = "0",
     .range = "0..16777216"},
    {"out", MR_OUTPUT,
     "[batch, channels, ...]. What is left over after the last window is dropped."},
    {NULL},
};

const mr_unit_type max_pool_unit = {
    .name = "max_pool",
    .help = "The greatest of each window. As PyTorch's `max_pool2d` and its like: the first of "
            "equals gets the gradient.",
    .attributes = pool_attributes,
    .define = define_max_pool,
};

const mr_unit_type avg_pool_unit = {
    .name = "avg_pool",
    .help =
        "The mean of each window. As PyTorch's `avg_pool2d` and its like: the padding counts as "
        "zeros.",
    .attributes = pool_attributes,
    .define = define_avg_pool,
};
