/* A stencil with a halo: the strength of edges in each image of a stack. */
#include "sobel.h"

#include <millrace/unit.h>

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape shape = job->shapes[0];
    const int rows = shape.rank - 2;
    const mr_shape stack =
        MR_SHAPE(mr_shape_span(shape, 0, rows), shape.extent[rows], shape.extent[rows + 1]);
    const int threads = 64;
    const int64_t groups = (mr_shape_count(shape) + threads - 1) / threads;

    mr_kernel *kernel = mr_kernel_new(unit, "sobel", sobel_source, groups, threads);
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], stack));
    mr_kernel_rereads(kernel, "in", 9);
    job->outputs[0] = mr_kernel_store(kernel, "out", MR_F32, stack);
}

static void define(mr_unit *unit)
{
    mr_value *in = mr_cast(unit, mr_input(unit, "in"), MR_F32);
    const mr_shape shape = mr_value_shape(in);
    if (shape.rank < 2)
        mr_fail_at(unit, "in", "an image has two axes, but this is %s", mr_shape_text(shape).text);

    mr_task *task = mr_device_task(unit, lower, NULL);
    mr_task_input(task, in);
    for (int axis = 0; axis < shape.rank; axis++)
        mr_task_follow(task, 0, axis, axis, axis >= shape.rank - 2 ? 1 : 0);
    mr_output(unit, "out", mr_task_output(task, MR_F32, shape));
}

static const mr_unit_type sobel = {
    .name = "sobel",
    .help = "The size of the Sobel gradient over the last two axes.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "An image, or a stack. Its edge pixels repeat outwards."},
            {"out", MR_OUTPUT, "The gradient's size, as f32."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&sobel)
