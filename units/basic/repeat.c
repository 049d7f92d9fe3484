/* Views that show elements several times: broadcast_to, repeat and tile. */
#include "units/common.h"

static void define_broadcast_to(mr_unit *unit)
{
    mr_output(unit, "out", mr_broadcast(unit, mr_input(unit, "in"), mr_shape_of(unit, "shape")));
}

const mr_unit_type broadcast_to_unit = {
    .name = "broadcast_to",
    .help = "Repeats an array along new leading axes, and along those of extent 1. As "
            "`numpy.broadcast_to`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"shape", MR_INTEGERS, "The result's shape.", .range = "0.."},
            {"out", MR_OUTPUT, "The larger array."},
            {NULL},
        },
    .define = define_broadcast_to,
};

/* The copies get an axis of their own, before or after `axis`, and then the two are joined. */
static mr_value *repeated(mr_unit *unit, mr_value *value, int axis, int64_t times, bool is_tiled)
{
    mr_shape shape = mr_value_shape(value);
    if (times == 1)
        return value;
    if (shape.rank == MR_MAX_RANK) {
        mr_fail(unit, "the input may have at most %d axes", MR_MAX_RANK - 1);
        return NULL;
    }
    const int own = axis + !is_tiled;
    mr_shape copies = {shape.rank + 1};
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int from = 0; from < shape.rank; from++) {
        places[from] = (mr_place){.axis = from + (from >= own), .step = 1};
        copies.extent[places[from].axis] = shape.extent[from];
    }
    copies.extent[own] = times;
    if (mr_shape_count(copies) < 0 ||
        __builtin_mul_overflow(shape.extent[axis], times, &shape.extent[axis]))
        mr_fail(unit, "the result is too large: an array holds at most 2^48 elements");
    mr_value *joined = mr_reshape(unit, mr_view(unit, value, copies, places), shape);
    mr_axis meaning = mr_value_axis(unit, value, axis);
    meaning.spacing /= is_tiled ? 1 : (double)MAX(times, 1);
    mr_name_axis(unit, joined, axis, meaning);
    return joined;
}

static void define_repeat(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(value);
    const int axis = mr_has(unit, "axis") ? mr_axis_at(unit, "axis", 0, shape.rank) : 0;
    if (!mr_has(unit, "axis"))
        value = mr_reshape(unit, value, MR_SHAPE(mr_shape_count(shape)));
    mr_output(unit, "out", repeated(unit, value, axis, mr_integer(unit, "repeats"), false));
}

const mr_unit_type repeat_unit = {
    .name = "repeat",
    .help = "Repeats each element along an axis. As `numpy.repeat`, with one count for all.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"repeats", MR_INTEGER, "How often each element comes.", .range = "0.."},
            {"axis", MR_INTEGER, "The axis. If left out, the array is flattened first.",
             .optional = true},
            {"out", MR_OUTPUT, "The longer array."},
            {NULL},
        },
    .define = define_repeat,
};

static void define_tile(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const mr_shape given = mr_shape_of(unit, "reps");
    const int rank = MAX(given.rank, mr_value_shape(value).rank);
    value = mr_reshape(unit, value, with_rank(mr_value_shape(value), rank));
    for (int axis = 0; axis < rank && value; axis++)
        value = repeated(unit, value, axis, with_rank(given, rank).extent[axis], true);
    mr_output(unit, "out", value);
}

const mr_unit_type tile_unit = {
    .name = "tile",
    .help = "Lays copies of an array side by side. As `numpy.tile`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"reps", MR_INTEGERS, "The number of copies along each trailing axis.", .range = "0.."},
            {"out", MR_OUTPUT, "The larger array."},
            {NULL},
        },
    .define = define_tile,
};
