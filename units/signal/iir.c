/* Recursive filters: lfilter and sosfilt. */
#include "units/imaging/window.h"

enum { SECTIONS_AT_ONCE = MR_MAX_ORDER / 2, SHORT_NUMERATOR = 9 };

static mr_value *coefficients(mr_unit *unit, const char *attribute)
{
    mr_value *value = mr_input(unit, attribute);
    if (value && mr_type_is_complex(mr_value_type(value)))
        mr_fail_at(unit, attribute, "`%s` must be real", attribute);
    if (value && mr_shape_count(mr_value_shape(value)) == 0)
        mr_fail_at(unit, attribute, "`%s` is empty", attribute);
    return mr_cast(unit, value, MR_F64);
}

static int64_t count_of(const mr_value *value)
{
    return mr_shape_count(mr_value_shape(value));
}

/* `count` numbers from `first` on, and then zeros up to `length`. They stay known if they are. */
static mr_value *stretch(mr_unit *unit, mr_value *value, int64_t first, int64_t count,
                         int64_t length)
{
    const mr_array *known = mr_value_known(value);
    if (!known) {
        value =
            mr_slice(unit, mr_reshape(unit, value, MR_SHAPE(count_of(value))), 0, first, 1, count);
        return mr_pad(unit, value, 0, 0, length - count, MR_CONSTANT);
    }
    g_autofree double *numbers = g_new0(double, length);
    for (int64_t place = 0; place < count; place++)
        numbers[place] = mr_array_real(known, first + place);
    return mr_constant(unit, &(mr_array){MR_F64, MR_SHAPE(length), numbers});
}

static mr_value *one_section(mr_unit *unit, mr_value *b, mr_value *a, int64_t width)
{
    mr_value *parts[] = {stretch(unit, b, 0, count_of(b), width),
                         stretch(unit, a, 0, count_of(a), width)};
    if (!mr_value_known(parts[0]) || !mr_value_known(parts[1]))
        return mr_reshape(unit, mr_concat(unit, 0, 2, parts), MR_SHAPE(1, 2 * width));
    double numbers[2 * (MR_MAX_ORDER + 1)];
    for (int64_t place = 0; place < 2 * width; place++)
        numbers[place] = mr_array_real(mr_value_known(parts[place / width]), place % width);
    return mr_constant(unit, &(mr_array){MR_F64, MR_SHAPE(1, 2 * width), numbers});
}

/* The numerator alone, as a centred window whose later half is zeros. */
static mr_value *convolved(mr_unit *unit, mr_value *in, int axis, mr_value *b)
{
    const int64_t taps = count_of(b);
    window centred = {ones(mr_value_shape(in).rank), MR_CONSTANT};
    centred.size.extent[axis] = 2 * taps - 1;
    if (!window_allowed(unit, "b", (double)(2 * taps - 1)))
        return NULL;
    const mr_array *known = mr_value_known(b);
    if (!known) {
        mr_value *reversed = mr_slice(unit, b, 0, taps - 1, -1, taps);
        return correlate_with(unit, in, &centred,
                              mr_pad(unit, reversed, 0, 0, taps - 1, MR_CONSTANT));
    }
    g_autofree double *weights = g_new0(double, 2 * taps - 1);
    for (int64_t tap = 0; tap < taps; tap++)
        weights[tap] = mr_array_real(known, taps - 1 - tap);
    return correlate_known(unit, in, &centred, weights);
}

/* What the delays of a numerator add to its first outputs. */
static mr_value *with_delays(mr_unit *unit, mr_value *value, int axis, mr_value *delays)
{
    const int64_t length = mr_value_shape(value).extent[axis];
    const int64_t count = MIN(mr_value_shape(delays).extent[axis], length);
    mr_value *first =
        mr_cast(unit, mr_slice(unit, delays, axis, 0, 1, count), mr_value_type(value));
    mr_value *place = mr_coordinate(unit, mr_value_shape(value), axis);
    return MR_EXPR(unit, "where(b < c, a + d, a)", value, place, mr_literal_integer(unit, count),
                   gather(unit, first, axis, place));
}

/* The signal in the type of the result. */
static mr_value *signal_of(mr_unit *unit, int *axis)
{
    mr_value *in = mr_input(unit, "in"), *delays = mr_input(unit, "zi");
    *axis = mr_axis_at(unit, "axis", 0, mr_value_shape(in).rank);
    const bool is_complex = delays && mr_type_is_complex(mr_value_type(delays));
    return mr_cast(unit, in, is_complex ? mr_type_complex(mr_float_type(in)) : mr_float_type(in));
}

/* `zi` in the shape that SciPy asks for, to which it must broadcast. NULL if left out. */
static mr_value *delays_as(mr_unit *unit, mr_shape shape, int axis)
{
    mr_value *delays = mr_input(unit, "zi");
    const mr_shape given = mr_value_shape(delays);
    mr_shape both;
    if (delays && !(mr_shape_broadcast(given, shape, &both) && mr_shape_equal(both, shape) &&
                    with_rank(given, shape.rank).extent[axis] == shape.extent[axis]))
        mr_fail_at(unit, "zi", "`zi` is %s, but must be %s", mr_shape_text(given).text,
                   mr_shape_text(shape).text);
    return delays ? mr_broadcast(unit, delays, shape) : NULL;
}

static void define_lfilter(mr_unit *unit)
{
    int axis = 0;
    mr_value *in = signal_of(unit, &axis);
    mr_tolerate_f32(unit);
    mr_value *b = coefficients(unit, "b"), *a = coefficients(unit, "a");
    if (mr_value_shape(b).rank > 1 || mr_value_shape(a).rank > 1)
        mr_fail(unit, "`b` and `a` are lists of numbers");
    if (count_of(a) > MR_MAX_ORDER + 1)
        mr_fail_at(unit, "a", "`a` has at most %d numbers: use `sosfilt` for a higher order",
                   MR_MAX_ORDER + 1);
    if (mr_failed(unit))
        return;
    mr_shape shape = mr_value_shape(in);
    shape.extent[axis] = MAX(count_of(a), count_of(b)) - 1;
    mr_value *delays = delays_as(unit, shape, axis);
    if (count_of(a) > 1 && count_of(b) <= MAX(count_of(a), SHORT_NUMERATOR)) {
        mr_output(
            unit, "out",
            mr_filter(unit, in, axis, one_section(unit, b, a, shape.extent[axis] + 1), delays));
        return;
    }
    /* A long numerator goes first, with a[0] taken out of both. */
    mr_value *lead = stretch(unit, a, 0, 1, 1);
    lead = mr_checked(unit, lead, MR_EXPR(unit, "a != 0", lead),
                      "the first coefficient of a filter's denominator must not be 0");
    const mr_type real = mr_type_real(mr_value_type(in));
    mr_value *out = MR_EXPR(
        unit, "a / b", convolved(unit, in, axis, stretch(unit, b, 0, count_of(b), count_of(b))),
        mr_cast(unit, lead, real));
    if (delays && shape.extent[axis] > 0)
        out = with_delays(unit, out, axis, delays);
    if (count_of(a) > 1)
        out = mr_filter(unit, out, axis,
                        one_section(unit, stretch(unit, a, 0, 1, 1), a, count_of(a)), NULL);
    mr_output(unit, "out", out);
}

/* The delays of some sections, side by side along the signal's axis. */
static mr_value *section_delays(mr_unit *unit, mr_value *delays, int axis, int64_t first,
                                int64_t count)
{
    if (!delays)
        return NULL;
    mr_value *moved = mr_move_axis(unit, mr_slice(unit, delays, 0, first, 1, count), 0, axis);
    const mr_shape given = mr_value_shape(delays);
    mr_shape shape = {.rank = given.rank - 1};
    for (int place = 0; place < shape.rank; place++)
        shape.extent[place] = place == axis ? 2 * count : given.extent[place + 1];
    return mr_reshape(unit, moved, shape);
}

static mr_value *some_sections(mr_unit *unit, mr_value *sos, int64_t first, int64_t count)
{
    if (6 * count == count_of(sos) && mr_value_shape(sos).rank == 2)
        return sos;
    mr_value *flat = stretch(unit, sos, 6 * first, 6 * count, 6 * count);
    const mr_array *known = mr_value_known(flat);
    return known ? mr_constant(unit, &(mr_array){MR_F64, MR_SHAPE(count, 6), known->data})
                 : mr_reshape(unit, flat, MR_SHAPE(count, 6));
}

static void define_sosfilt(mr_unit *unit)
{
    int axis = 0;
    mr_value *value = signal_of(unit, &axis);
    mr_tolerate_f32(unit);
    mr_value *sos = coefficients(unit, "sos");
    const mr_shape given = mr_value_shape(sos), signal = mr_value_shape(value);
    if (sos && (given.rank < 1 || given.rank > 2 || given.extent[given.rank - 1] != 6))
        mr_fail_at(unit, "sos", "`sos` has six numbers for each section, but its shape is %s",
                   mr_shape_text(given).text);
    if (mr_has(unit, "zi") && signal.rank == MR_MAX_RANK)
        mr_fail_at(unit, "zi", "`zi` would have more than %d axes", MR_MAX_RANK);
    if (mr_failed(unit))
        return;
    const int64_t sections = count_of(sos) / 6;
    mr_shape shape = with_rank(signal, MIN(signal.rank + 1, MR_MAX_RANK));
    shape.extent[0] = sections;
    shape.extent[MIN(axis + 1, MR_MAX_RANK - 1)] = 2;
    mr_value *delays = mr_has(unit, "zi") ? delays_as(unit, shape, axis + 1) : NULL;
    const mr_type type = mr_value_type(value);
    /* Between sections a signal may lie far outside f32's range, or be swamped by its rounding. */
    if (sections > SECTIONS_AT_ONCE)
        value = mr_cast(unit, value, mr_type_is_complex(type) ? MR_C128 : MR_F64);
    for (int64_t first = 0; first < sections && !mr_failed(unit); first += SECTIONS_AT_ONCE) {
        const int64_t count = MIN(sections - first, SECTIONS_AT_ONCE);
        value = mr_filter(unit, value, axis, some_sections(unit, sos, first, count),
                          section_delays(unit, delays, axis, first, count));
    }
    mr_output(unit, "out", mr_cast(unit, value, type));
}

const mr_unit_type lfilter_unit = {
    .name = "lfilter",
    .help = "A recursive or a finite filter along an axis. As scipy.signal.lfilter.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The signal."},
            {"b", MR_INPUT, "The numerator's real coefficients."},
            {"a", MR_INPUT, "The denominator's: up to 33.", .fallback = "1"},
            {"axis", MR_INTEGER, "The axis of time.", .fallback = "-1"},
            {"zi", MR_INPUT,
             "The filter's state at the start. It has the signal's shape, but max(len(a), len(b)) "
             "- 1 along the axis. If left out, zeros.",
             .optional = true},
            {"out", MR_OUTPUT, "The signal's shape, and its float or complex type."},
            {0},
        },
    .define = define_lfilter,
};

const mr_unit_type sosfilt_unit = {
    .name = "sosfilt",
    .help = "A cascade of second-order filters along an axis. As scipy.signal.sosfilt.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The signal."},
            {"sos", MR_INPUT, "A row for each section: `b0, b1, b2, a0, a1, a2`."},
            {"axis", MR_INTEGER, "The axis of time.", .fallback = "-1"},
            {"zi", MR_INPUT,
             "The delays at the start: for each section the signal's shape, with 2 along the "
             "axis. If left out, zeros.",
             .optional = true},
            {"out", MR_OUTPUT, "The signal's shape, and its float or complex type."},
            {0},
        },
    .define = define_sosfilt,
};
