/* A host unit: a C function on arrays in ordinary memory. */
#include <millrace/unit.h>

/* If the work is cut into chunks, the arrays are one chunk. Report a failure with mr_fail(). */
static void run(mr_unit *unit, const mr_call *call)
{
    const mr_shape shape = call->inputs[0].shape;
    const int64_t count = mr_shape_count(shape), width = shape.extent[shape.rank - 1];
    const float *in = call->inputs[0].data;
    float *out = call->outputs[0].data;
    const float decay = (float)mr_real(unit, "decay");
    for (int64_t at = 0; at < count; at++)
        out[at] = in[at] + (at % width ? decay * out[at - 1] : 0);
}

/* Runs when the workflow loads: checks the input, and gives the output's type and shape. */
static void define(mr_unit *unit)
{
    mr_value *in = mr_cast(unit, mr_input(unit, "in"), MR_F32);
    const mr_shape shape = mr_value_shape(in);
    if (shape.rank == 0)
        mr_fail_at(unit, "in", "the input needs at least one axis");

    static const mr_host_functions functions = {.size = sizeof functions, .run = run};
    mr_task *task = mr_host_task(unit, &functions, NULL);
    mr_task_input(task, in);
    /* Rows are independent, so the engine may cut the work along every axis but the last. */
    for (int axis = 0; axis < shape.rank - 1; axis++)
        mr_task_follow(task, 0, axis, axis, 0);
    mr_output(unit, "out", mr_task_output(task, MR_F32, shape));
}

static const mr_unit_type type = {
    .name = "my_unit",
    .help = "A running total along the last axis, in which earlier elements fade.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The rows."},
            {"decay", MR_REAL, "What each step keeps.", .fallback = "1", .range = "0..1"},
            {"out", MR_OUTPUT, "The totals, as f32."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&type)
