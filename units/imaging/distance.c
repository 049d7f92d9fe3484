/* The exact Euclidean distance transform, an axis at a time. */
#include "units/imaging/frames.h"

#include "kernels/nearest.h"
#include "kernels/nearest_cpu.h"

#include <math.h>

/* How much closer the samples of each round lie, and how many the first has at most. */
enum { REFINEMENT = 16, FIRST_SAMPLES = 32 };

typedef struct {
    int axis;
    double spacing;
    bool is_first;
} line_search;

/* Finds the nearest element for samples `stride` apart, between those of the `coarser` ones. */
static mr_kernel *search_round(mr_unit *unit, const mr_lowering *job, mr_shape samples,
                               int64_t stride, mr_value *coarser)
{
    const line_search *self = job->data;
    const mr_type type = mr_value_type(job->inputs[0]);
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "nearest", nearest_source, mr_shape_count(samples));
    mr_kernel_vary(kernel, samples.extent[0] > 1 ? "nearest_extent1" : "extent1 nearest_extent1");
    mr_kernel_define(kernel, "STRIDE", stride);
    mr_kernel_define(kernel, "IS_MASK", self->is_first);
    mr_kernel_define(kernel, "REFINEMENT", coarser ? REFINEMENT : 0);
    mr_kernel_define_real(kernel, "SPACING", type, self->spacing);
    mr_kernel_load(kernel, "in",
                   mr_reshape(unit, job->inputs[0], around(job->shapes[0], self->axis)));
    mr_kernel_rereads(kernel, "in", REFINEMENT / (double)stride);
    if (coarser)
        mr_kernel_load(kernel, "coarser", coarser);
    return kernel;
}

static void lower_in_rounds(mr_unit *unit, const mr_lowering *job)
{
    const line_search *self = job->data;
    mr_shape samples = around(job->shapes[0], self->axis);
    const int64_t last = samples.extent[1] - 1;
    int64_t stride = 1;
    while (last > stride * FIRST_SAMPLES)
        stride *= REFINEMENT;
    for (mr_value *nearest = NULL; stride > 0; stride /= REFINEMENT) {
        samples.extent[1] = divide_up(last, stride) + 1;
        mr_kernel *kernel = search_round(unit, job, samples, stride, nearest);
        if (stride == 1)
            job->outputs[0] =
                mr_kernel_store(kernel, "out", mr_value_type(job->inputs[0]), samples);
        job->outputs[1] = nearest = mr_kernel_store(kernel, "nearest", MR_I32, samples);
    }
}

static void lower_by_lines(mr_unit *unit, const mr_lowering *job)
{
    const line_search *self = job->data;
    const mr_type type = mr_value_type(job->inputs[0]);
    const mr_shape shape = around(job->shapes[0], self->axis);
    const int64_t lines = MIN(shape.extent[2], 16);
    const int64_t groups =
        MIN(shape.extent[0] * divide_up(shape.extent[2], lines), 4 * job->target->compute_units);
    mr_kernel *kernel = mr_kernel_new(unit, "nearest", nearest_cpu_source, groups, 1);
    mr_kernel_vary(kernel, shape.extent[0] > 1 ? "" : "extent1");
    mr_kernel_define(kernel, "LINES", lines);
    mr_kernel_define_real(kernel, "SPACING", MR_F64, self->spacing);
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], shape));
    /* The odd length keeps the lines out of each other's sets in the cache. */
    const mr_shape room = MR_SHAPE(groups * lines, (divide_up(shape.extent[1], 16) | 1) * 16);
    mr_kernel_scratch(kernel, "places", MR_I32, room);
    mr_kernel_scratch(kernel, "costs", type, room);
    job->outputs[0] = mr_kernel_store(kernel, "out", type, shape);
    job->outputs[1] = mr_kernel_store(kernel, "nearest", MR_I32, shape);
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    (job->target->is_cpu && job->target->has_f64 ? lower_by_lines : lower_in_rounds)(unit, job);
}

/* Adds one axis to the squared distances. Gives where along it each element found its own. */
static mr_value *search_along(mr_unit *unit, mr_value **squares, line_search how)
{
    const mr_shape shape = mr_value_shape(*squares);
    mr_task *task = mr_device_task(unit, lower, kept(unit, &how, sizeof how));
    mr_task_input(task, *squares);
    follow_others(task, 0, shape.rank, how.axis);
    *squares = mr_task_output(task, mr_value_type(*squares), shape);
    return mr_task_output(task, MR_I32, shape);
}

/* Retraces the searches, from the last. `found` is NULL for the axes that count frames. */
static mr_value *nearest_zeros(mr_unit *unit, mr_shape shape, mr_value *const *found)
{
    if (shape.rank == MR_MAX_RANK)
        return zeros(unit, MR_I32, MR_SHAPE(0));
    mr_place places[MR_MAX_RANK] = {{0}};
    mr_value *indices[MR_MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        places[axis] = (mr_place){.axis = axis, .step = 1};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!found[axis])
            continue;
        places[axis] = (mr_place){.index = mr_view(unit, found[axis], shape, places)};
        indices[count++] = mr_reshape(unit, places[axis].index, with_rank(shape, shape.rank + 1));
    }
    return mr_as_count(unit, mr_concat(unit, 0, count, indices));
}

static double spacing_of(mr_unit *unit, int place, int count)
{
    if (mr_is_list(unit, "sampling") && mr_count(unit, "sampling") != count) {
        mr_fail_at(unit, "sampling",
                   "`sampling` needs one number, or one for each of a frame's %d axes", count);
        return 1;
    }
    const double spacing = mr_real_at(unit, "sampling", mr_is_list(unit, "sampling") ? place : 0);
    if (!(spacing > 0 && isfinite(spacing)))
        mr_fail_at(unit, "sampling", "a spacing must be a positive number");
    return spacing;
}

static void define(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *found[MR_MAX_RANK] = {0};
    const framing frames = framing_of(unit, in);
    const int count = frames.shape.rank - frames.leading;
    const mr_type type = mr_dtype(unit, "dtype");
    if (type != MR_F32 && type != MR_F64)
        mr_fail_at(unit, "dtype", "distances are f32 or f64");
    if (count == 0)
        mr_fail_at(unit, "in", "distances need an axis to lie along");
    mr_value *squares = mr_cast(unit, MR_EXPR(unit, "where(a != 0, inf, 0.0)", in), type);
    /* In units of one spacing, the squares of tiny or huge ones stay within the type. */
    const double scale = spacing_of(unit, 0, count);
    for (int place = count - 1; place >= 0 && !mr_failed(unit); place--) {
        const int axis = frames.order[frames.leading + place];
        if (frames.shape.extent[axis] > INT32_MAX / 2)
            mr_fail_at(unit, "in", "an axis must have fewer than 2^30 elements");
        found[axis] = search_along(
            unit, &squares,
            (line_search){axis, spacing_of(unit, place, count) / scale, place == count - 1});
    }
    mr_value *distances = MR_EXPR(unit, "sqrt(a) * b", squares, mr_literal(unit, scale));
    mr_output(unit, "distances", with_axes_of(unit, distances, in));
    mr_output(unit, "indices", nearest_zeros(unit, frames.shape, found));
}

const mr_unit_type distance_transform_edt_unit = {
    .name = "distance_transform_edt",
    .help = "Each element's exact distance to the nearest zero. As "
            "scipy.ndimage.distance_transform_edt. In a frame without a zero it is infinite.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "An array of any rank, usually a mask."},
            {"sampling", MR_REALS,
             "The elements' spacing: one number, or one for each axis of a frame.",
             .fallback = "1"},
            FRAME_AXES_ATTRIBUTE,
            {"dtype", MR_DTYPE, "The type of the distances: `f32` or `f64`.", .fallback = "f32"},
            {"distances", MR_OUTPUT, "In the input's shape."},
            {"indices", MR_OUTPUT,
             "`i32`: the place of a nearest zero. An added first axis has an item for each axis of "
             "a frame, so the input may have up to seven."},
            {0},
        },
    .define = define,
};
