/* The stop_gradient unit. */
#include <millrace/unit.h>

static void define(mr_unit *unit)
{
    mr_output(unit, "out", mr_derive(unit, mr_input(unit, "in"), NULL, NULL, 0, NULL));
}

const mr_unit_type stop_gradient_unit = {
    .name = "stop_gradient",
    .help = "Gives its input unchanged, but `grad` treats the result as a constant.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Any value."},
            {"out", MR_OUTPUT, "The same."},
            {NULL},
        },
    .define = define,
};
