/* Views that move, add, drop or reverse single axes. */
#include "units/common.h"

static void define_moveaxis(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const int rank = mr_value_shape(in).rank;
    mr_output(unit, "out",
              mr_move_axis(unit, in, mr_axis_at(unit, "source", 0, rank),
                           mr_axis_at(unit, "destination", 0, rank)));
}

const mr_unit_type moveaxis_unit = {
    .name = "moveaxis",
    .help = "Moves one axis, and keeps the order of the others. As `numpy.moveaxis`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"source", MR_INTEGER, "The axis to move."},
            {"destination", MR_INTEGER, "Its place in the result."},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_moveaxis,
};

static void define_swapaxes(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const int rank = mr_value_shape(in).rank;
    const int first = mr_axis_at(unit, "axis1", 0, rank),
              second = mr_axis_at(unit, "axis2", 0, rank);
    int axes[MR_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axis == first ? second : axis == second ? first : axis;
    mr_output(unit, "out", mr_transpose(unit, in, axes));
}

const mr_unit_type swapaxes_unit = {
    .name = "swapaxes",
    .help = "Exchanges two axes. As `numpy.swapaxes`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis1", MR_INTEGER, "One axis."},
            {"axis2", MR_INTEGER, "The other."},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_swapaxes,
};

static void define_expand_dims(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape input = mr_value_shape(in);
    mr_shape shape = {input.rank + mr_count(unit, "axis")};
    if (shape.rank > MR_MAX_RANK) {
        mr_fail(unit, "the result would have more than %d axes", MR_MAX_RANK);
        return;
    }
    const unsigned added = chosen_axes(unit, shape.rank);
    for (int axis = 0, from = 0; axis < shape.rank; axis++)
        shape.extent[axis] = added >> axis & 1 ? 1 : input.extent[from++];
    mr_output(unit, "out", mr_reshape(unit, in, shape));
}

const mr_unit_type expand_dims_unit = {
    .name = "expand_dims",
    .help = "Adds axes of extent 1. As `numpy.expand_dims`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGERS, "Their places in the result."},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_expand_dims,
};

static void define_squeeze(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape input = mr_value_shape(in);
    const unsigned axes = chosen_axes(unit, input.rank);
    mr_shape shape = MR_SCALAR;
    for (int axis = 0; axis < input.rank; axis++) {
        if (axes >> axis & 1 && input.extent[axis] == 1)
            continue;
        if (axes >> axis & 1 && mr_has(unit, "axis"))
            mr_fail_at(unit, "axis", "axis %d of %s does not have the extent 1", axis,
                       mr_shape_text(input).text);
        shape.extent[shape.rank++] = input.extent[axis];
    }
    mr_output(unit, "out", mr_reshape(unit, in, shape));
}

const mr_unit_type squeeze_unit = {
    .name = "squeeze",
    .help = "Drops axes of extent 1. As `numpy.squeeze`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGERS, "The axes to drop. All that can be, if left out.",
             .optional = true},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_squeeze,
};

static void define_flip(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(in);
    const unsigned axes = chosen_axes(unit, shape.rank);
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < shape.rank; axis++) {
        const bool turns = axes >> axis & 1 && shape.extent[axis] > 1;
        places[axis] = (mr_place){axis, turns ? shape.extent[axis] - 1 : 0, turns ? -1 : 1};
    }
    mr_output(unit, "out", mr_view(unit, in, shape, places));
}

const mr_unit_type flip_unit = {
    .name = "flip",
    .help = "Reverses the order along axes. As `numpy.flip`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGERS, "One axis or a list. All of them if left out.", .optional = true},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_flip,
};
