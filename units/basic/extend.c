/* Views that are larger than an input: concat, stack and pad. */
#include <millrace/unit.h>

/* The inputs, with single precision widened if any has double. NULL if there are none. */
static mr_value **inputs_to_join(mr_unit *unit, int count)
{
    if (count == 0) {
        mr_fail_at(unit, "in", "the list of inputs is empty");
        return NULL;
    }
    mr_value **values = mr_allocate(unit, (size_t)count * sizeof *values, NULL);
    bool is_double = false;
    for (int place = 0; place < count; place++) {
        values[place] = mr_input_at(unit, "in", place);
        is_double |= mr_type_real(mr_value_type(values[place])) == MR_F64;
    }
    for (int place = 0; is_double && place < count; place++) {
        const mr_type type = mr_value_type(values[place]);
        if (type == MR_F32 || type == MR_C64)
            values[place] = mr_cast(unit, values[place], type == MR_F32 ? MR_F64 : MR_C128);
    }
    return values;
}

static void define_concat(mr_unit *unit)
{
    const int count = mr_count(unit, "in");
    mr_value **values = inputs_to_join(unit, count);
    if (!values)
        return;
    const int axis = mr_axis_at(unit, "axis", 0, mr_value_shape(values[0]).rank);
    mr_output(unit, "out", mr_concat(unit, axis, count, values));
}

const mr_unit_type concat_unit = {
    .name = "concat",
    .help = "Joins arrays along an axis. As `numpy.concatenate`, for arrays of one type, or of "
            "single and double precision.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUTS, "The arrays, whose other extents must agree."},
            {"axis", MR_INTEGER, "The axis to join along.", .fallback = "0"},
            {"out", MR_OUTPUT, "The joined array."},
            {NULL},
        },
    .define = define_concat,
};

static void define_stack(mr_unit *unit)
{
    const int count = mr_count(unit, "in");
    mr_value **values = inputs_to_join(unit, count);
    if (!values)
        return;
    const int rank = mr_value_shape(values[0]).rank + 1, axis = mr_axis_at(unit, "axis", 0, rank);
    const char *adding = mr_format(unit, "a[%.*sNone]", 2 * axis, ":,:,:,:,:,:,:,:,");
    for (int place = count - 1; place >= 0; place--) {
        if (!mr_shape_equal(mr_value_shape(values[place]), mr_value_shape(values[0])))
            mr_fail_at(unit, "in", "the inputs must have one shape, not %s and %s",
                       mr_shape_text(mr_value_shape(values[0])).text,
                       mr_shape_text(mr_value_shape(values[place])).text);
        values[place] = MR_EXPR(unit, adding, values[place]);
    }
    mr_output(unit, "out", mr_concat(unit, axis, count, values));
}

const mr_unit_type stack_unit = {
    .name = "stack",
    .help = "Joins arrays along a new axis. As `numpy.stack`, for the types that `concat` takes.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUTS, "The arrays, of one shape."},
            {"axis", MR_INTEGER, "The new axis's place in the result.", .fallback = "0"},
            {"out", MR_OUTPUT, "The joined array."},
            {NULL},
        },
    .define = define_stack,
};

static void define_pad(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(value);
    const mr_edge edge = (mr_edge)mr_choice(unit, "mode");
    const int count = mr_count(unit, "width");
    if (count != 1 && (count % 2 || count / 2 > shape.rank)) {
        mr_fail_at(unit, "width",
                   "'width' needs one number, or [before, after] for each of at most %d axes",
                   shape.rank);
        return;
    }
    const int first = count == 1 ? 0 : shape.rank - count / 2;
    for (int axis = first; axis < shape.rank; axis++) {
        const int64_t before = mr_integer_at(unit, "width", 2 * (axis - first) % count);
        const int64_t after = mr_integer_at(unit, "width", (2 * (axis - first) + 1) % count);
        value = mr_pad(unit, value, axis, before, after, edge);
    }
    mr_output(unit, "out", value);
}

const mr_unit_type pad_unit = {
    .name = "pad",
    .help = "Extends an array beyond its edges.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"width", MR_INTEGERS,
             "`[before, after]` for each trailing axis, or one number for both ends of every axis.",
             .range = "0..281474976710656"},
            {"mode", MR_CHOICE, "What lies outside, as in `scipy.ndimage`. The constant is zero.",
             .fallback = "constant", .choices = MR_EDGE_CHOICES},
            {"out", MR_OUTPUT, "The padded array."},
            {NULL},
        },
    .define = define_pad,
};
