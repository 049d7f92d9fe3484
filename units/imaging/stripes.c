/* The remove_stripes unit. */
#include "units/imaging/sort.h"
#include "units/imaging/window.h"

#include "kernels/unsort.h"

static void lower_unsort(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape shape = around(job->shapes[0], job->shapes[0].rank - 2);
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "unsort", unsort_source, mr_shape_count(shape));
    mr_kernel_vary(kernel, "");
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], shape));
    mr_kernel_load(kernel, "order", mr_reshape(unit, job->inputs[1], shape));
    job->outputs[0] = mr_kernel_store(kernel, "out", mr_value_type(job->inputs[0]), shape);
}

static void define(mr_unit *unit)
{
    mr_value *in = ordered_input(unit);
    const mr_shape shape = mr_value_shape(in);
    if (in && shape.rank < 2)
        mr_fail_at(unit, "in", "sinograms are [..., angles, columns], not %s",
                   mr_shape_text(shape).text);
    if (mr_failed(unit) || !window_allowed(unit, "size", (double)mr_integer(unit, "size")))
        return;
    const int angles = shape.rank - 2;
    const sorted columns = sort_along(unit, in, angles, SORT_VALUES | SORT_ORDER);
    window across = {ones(shape.rank), MR_REFLECT};
    across.size.extent[shape.rank - 1] = mr_integer(unit, "size");
    mr_value *smooth = median_of(unit, columns.values, &across);

    mr_task *task = mr_device_task(unit, lower_unsort, NULL);
    mr_task_input(task, smooth);
    mr_task_input(task, columns.order);
    follow_others(task, 0, shape.rank, angles);
    follow_others(task, 1, shape.rank, angles);
    mr_value *out = mr_task_output(task, mr_value_type(in), shape);
    mr_output(unit, "out", mr_cast(unit, out, mr_float_type(in)));
}

const mr_unit_type remove_stripes_unit = {
    .name = "remove_stripes",
    .help = "Removes the stripes from sinograms that become rings in a reconstruction. Sorts each "
            "column, takes the median across columns, and undoes the sort (Vo, Atwood and "
            "Drakopoulos, 2018).",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Sinograms: [..., angles, columns]."},
            {"size", MR_INTEGER,
             "How many columns the median spans. Stripes less than half as wide go. Sizes up to "
             "128 are much faster than larger ones.",
             .range = "1.."},
            {"out", MR_OUTPUT, "The input's shape, in its float type."},
            {0},
        },
    .define = define,
};
