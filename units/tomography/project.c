/* The unit `project`: the sinograms that slices would give. */
#include "units/tomography/geometry.h"

#include "kernels/project.h"
#include "kernels/project_layout.h"

/* A launch for `count` rows of `length`: an element to a GPU thread, and a run to a CPU's. */
static mr_kernel *kernel_over_rows(mr_unit *unit, const mr_target *target, const char *name,
                                   const char *source, int64_t count, int64_t length)
{
    const int run = target->is_cpu ? 64 : 1;
    const int threads = target->is_cpu ? 1 : MIN(128, target->max_threads);
    const int64_t runs = count * divide_up(length, run);
    mr_kernel *kernel = mr_kernel_new(unit, name, source, divide_up(runs, threads), threads);
    mr_kernel_define(kernel, "RUN", run);
    return kernel;
}

static void lower_project(mr_unit *unit, const mr_lowering *job)
{
    const beam_inputs inputs = beam_flatten(unit, job);
    const mr_shape shape = mr_value_shape(inputs.planes), result = inputs.result;
    const int64_t side = MAX(shape.extent[1], shape.extent[2]);
    const int together = inputs.one_centre && inputs.slices > 2 ? 4 : 1;
    const int64_t groups = divide_up(inputs.slices, together);

    mr_kernel *kernel = kernel_over_rows(unit, job->target, "project_layout", project_layout_source,
                                         groups * 2 * side, side + 2);
    mr_kernel_load(kernel, "in", inputs.planes);
    mr_kernel_rereads(kernel, "in", 2);
    mr_value *lines =
        mr_kernel_store(kernel, "out", inputs.type, MR_SHAPE(groups, 2, side, side + 2, together));

    kernel = kernel_over_rows(unit, job->target, "project", project_source,
                              groups * result.extent[1], result.extent[2]);
    mr_kernel_define(kernel, "HEIGHT", shape.extent[1]);
    mr_kernel_define(kernel, "WIDTH", shape.extent[2]);
    mr_kernel_load(kernel, "in", lines);
    if (together > 1)
        mr_kernel_widen(kernel, "in", together);
    beam_load(kernel, &inputs, 1); /* a sine costs little beside a ray's sum */
    job->outputs[0] = mr_kernel_store(kernel, "out", inputs.type, result);
}

static void define_project(mr_unit *unit)
{
    mr_value *slices = real_input(unit, "in", 2, "[..., rows, columns]");
    mr_value *angles = angles_input(unit, -1);
    if (mr_failed(unit))
        return;
    const mr_shape shape = mr_value_shape(slices);
    const int64_t bins =
        mr_has(unit, "size") ? mr_integer(unit, "size") : shape.extent[shape.rank - 1];
    const beam_task work = {
        .planes = slices,
        .angles = angles,
        .centre = centre_input(unit, bins),
        .rows = mr_value_shape(angles).extent[0],
        .columns = bins,
        .rows_are_angles = true,
        .lower = lower_project,
    };
    mr_output(unit, "out", beam_define(unit, work));
}

const mr_unit_type project_unit = {
    .name = "project",
    .help = "Projects slices into parallel-beam sinograms, in the geometry of `backproject`. Each "
            "value is a line integral in pixels, by Joseph's method. `backproject` times angles / "
            "pi is close to its adjoint, but not exactly that. No side may be longer than 1048576.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The slices, which turn about [rows // 2, columns // 2]."},
            {"angles", MR_INPUT, "The angles in radians."},
            {"centre", MR_INPUT,
             "The detector column on which the rotation axis falls, by default size // 2. It "
             "broadcasts against the leading axes.",
             .optional = true},
            {"size", MR_INTEGER, "The detector's columns, by default as many as a slice has.",
             .optional = true, .range = "1.." G_STRINGIFY(LARGEST_SIDE)},
            {"out", MR_OUTPUT, "The sinograms as floats: [..., angles, size]."},
            {NULL},
        },
    .define = define_project,
};
