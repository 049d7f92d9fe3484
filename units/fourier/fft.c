/* The units `fft`, `rfft`, `irfft` and `fftshift`. */
#include "units/fourier/fourier.h"

#include <math.h>

enum { BACKWARD, ORTHO, FORWARD };

/* The axes to transform, and their lengths, which are 0 where the input gives them. */
typedef struct {
    int count, axes[2 * MR_MAX_RANK];
    int64_t lengths[2 * MR_MAX_RANK];
} axis_list;

static axis_list read_axes(mr_unit *unit, int rank)
{
    const int lengths = mr_has(unit, "s") ? mr_count(unit, "s") : 0;
    const bool are_last = mr_count(unit, "axes") == 0 && mr_flag(unit, "any_axes");
    axis_list list = {!are_last ? mr_count(unit, "axes") : lengths ? MIN(lengths, rank) : rank};
    if (list.count > (int)G_N_ELEMENTS(list.axes))
        mr_fail_at(unit, "axes", "'axes' may list at most %d axes", (int)G_N_ELEMENTS(list.axes));
    if (mr_has(unit, "s") && lengths != list.count)
        mr_fail_at(unit, "s", "'s' has %d lengths for %d axes", lengths, list.count);
    for (int place = 0; place < list.count && !mr_failed(unit); place++) {
        list.axes[place] =
            are_last ? rank - list.count + place : mr_axis_at(unit, "axes", place, rank);
        list.lengths[place] = lengths ? mr_integer_at(unit, "s", place) : 0;
    }
    return mr_failed(unit) ? (axis_list){0} : list;
}

typedef enum { WHOLE, HALF, REAL } output_kind;

static mr_value *transform_at(mr_unit *unit, mr_value *value, const axis_list *list, int place,
                              bool inverse, output_kind output)
{
    const int axis = list->axes[place], norm = mr_choice(unit, "norm");
    const int64_t extent = mr_value_shape(value).extent[axis];
    const int64_t length = list->lengths[place] ? list->lengths[place]
                           : output == REAL     ? 2 * (extent - 1)
                                                : extent;
    if (length <= 0 && extent > 0)
        mr_fail(unit, "axis %d has one frequency, so 's' must give the result's length", axis);
    const double share = 1 / (double)MAX(length, 1);
    const mr_fourier transform = {
        .axis = axis,
        .inverse = inverse,
        .length = length,
        .scale = norm == ORTHO                   ? sqrt(share)
                 : inverse == (norm == BACKWARD) ? share
                                                 : 1,
    };
    return fourier_task(unit, value, transform, output == REAL,
                        output == HALF ? length / 2 + 1 : length);
}

/* Transforms along the first `count` of the axes: forwards from the array's last axis, and back
 * from its first. So wherever the two directions meet, they do so on one axis, and share a kernel.
 */
static mr_value *transform_axes(mr_unit *unit, mr_value *value, const axis_list *list, int count,
                                bool inverse)
{
    for (int step = 0; step < MR_MAX_RANK; step++)
        for (int place = count - 1; place >= 0; place--)
            if (list->axes[place] == (inverse ? step : MR_MAX_RANK - 1 - step))
                value = transform_at(unit, value, list, place, inverse, WHOLE);
    return value;
}

static mr_value *float_input(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    return mr_cast(unit, value, mr_float_type(value));
}

static void define_fft(mr_unit *unit)
{
    mr_value *value = float_input(unit);
    const axis_list list = read_axes(unit, mr_value_shape(value).rank);
    value = transform_axes(unit, value, &list, list.count, mr_flag(unit, "inverse"));
    mr_output(unit, "out", mr_cast(unit, value, mr_type_complex(mr_value_type(value))));
}

static void define_real(mr_unit *unit, bool inverse)
{
    mr_value *value = float_input(unit);
    const axis_list list = read_axes(unit, mr_value_shape(value).rank);
    const int last = list.count - 1;
    if (!inverse && mr_type_is_complex(mr_value_type(value)))
        mr_fail_at(unit, "in", "the input must be real: use `fft`, or take real() of it");
    if (last < 0) {
        mr_fail_at(unit, "axes", "there must be an axis to transform");
        return;
    }
    value = inverse ? value : transform_at(unit, value, &list, last, false, HALF);
    value = transform_axes(unit, value, &list, last, inverse);
    mr_output(unit, "out", inverse ? transform_at(unit, value, &list, last, true, REAL) : value);
}

static void define_rfft(mr_unit *unit)
{
    define_real(unit, false);
}

static void define_irfft(mr_unit *unit)
{
    define_real(unit, true);
}

#define ANY_AXES                                                                                   \
    {                                                                                              \
        "any_axes", MR_FLAG,                                                                       \
            "No `axes` means all, or the last that `s` has lengths for, as in fftn.",              \
            .fallback = "false", .internal = true                                                  \
    }
#define PADDED_LENGTHS                                                                             \
    {                                                                                              \
        "s", MR_INTEGERS,                                                                          \
            "A length for each of `axes`, to which the input is cut or padded with zeros.",        \
            .optional = true, .range = "1.."                                                       \
    }
#define NORM                                                                                       \
    {                                                                                              \
        "norm", MR_CHOICE,                                                                         \
            "Which direction divides by the length. With `ortho`, both divide by its root.",       \
            .fallback = "backward", .choices = "backward ortho forward"                            \
    }

const mr_unit_type fft_unit = {
    .name = "fft",
    .help = "The discrete Fourier transform, as numpy.fft.fftn and ifftn. Any length works. Those "
            "with no prime factor above 13 are fastest, and only they may be longer than 3e9.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The real or complex array."},
            {"axes", MR_INTEGERS, "The axes to transform.", .fallback = "[-1]"},
            {"inverse", MR_FLAG, "Transform back.", .fallback = "false"},
            PADDED_LENGTHS,
            NORM,
            ANY_AXES,
            {"out", MR_OUTPUT,
             "The transform: c128 if the input's float type is f64 or c128, and else c64."},
            {NULL},
        },
    .define = define_fft,
};

const mr_unit_type rfft_unit = {
    .name = "rfft",
    .help = "The Fourier transform of a real array without its negative frequencies, as "
            "numpy.fft.rfftn. Lengths are as for `fft`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The real array."},
            {"axes", MR_INTEGERS,
             "The axes to transform. The last of them keeps n // 2 + 1 frequencies.",
             .fallback = "[-1]"},
            PADDED_LENGTHS,
            NORM,
            ANY_AXES,
            {"out", MR_OUTPUT,
             "The transform: c128 if the input's float type is f64, and else c64."},
            {NULL},
        },
    .define = define_rfft,
};

const mr_unit_type irfft_unit = {
    .name = "irfft",
    .help = "The inverse of `rfft`, as numpy.fft.irfftn.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The spectrum."},
            {"axes", MR_INTEGERS,
             "The axes to transform. The last of them has no negative frequencies.",
             .fallback = "[-1]"},
            {"s", MR_INTEGERS,
             "The result's length along each of `axes`. Without it, m frequencies along the last "
             "give 2 * (m - 1) samples, so an odd length needs it.",
             .optional = true, .range = "1.."},
            NORM,
            ANY_AXES,
            {"out", MR_OUTPUT,
             "The real array: f64 if the input's float type is f64 or c128, and else f32."},
            {NULL},
        },
    .define = define_irfft,
};

static void define_fftshift(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(value);
    const bool all = !mr_has(unit, "axes");
    for (int place = 0; place < (all ? shape.rank : mr_count(unit, "axes")); place++) {
        const int axis = all ? place : mr_axis_at(unit, "axes", place, shape.rank);
        const int64_t length = shape.extent[axis];
        const int64_t shift = mr_flag(unit, "inverse") ? length - length / 2 : length / 2;
        if (length > 1)
            value =
                mr_slice(unit, mr_pad(unit, value, axis, shift, 0, MR_WRAP), axis, 0, 1, length);
    }
    mr_output(unit, "out", value);
}

const mr_unit_type fftshift_unit = {
    .name = "fftshift",
    .help =
        "Moves frequency zero to the middle, as numpy.fft.fftshift and ifftshift. It is a view, "
        "and moves no data.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axes", MR_INTEGERS, "The axes to shift. All, if left out.", .optional = true},
            {"inverse", MR_FLAG, "Move the middle back to the start.", .fallback = "false"},
            {"out", MR_OUTPUT, "The shifted array."},
            {NULL},
        },
    .define = define_fftshift,
};
