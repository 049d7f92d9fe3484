/* The unit `mend_columns`: removes the stripes that only a detector can have made.
 *
 * A sample's features move from column to column as it turns, but for those that are round and
 * centred on the axis. Those show on both sides of it. So a narrow stripe that is the same in every
 * part of the turn, and has no twin across the axis, is no part of the sample. */
#include "units/tomography/geometry.h"
#include "units/tomography/views.h"

#include "kernels/column_bumps.h"
#include "kernels/column_defects.h"

enum { SECTORS = 8, ORDER = 0, TURNS = 1 };

static void plan_sectors(mr_unit *unit, const mr_call *call)
{
    const int64_t count = call->inputs[0].shape.extent[0];
    const int64_t used = mr_shape_count(call->outputs[ORDER].shape);
    g_autofree double *angles = finite_angles(unit, &call->inputs[0]);
    if (!angles)
        return;
    g_autofree view *views = order_views(angles, count, 2 * G_PI);
    for (int64_t i = 0; i < used; i++)
        ((int32_t *)call->outputs[ORDER].data)[i] = (int32_t)views[i * count / used].row;
    /* Over a small turn, a feature near the axis stands still too. */
    *(float *)call->outputs[TURNS].data = views[count - 1].angle - views[0].angle > G_PI * 5 / 6;
}

static void lower_defects(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape shape = job->shapes[0];
    const int64_t columns = shape.extent[shape.rank - 1], count = mr_shape_count(shape) / columns;
    const mr_shape sectors = MR_SHAPE(count, SECTORS, columns);
    mr_kernel *kernel = kernel_for_each(unit, job->target, "column_bumps", column_bumps_source,
                                        mr_shape_count(sectors));
    mr_kernel_vary(kernel, "");
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], sectors));
    mr_kernel_rereads(kernel, "in", 9);
    mr_value *bumps = mr_kernel_store(kernel, "out", MR_F32, sectors);

    kernel = kernel_for_each(unit, job->target, "column_defects", column_defects_source,
                             count * columns);
    mr_kernel_vary(kernel, "");
    mr_kernel_load(kernel, "in", bumps);
    mr_kernel_load(kernel, "centre", job->inputs[1]);
    job->outputs[0] = mr_kernel_store(kernel, "out", MR_F32, MR_SHAPE(count, columns));
}

/* The mean of each sector's rows: [..., SECTORS, columns]. */
static mr_value *sector_means(mr_unit *unit, mr_value *sinograms, mr_value *order)
{
    mr_shape shape = mr_value_shape(sinograms);
    const int axis = shape.rank - 2;
    const int64_t each = shape.extent[axis] / SECTORS;
    mr_shape split = shape;
    split.extent[split.rank++] = shape.extent[axis + 1];
    split.extent[axis] = shape.extent[axis] = SECTORS;
    split.extent[axis + 1] = each;
    mr_value *rows = mr_reshape(unit, gather(unit, sinograms, axis, order), split);
    rows = MR_EXPR(unit, "f32(a) / b", rows, mr_varying(unit, mr_literal(unit, (double)each)));
    return mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 1U << (axis + 1), rows), shape);
}

static mr_value *defects_of(mr_unit *unit, mr_value *sinograms, mr_value *angles, mr_value *centre)
{
    static const mr_host_functions functions = {sizeof functions, .run = plan_sectors};
    mr_shape shape = mr_value_shape(sinograms);
    const int axis = shape.rank - 2;
    const mr_shape used = MR_SHAPE(shape.extent[axis] / SECTORS * SECTORS, 1);
    mr_task *task = mr_host_task(unit, &functions, NULL);
    mr_task_input(task, angles);
    mr_value *order = mr_task_output(task, MR_I32, with_rank(used, shape.rank));
    mr_value *turns = mr_task_output(task, MR_F32, MR_SCALAR);

    task = mr_device_task(unit, lower_defects, NULL);
    mr_task_input(task, sector_means(unit, sinograms, order));
    mr_task_input(task, mr_reshape(unit, mr_cast(unit, centre, MR_F32), MR_SHAPE(1)));
    for (int leading = 0; leading < axis; leading++)
        mr_task_follow(task, 0, leading, leading, 0);
    shape.extent[axis] = 1;
    return MR_EXPR(unit, "a * b", mr_task_output(task, MR_F32, shape), turns);
}

static void define_mend_columns(mr_unit *unit)
{
    mr_value *sinograms = real_input(unit, "in", 2, "[..., angles, columns]");
    if (!sinograms)
        return;
    const mr_shape shape = mr_value_shape(sinograms);
    const int64_t count = shape.extent[shape.rank - 2], columns = shape.extent[shape.rank - 1];
    mr_value *angles = angles_input(unit, count), *centre = centre_input(unit, columns);
    if (mr_shape_count(mr_value_shape(centre)) != 1)
        mr_fail_at(unit, "centre", "'centre' must be one number");
    else if (MAX(count, columns) > LARGEST_SIDE || shape.rank == MR_MAX_RANK)
        mr_fail_at(unit, "in", "it takes sides of up to %d and %d axes, but has %s", LARGEST_SIDE,
                   MR_MAX_RANK - 1, mr_shape_text(shape).text);
    if (!mr_failed(unit) && count >= SECTORS && mr_shape_count(shape) > 0)
        sinograms = MR_EXPR(unit, "a - b", sinograms, defects_of(unit, sinograms, angles, centre));
    mr_output(unit, "out", sinograms);
}

const mr_unit_type mend_columns_unit = {
    .name = "mend_columns",
    .help = "Removes only those stripes from sinograms that the detector must have made. Such a "
            "stripe is up to 3 columns wide, is at least 0.003 deep in every eighth of the turn, "
            "and is 3 times as deep as anything at its mirror image across the axis. All else "
            "stays as it is, and so does a scan of under 150 degrees.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Sinograms of absorption: [..., angles, columns]."},
            {"angles", MR_INPUT, "Each row's angle in radians, in any order."},
            {"centre", MR_INPUT, "The column on which the rotation axis falls."},
            {"out", MR_OUTPUT, "The sinograms, as floats."},
            {NULL},
        },
    .define = define_mend_columns,
};
