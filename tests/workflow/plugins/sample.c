/* A plugin for the tests, built in several ways. It leaves a file to show that it was loaded. */
#include <millrace/unit.h>
#include <stdio.h>

__attribute__((constructor)) static void leave_mark(void)
{
    FILE *mark = fopen("loaded", "we");
    if (mark)
        fclose(mark);
}

#ifndef WITHOUT_ENTRY
static void define(mr_unit *unit)
{
    mr_value *total = mr_literal(unit, mr_real(unit, "offset"));
    for (int place = 0; place < mr_count(unit, "terms"); place++)
        total = MR_EXPR(unit, mr_name_at(unit, "terms", place)[0] == 'm' ? "a - b" : "a + b", total,
                        mr_input_at(unit, "terms", place));
    if (!mr_flag(unit, "forget"))
        mr_output(unit, "out", total);
}

static const mr_unit_type tally = {
    .name = "tally",
    .help = "Adds its terms, but subtracts those whose names start with m.",
    .attributes =
        (const mr_attribute[]){
            {"terms", MR_NAMED_INPUTS, "The terms."},
            {"offset", MR_REAL, "Where the sum starts.", "0.5", .range = "0..1"},
            {"forget", MR_FLAG, "Leaves the output unset.", "false", .internal = true},
            {"out", MR_OUTPUT, "The sum."},
            {NULL},
        },
    .define = define,
};

#ifdef FROM_THE_FUTURE
#define MR_PLUGIN_VERSION 99
#endif
MR_PLUGIN(&tally)
#endif
