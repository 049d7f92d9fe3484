/* The roll unit: moves elements round along axes. */
#include "units/common.h"

/* A known shift is a padding by the shorter way round, which the planner knows as a neighbour. */
static mr_value *rolled(mr_unit *unit, mr_value *value, int axis, mr_value *shift)
{
    const mr_shape shape = mr_value_shape(value);
    const int64_t extent = shape.extent[axis];
    if (extent < 2)
        return value;
    mr_value *length = mr_literal_integer(unit, extent);
    shift = MR_EXPR(unit, "a % b", shift, length);
    if (!mr_value_known(shift))
        return gather(unit, value, axis,
                      MR_EXPR(unit, "where(a < b, a - b + c, a - b)",
                              mr_coordinate(unit, shape, axis), shift, length));
    const int64_t ahead = (int64_t)mr_array_real(mr_value_known(shift), 0);
    const int64_t before = 2 * ahead <= extent ? ahead : 0,
                  after = before == ahead ? 0 : extent - ahead;
    return mr_slice(unit, mr_pad(unit, value, axis, before, after, MR_WRAP), axis, after, 1,
                    extent);
}

static void define_roll(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in"), *shifts = mr_input(unit, "shift");
    const mr_shape shape = mr_value_shape(value), given = mr_value_shape(shifts);
    const int axes = mr_has(unit, "axis") ? mr_count(unit, "axis") : 1;
    mr_shape pairs;
    if (!mr_type_is_integer(mr_value_type(shifts)) || given.rank > 1 ||
        !mr_shape_broadcast(given, MR_SHAPE(axes), &pairs)) {
        mr_fail_at(unit, "shift", "`shift` must be one integer, or one for each axis, not %s %s",
                   mr_type_name(mr_value_type(shifts)), mr_shape_text(given).text);
        return;
    }
    if (!mr_has(unit, "axis"))
        value = mr_reshape(unit, value, MR_SHAPE(mr_shape_count(shape)));
    for (int place = 0; place < pairs.extent[0] && !mr_failed(unit); place++) {
        mr_value *shift =
            given.rank ? MR_EXPR(unit, "a[b % len(a)]", shifts, mr_literal_integer(unit, place))
                       : shifts;
        value = rolled(
            unit, value,
            mr_has(unit, "axis") ? mr_axis_at(unit, "axis", place % axes, shape.rank) : 0, shift);
    }
    mr_output(unit, "out", mr_reshape(unit, value, shape));
}

const mr_unit_type roll_unit = {
    .name = "roll",
    .help = "Moves elements towards higher indices, and those at the end round to the start. As "
            "`numpy.roll`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"shift", MR_INPUT, "By how many places: one integer, or one for each axis."},
            {"axis", MR_INTEGERS, "One axis or a list. If left out, all elements move in C order.",
             .optional = true},
            {"out", MR_OUTPUT, "The same elements."},
            {NULL},
        },
    .define = define_roll,
};
