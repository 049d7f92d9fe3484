/* The take unit: picks elements along an axis by an array of indices. */
#include <millrace/unit.h>

/* Indices from the front, which fail the run if they are outside the axis. */
static mr_value *checked_indices(mr_unit *unit, mr_value *indices, mr_value *in, int axis)
{
    const mr_shape shape = mr_value_shape(in);
    mr_value *extent =
        axis ? mr_varying(unit, mr_literal_integer(unit, shape.extent[axis])) : mr_length(unit, in);
    indices = mr_cast(unit, indices, MR_I64);
    return mr_checked(unit, MR_EXPR(unit, "where(a < 0, a + b, a)", indices, extent),
                      MR_EXPR(unit, "a >= -b and a < b", indices, extent),
                      mr_format(unit, "an index is out of range for axis %d of %s", axis,
                                mr_shape_text(shape).text));
}

static void define_take(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *indices = mr_input(unit, "indices");
    const mr_shape input = mr_value_shape(in), picks = mr_value_shape(indices);
    const mr_type type = mr_value_type(indices);
    const int axis = mr_axis_at(unit, "axis", 0, input.rank);
    const bool has_picks = mr_shape_count(picks) > 0;
    if (has_picks && (!mr_type_is_integer(type) || type == MR_BOOL))
        mr_fail_at(unit, "indices", "the indices are %s, but must be integers: cast with i64()",
                   mr_type_name(type));
    else if (input.rank - 1 + picks.rank > MR_MAX_RANK)
        mr_fail(unit, "the result would have more than %d axes", MR_MAX_RANK);
    else if (has_picks && input.extent[axis] == 0)
        mr_fail(unit, "axis %d of %s has nothing to take", axis, mr_shape_text(input).text);
    if (mr_failed(unit))
        return;

    /* The indices' axes stand in for the one that they pick from. */
    mr_shape shape = {input.rank - 1 + picks.rank}, spread = shape;
    mr_place places[MR_MAX_RANK];
    for (int from = 0; from < input.rank; from++) {
        if (from == axis)
            continue;
        const int to = from < axis ? from : from - 1 + picks.rank;
        places[from] = (mr_place){.axis = to, .step = 1};
        shape.extent[to] = input.extent[from];
        spread.extent[to] = 1;
    }
    for (int i = 0; i < picks.rank; i++)
        shape.extent[axis + i] = spread.extent[axis + i] = picks.extent[i];
    places[axis] =
        (mr_place){.index = mr_reshape(unit, checked_indices(unit, indices, in, axis), spread)};
    mr_output(unit, "out", mr_view(unit, in, shape, places));
}

const mr_unit_type take_unit = {
    .name = "take",
    .help = "Picks elements along an axis. As `numpy.take`; an index out of range fails the run.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"indices", MR_INPUT, "Integers of any shape. Negative ones count from the end."},
            {"axis", MR_INTEGER, "The axis to pick from.", .fallback = "0"},
            {"out", MR_OUTPUT, "The input, with the indices' axes in place of `axis`."},
            {NULL},
        },
    .define = define_take,
};
