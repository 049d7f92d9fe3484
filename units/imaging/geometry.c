/* Moving images between their pixels: shift, zoom and rotate. */
#include "units/imaging/resample.h"

#include <math.h>

/* The shape of the result, or a failure if the offsets do not suit the input. */
static mr_shape shifted_shape(mr_unit *unit, mr_shape in, mr_shape offsets, int moved)
{
    mr_shape frames = in, lead = offsets, shape = in;
    frames.rank -= moved;
    lead.rank = MAX(lead.rank - 1, 0);
    if (frames.rank < 0 || !mr_shape_broadcast(frames, lead, &shape) ||
        shape.rank + moved > MR_MAX_RANK) {
        mr_fail_at(unit, "shift",
                   "a shift of shape %s does not suit an input of shape %s: its last axis has an "
                   "offset for each trailing axis, and its other axes broadcast against the rest",
                   mr_shape_text(offsets).text, mr_shape_text(in).text);
        return in;
    }
    for (int axis = frames.rank; axis < in.rank; axis++)
        shape.extent[shape.rank++] = in.extent[axis];
    return shape;
}

static void define_shift(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in"), *offsets = mr_input(unit, "shift");
    const mr_shape in = mr_value_shape(value);
    mr_tolerate_f32(unit);
    if (offsets && mr_type_is_complex(mr_value_type(offsets)))
        mr_fail_at(unit, "shift", "offsets are real numbers, not complex ones");
    if (mr_value_shape(offsets).rank == 0)
        offsets = mr_broadcast(unit, mr_cast(unit, offsets, MR_F64), MR_SHAPE(in.rank));
    if (mr_failed(unit))
        return;
    mr_shape lead = mr_value_shape(offsets);
    const int moved = (int)MIN(lead.extent[lead.rank - 1], MR_MAX_RANK + 1);
    const mr_shape shape = shifted_shape(unit, in, lead, moved);
    lead.rank--;
    if (mr_failed(unit))
        return;
    mr_shape each = with_rank(lead, shape.rank - moved);
    while (each.rank < shape.rank)
        each.extent[each.rank++] = 1;
    offsets = mr_cast(unit, offsets, MR_F64);
    value = mr_reshape(unit, value, with_rank(in, shape.rank));
    for (int axis = shape.rank - moved; axis < shape.rank && value; axis++) {
        mr_value *offset = mr_slice(unit, offsets, lead.rank, axis - (shape.rank - moved), 1, 1);
        offset = mr_reshape(unit, offset, each);
        mr_value *position = MR_EXPR(unit, "a - b", mr_coordinate(unit, shape, axis), offset);
        value = resample(unit, value, shape, 1, &axis, &position);
    }
    value = moved ? value : resample(unit, value, shape, 0, NULL, NULL);
    mr_output(unit, "out", with_axes_of(unit, value, mr_input(unit, "in")));
}

const mr_unit_type shift_unit = {
    .name = "shift",
    .help = "Moves an array by any distance, towards higher indices. As scipy.ndimage.shift, but "
            "each frame of a stack can have offsets of its own.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to move."},
            {"shift", MR_INPUT,
             "One number for every axis, or [..., k]: an offset for each of the k trailing axes. "
             "The other axes broadcast against the input's leading ones."},
            RESAMPLE_ATTRIBUTES,
            {0},
        },
    .define = define_shift,
};

static void define_zoom(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    mr_shape shape = mr_value_shape(value);
    double factors[MR_MAX_RANK];
    if (!value || !per_axis(unit, "zoom", shape.rank, 1, factors))
        return;
    mr_tolerate_f32(unit);
    value = resample(unit, value, shape, 0, NULL, NULL);
    for (int axis = 0; axis < shape.rank; axis++) {
        const double from = (double)shape.extent[axis], to = nearbyint(from * factors[axis]);
        if (!(to <= (double)MR_MAX_ELEMENTS)) {
            mr_fail_at(unit, "zoom", "the result would be too large");
            return;
        }
        if (to == from)
            continue;
        shape.extent[axis] = (int64_t)to;
        /* Rounding must not take the last position past the last element. */
        mr_value *position =
            MR_EXPR(unit, "min(a * b, c)", mr_coordinate(unit, shape, axis),
                    exact(unit, to > 1 ? (from - 1) / (to - 1) : 1), exact(unit, from - 1));
        mr_axis meaning = mr_value_axis(unit, value, axis);
        meaning.spacing *= to > 1 ? (from - 1) / (to - 1) : 0;
        value = with_axes_of(unit, resample(unit, value, shape, 1, &axis, &position), value);
        mr_name_axis(unit, value, axis, meaning);
    }
    mr_output(unit, "out", value);
}

const mr_unit_type zoom_unit = {
    .name = "zoom",
    .help = "Enlarges or shrinks an array. As scipy.ndimage.zoom: each extent is multiplied and "
            "rounded, and the first and last elements stay at the ends. Nothing is smoothed, so to "
            "shrink much, use bin or gaussian first.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to resize."},
            {"zoom", MR_REALS, "A factor for each trailing axis, or one for every axis.",
             .range = "0.."},
            RESAMPLE_ATTRIBUTES,
            {0},
        },
    .define = define_zoom,
};

/* Exact at multiples of 90 degrees, so that a quarter turn loses no edge. */
static double sine_of_degrees(double degrees)
{
    const double within = remainder(degrees, 360);
    return sin((fabs(within) > 90 ? copysign(180, within) - within : within) * (G_PI / 180));
}

static bool read_plane(mr_unit *unit, int rank, int axes[2])
{
    if (mr_count(unit, "axes") != 2 || rank < 2) {
        mr_fail_at(unit, "axes", "a rotation needs two axes, and an input that has at least two");
        return false;
    }
    const int first = mr_axis_at(unit, "axes", 0, rank), second = mr_axis_at(unit, "axes", 1, rank);
    if (first == second)
        mr_fail_at(unit, "axes", "axis %d is named twice", first);
    axes[0] = MIN(first, second);
    axes[1] = MAX(first, second);
    return !mr_failed(unit);
}

static void define_rotate(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    mr_shape shape = mr_value_shape(in);
    const double angle = mr_real(unit, "angle");
    int axes[2];
    if (!isfinite(angle))
        mr_fail_at(unit, "angle", "the angle must be finite");
    if (!in || !read_plane(unit, shape.rank, axes))
        return;
    const double c = sine_of_degrees(90 - remainder(angle, 360)), s = sine_of_degrees(angle);
    const double turn[2][2] = {{c, s}, {-s, c}};
    const double from[2] = {(double)shape.extent[axes[0]], (double)shape.extent[axes[1]]};
    double middle[2];
    for (int i = 0; i < 2; i++) {
        if (mr_flag(unit, "reshape"))
            shape.extent[axes[i]] =
                (int64_t)(fabs(turn[i][0]) * from[0] + fabs(turn[i][1]) * from[1] + 0.5);
        middle[i] = (double)(shape.extent[axes[i]] - 1) / 2;
    }
    mr_tolerate_f32(unit);
    mr_value *positions[2];
    for (int i = 0; i < 2; i++) {
        const double offset = (from[i] - 1) / 2 - (turn[i][0] * middle[0] + turn[i][1] * middle[1]);
        positions[i] = MR_EXPR(unit, "a + b * c + d * e", exact(unit, offset),
                               mr_coordinate(unit, shape, axes[0]), exact(unit, turn[i][0]),
                               mr_coordinate(unit, shape, axes[1]), exact(unit, turn[i][1]));
    }
    mr_output(unit, "out", resample(unit, in, shape, 2, axes, positions));
}

const mr_unit_type rotate_unit = {
    .name = "rotate",
    .help = "Turns an array about its middle. As scipy.ndimage.rotate.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to turn."},
            {"angle", MR_REAL, "In degrees, anticlockwise in a picture."},
            {"axes", MR_INTEGERS,
             "The two axes of the plane. For a stack of frames, give [-2, -1].",
             .fallback = "[1, 0]"},
            {"reshape", MR_FLAG, "Whether the result grows to hold all of the input.",
             .fallback = "true"},
            RESAMPLE_ATTRIBUTES,
            {0},
        },
    .define = define_rotate,
};
