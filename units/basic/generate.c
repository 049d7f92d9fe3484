/* Arrays made from a few settings: full, linspace and random. */
#include "flat_index.h"
#include "units/common.h"

#include "kernels/random.h"
#include "kernels/stepping.h"

#include <math.h>

static mr_shape array_shape(mr_unit *unit)
{
    const mr_shape shape = mr_shape_of(unit, "shape");
    if (mr_shape_count(shape) >= 0)
        return shape;
    mr_fail_at(unit, "shape", "the shape %s is too large: an array holds at most 2^48 elements",
               mr_shape_text(shape).text);
    return MR_SCALAR;
}

static void define_full(mr_unit *unit)
{
    mr_value *value = mr_cast(unit, mr_input(unit, "value"), mr_dtype(unit, "dtype"));
    mr_output(unit, "out", mr_broadcast(unit, value, array_shape(unit)));
}

const mr_unit_type full_unit = {
    .name = "full",
    .help = "An array filled with one value.",
    .attributes =
        (const mr_attribute[]){
            {"shape", MR_INTEGERS, "The extent of each axis.", .range = "0.."},
            {"value", MR_INPUT, "A number, or an array that broadcasts. It is cast to `dtype`."},
            {"dtype", MR_DTYPE, "The element type.", .fallback = "f32"},
            {"out", MR_OUTPUT, "The array."},
            {NULL},
        },
    .define = define_full,
};

static mr_value *bits_of(mr_unit *unit, double number)
{
    return mr_constant(unit, &(mr_array){MR_U64, MR_SCALAR, &number});
}

static void define_linspace(mr_unit *unit)
{
    const double start = mr_real(unit, "start"), stop = mr_real(unit, "stop");
    const int64_t count = mr_integer(unit, "count");
    const bool reaches_stop = mr_flag(unit, "endpoint") && count > 1;
    const double step = (stop - start) / fmax((double)(count - reaches_stop), 1);
    const mr_type type = mr_dtype(unit, "dtype");

    /* An i64 cannot hold the upper half of a u64. */
    const bool is_whole = mr_type_is_integer(type) && type != MR_BOOL;
    const bool fits = is_whole && fmax(start, stop) < 0x1p63;
    const char *body =
        mr_format(unit, "return stepped_%s(a == b ? stepped_from_bits(c) : stepped_at(a, d, e));",
                  fits ? "floor" : "f64");
    if (fits || !is_whole)
        mr_tolerate_f32(unit);
    mr_value *value = mr_formula(
        unit, fits ? MR_I64 : MR_F64, body, stepping_source,
        MR_VALUES(mr_coordinate(unit, MR_SHAPE(count), 0),
                  mr_varying(unit, mr_literal_integer(unit, reaches_stop ? count - 1 : -1)),
                  mr_varying(unit, bits_of(unit, stop)), mr_varying(unit, bits_of(unit, step)),
                  bits_of(unit, start)));
    if (is_whole && !fits)
        value = MR_EXPR(unit, "floor(a)", value);
    value = mr_cast(unit, value, type);
    const bool counts = fmax(fabs(start), fabs(stop)) <= fmax(0x1p24, (double)count);
    mr_output(unit, "out", counts ? mr_as_count(unit, value) : value);
}

const mr_unit_type linspace_unit = {
    .name = "linspace",
    .help = "Evenly spaced numbers. As `numpy.linspace`, so integer types round down.",
    .attributes =
        (const mr_attribute[]){
            {"start", MR_REAL, "The first number."},
            {"stop", MR_REAL, "The last number, or the one after it without `endpoint`."},
            {"count", MR_INTEGER, "How many numbers.", .range = "0..281474976710656"},
            {"endpoint", MR_FLAG, "Whether `stop` is included.", .fallback = "true"},
            {"dtype", MR_DTYPE, "The element type.", .fallback = "f32"},
            {"out", MR_OUTPUT, "The numbers, along one axis."},
            {NULL},
        },
    .define = define_linspace,
};

static void define_random(mr_unit *unit)
{
    const mr_shape shape = array_shape(unit);
    const mr_type type = mr_choice(unit, "dtype") ? MR_F64 : MR_F32;
    mr_value *seed = mr_input(unit, "seed");
    if (!mr_type_is_integer(mr_value_type(seed)) || mr_shape_count(mr_value_shape(seed)) != 1) {
        mr_fail_at(unit, "seed", "the seed must be one integer, but it is %s %s",
                   mr_type_name(mr_value_type(seed)), mr_shape_text(mr_value_shape(seed)).text);
        return;
    }
    const char *body = mr_format(unit, "return random_%s_%s(random_philox((u64)a, 0, (u64)b));",
                                 mr_text(unit, "distribution"), mr_type_name(type));
    mr_value *value =
        mr_formula(unit, type, body, random_source,
                   MR_VALUES(flat_index(unit, shape, ~0U), mr_reshape(unit, seed, MR_SCALAR)));
    mr_output(unit, "out", value);
}

const mr_unit_type random_unit = {
    .name = "random",
    .help = "Random numbers. Units with the same seed draw the same numbers, so give each its own. "
            "Every device draws the same too, apart from the last bits of normal numbers. The "
            "generator is Philox4x32-10, of the seed and the place in C order.",
    .attributes =
        (const mr_attribute[]){
            {"shape", MR_INTEGERS, "The extent of each axis.", .range = "0.."},
            {"distribution", MR_CHOICE, "Uniform in [0, 1), or normal with mean 0 and variance 1.",
             .fallback = "uniform", .choices = "uniform normal"},
            {"seed", MR_INPUT, "An integer, such as a loop's counter.", .fallback = "0"},
            {"dtype", MR_CHOICE, "The element type.", .fallback = "f32", .choices = "f32 f64"},
            {"out", MR_OUTPUT, "The numbers."},
            {NULL},
        },
    .define = define_random,
};
