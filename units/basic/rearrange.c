/* Views that show every element once: transpose and reshape. */
#include <millrace/unit.h>

#include <millrace/live.h>

static void define_transpose(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(in);
    const bool given = mr_has(unit, "axes");
    if (given && mr_count(unit, "axes") != shape.rank) {
        mr_fail_at(unit, "axes", "'axes' names %d axes, but the input %s has %d",
                   mr_count(unit, "axes"), mr_shape_text(shape).text, shape.rank);
        return;
    }
    int axes[MR_MAX_RANK] = {0};
    unsigned seen = 0;
    for (int place = 0; place < shape.rank; place++) {
        axes[place] = given ? mr_axis_at(unit, "axes", place, shape.rank) : shape.rank - 1 - place;
        if (seen >> axes[place] & 1)
            mr_fail_at(unit, "axes", "axis %d is named twice", axes[place]);
        seen |= 1U << axes[place];
    }
    mr_output(unit, "out", mr_transpose(unit, in, axes));
}

const mr_unit_type transpose_unit = {
    .name = "transpose",
    .help = "Reorders an array's axes. As `numpy.transpose`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axes", MR_INTEGERS, "The input's axes in their new order. Reversed if left out.",
             .optional = true, .choices = "reversed"},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_transpose,
};

/* A stream may stop anywhere, and its groups of `count` elements are out by then. So one
 * that is not full is left out with a warning, where a file is refused. */
static mr_value *in_whole_rows(mr_unit *unit, mr_value *in, int64_t count)
{
    const int axis = mr_live_axis(unit, in);
    mr_shape shape = mr_value_shape(in);
    if (axis < 0 || count <= 0)
        return in;
    const int64_t extent = shape.extent[axis];
    shape.extent[axis] = 1;
    int64_t divisor = count;
    for (int64_t rest = mr_shape_count(shape); rest;) {
        const int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    const long long group = count / divisor, left = extent % group;
    if (left)
        mr_live_warn(
            unit,
            mr_format(unit,
                      "the stream ended after %lld of the %lld rows of a group, which is left out",
                      left, group));
    return mr_slice(unit, in, axis, 0, 1, extent - left);
}

static void define_reshape(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape asked = mr_shape_of(unit, "shape");
    mr_shape shape = asked;
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.extent[axis] != -1)
            continue;
        if (open >= 0)
            mr_fail_at(unit, "shape", "only one extent may be -1");
        open = axis;
        shape.extent[axis] = 1;
    }
    const int64_t others = mr_shape_count(shape);
    in = open >= 0 ? in_whole_rows(unit, in, others) : in;
    const int64_t count = mr_shape_count(mr_value_shape(in));
    if (open >= 0)
        shape.extent[open] = others > 0 ? count / others : -1;
    if (mr_shape_count(shape) != count)
        mr_fail_at(unit, "shape", "the input %s has %lld elements, which do not fit the shape %s",
                   mr_shape_text(mr_value_shape(in)).text, (long long)count,
                   mr_shape_text(asked).text);
    mr_output(unit, "out", mr_reshape(unit, in, shape));
}

const mr_unit_type reshape_unit = {
    .name = "reshape",
    .help = "Gives an array another shape. As `numpy.reshape`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"shape", MR_INTEGERS, "The new extents. One may be -1, for what is left.",
             .range = "-1.."},
            {"out", MR_OUTPUT, "The same elements, in the same C order."},
            {NULL},
        },
    .define = define_reshape,
};
