/* The print unit. */
#include <millrace/unit.h>

static void run(mr_unit *unit, const mr_call *call)
{
    mr_publish(unit, &call->inputs[0]);
}

static void define(mr_unit *unit)
{
    static const mr_host_functions functions = {.size = sizeof functions, .run = run};
    mr_task_input(mr_host_task(unit, &functions, NULL), mr_input(unit, "in"));
}

const mr_unit_type print_unit = {
    .name = "print",
    .help = "Shows a value as `name = value` on standard output. The report has it too, under "
            "`results`. For large arrays, use `write`.",
    .attributes = (const mr_attribute[]){{"in", MR_INPUT, "The value to show."}, {0}},
    .define = define,
};
