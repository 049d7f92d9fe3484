/* A device unit. Its kernel, in kernel.cl, runs on OpenCL and on CUDA. */
#include "kernel.h"

#include <millrace/unit.h>

/* Runs once the device is known. If the work is cut into chunks, the shapes are a chunk's. */
static void lower(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape in = mr_value_shape(job->inputs[0]), out = job->shapes[0];
    const int last = in.rank - 1;
    const int64_t rows = mr_shape_span(in, 0, last);
    const int threads = job->target->max_threads < 256 ? job->target->max_threads : 256;
    const int64_t groups = (mr_shape_count(out) + threads - 1) / threads;

    mr_kernel *kernel = mr_kernel_new(unit, "differences", kernel_source, groups, threads);
    mr_kernel_define(kernel, "LAG", mr_integer(unit, "lag"));
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], MR_SHAPE(rows, in.extent[last])));
    job->outputs[0] = mr_kernel_store(kernel, "out", MR_F32, MR_SHAPE(rows, out.extent[last]));
}

/* Runs when the workflow loads: checks the input, and gives the output's type and shape. */
static void define(mr_unit *unit)
{
    mr_value *in = mr_cast(unit, mr_input(unit, "in"), MR_F32);
    mr_shape shape = mr_value_shape(in);
    const int last = shape.rank - 1;
    if (last < 0 || shape.extent[last] < mr_integer(unit, "lag")) {
        mr_fail_at(unit, "in", "the rows of %s are shorter than the lag",
                   mr_shape_text(shape).text);
        return;
    }
    shape.extent[last] -= mr_integer(unit, "lag");

    mr_task *task = mr_device_task(unit, lower, NULL);
    mr_task_input(task, in);
    /* Rows are independent, so the engine may cut the work along every axis but the last. */
    for (int axis = 0; axis < last; axis++)
        mr_task_follow(task, 0, axis, axis, 0);
    mr_output(unit, "out", mr_task_output(task, MR_F32, shape));
}

static const mr_unit_type type = {
    .name = "my_unit",
    .help = "Differences along the last axis.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The rows."},
            {"lag", MR_INTEGER, "How far apart two elements are.", .fallback = "1", .range = "1.."},
            {"out", MR_OUTPUT, "The differences, as f32."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&type)
