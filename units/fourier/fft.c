/* The units `fft` and `fftshift`. */
#include "units/fourier/fourier.h"

static void define_fft(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const int rank = mr_value_shape(value).rank;
    value = mr_cast(unit, value, mr_type_complex(mr_float_type(value)));
    for (int place = mr_count(unit, "axes") - 1; place >= 0; place--) {
        const int axis = mr_axis_at(unit, "axes", place, rank);
        value = fourier_transform(unit, value, axis, mr_flag(unit, "inverse"));
    }
    mr_output(unit, "out", value);
}

const mr_unit_type fft_unit = {
    .name = "fft",
    .help = "The discrete Fourier transform, as numpy.fft.fftn and ifftn. Any length works. Those "
            "with no prime factor above 13 are fastest, and only they may be longer than 3e9.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The real or complex array."},
            {"axes", MR_INTEGERS, "The axes to transform.", .fallback = "[-1]"},
            {"inverse", MR_FLAG, "Transform back, and divide by the length.", .fallback = "false"},
            {"out", MR_OUTPUT,
             "The transform: c128 if the input's float type is f64 or c128, and else c64."},
            {NULL},
        },
    .define = define_fft,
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
