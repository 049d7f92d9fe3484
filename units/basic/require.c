/* The require unit: refuses data or settings that break a rule. */
#include <millrace/unit.h>

static void define_require(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    mr_value *condition = mr_cast(unit, mr_input(unit, "condition"), MR_BOOL);
    const mr_array *known = mr_value_known(condition);
    const int64_t count = known ? mr_shape_count(known->shape) : 0;
    for (int64_t index = 0; index < count && !mr_failed(unit); index++)
        if (mr_array_real(known, index) == 0)
            mr_fail(unit, "%s", mr_text(unit, "message"));
    mr_output(unit, "out", known ? in : mr_checked(unit, in, condition, mr_text(unit, "message")));
}

const mr_unit_type require_unit = {
    .name = "require",
    .help = "Hands its input on, or fails with a message. A condition on shapes or parameters is "
            "tested when the workflow loads. One on data is tested while running, for each element "
            "that is used.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"condition", MR_INPUT, "What must hold."},
            {"message", MR_TEXT, "What to say if it does not."},
            {"out", MR_OUTPUT, "The input."},
            {NULL},
        },
    .define = define_require,
};
