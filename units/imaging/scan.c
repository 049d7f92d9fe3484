/* Running sums, and the cumsum unit. */
#include "units/imaging/scan.h"

#include "kernels/scan.h"
#include "kernels/team_sum.h"

enum { ITEMS = 8, WIDE_LINES = 32 };

/* The order of the additions depends only on this, the device and the length of the axis, so that
 * chunks give the bits that the whole would. */
typedef struct {
    int axis;
    bool across_lines; /* there are enough lines side by side for a thread to take its own */
} scan;

typedef struct {
    mr_shape shape; /* outer, length, inner */
    int threads, team, lines;
    int64_t part;
} scan_launch;

void include_team_sum(mr_kernel *kernel, mr_type type, int team)
{
    mr_kernel_define(kernel, "TEAM", team);
    mr_kernel_define_text(kernel, "sum_type", mr_type_name(type));
    mr_kernel_define_text(kernel, "SUM_ZERO", zero_text(type));
    mr_kernel_include(kernel, team_sum_source);
}

static scan_launch plan_launch(const scan *self, const mr_target *target, mr_shape shape)
{
    const int64_t steps = divide_up(shape.extent[1], ITEMS);
    scan_launch launch = {shape, MIN(256, target->max_threads), .team = 1, .lines = 1};
    if (target->is_cpu) {
        launch.threads = 1;
        launch.lines = (int)CLAMP(shape.extent[2], 1, 256);
        launch.part = ITEMS * divide_up(steps, divide_up(steps, 1024));
    } else if (self->across_lines) {
        launch.part = ITEMS * (steps <= 512 ? steps : 128);
    } else {
        launch.team = (int)MIN(launch.threads, power_of_two(steps));
        const int64_t tiles = divide_up(steps, launch.team);
        launch.part = ITEMS * launch.team * (tiles <= 8 ? tiles : CLAMP(tiles / 1024, 1, 16));
    }
    return launch;
}

/* Gives the sums of the parts if `totals`. Else `ends` holds their running sums, or is NULL. */
static mr_value *launch_scan(mr_unit *unit, const scan_launch *launch, mr_value *in, bool totals,
                             mr_value *ends)
{
    const int64_t outer = launch->shape.extent[0], length = launch->shape.extent[1];
    const int64_t inner = launch->shape.extent[2], parts = divide_up(length, launch->part);
    const int64_t threads = outer * parts * divide_up(inner, launch->lines) * launch->team;
    const bool wide = inner == 1;
    const mr_shape shape = wide ? MR_SHAPE(outer, 1, length) : launch->shape;
    mr_kernel *kernel = mr_kernel_new(unit, totals ? "sum_parts" : "running_sum", scan_source,
                                      divide_up(threads, launch->threads), launch->threads);
    mr_kernel_define(kernel, "OUTER", outer);
    mr_kernel_define(kernel, "LENGTH", length);
    mr_kernel_define(kernel, "INNER", inner);
    mr_kernel_define(kernel, "PART", launch->part);
    mr_kernel_define(kernel, "LINES", launch->lines);
    mr_kernel_define(kernel, "ITEMS", ITEMS);
    mr_kernel_define(kernel, "WIDE", wide);
    mr_kernel_define(kernel, "TOTALS", totals);
    include_team_sum(kernel, mr_value_type(in), launch->team);
    mr_kernel_load(kernel, "in", mr_reshape(unit, in, shape));
    if (wide)
        mr_kernel_widen(kernel, "in", ITEMS);
    if (totals)
        return mr_kernel_store(kernel, "out", mr_value_type(in), MR_SHAPE(outer, parts, inner));
    if (ends)
        mr_kernel_load(kernel, "ends", ends);
    mr_value *out = mr_kernel_store(kernel, "out", mr_value_type(in), shape);
    if (wide)
        mr_kernel_widen(kernel, "out", ITEMS);
    return mr_reshape(unit, out, launch->shape);
}

static mr_value *scan_middle(mr_unit *unit, const scan *self, const mr_target *target, mr_value *in)
{
    if (!in || mr_shape_count(mr_value_shape(in)) == 0)
        return in;
    const scan_launch launch = plan_launch(self, target, mr_value_shape(in));
    mr_value *ends = NULL;
    if (launch.shape.extent[1] > launch.part)
        ends = scan_middle(unit, self, target, launch_scan(unit, &launch, in, true, NULL));
    return launch_scan(unit, &launch, in, false, ends);
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const scan *self = job->data;
    mr_value *in = mr_reshape(unit, job->inputs[0], around(job->shapes[0], self->axis));
    job->outputs[0] = scan_middle(unit, self, job->target, in);
}

mr_value *running_sum(mr_unit *unit, mr_value *value, int axis)
{
    const mr_shape shape = mr_value_shape(value);
    const scan self = {axis, around(shape, axis).extent[2] >= WIDE_LINES};
    mr_task *task = mr_device_task(unit, lower, kept(unit, &self, sizeof self));
    mr_task_input(task, value);
    follow_others(task, 0, shape.rank, axis);
    return mr_task_output(task, mr_value_type(value), shape);
}

static void define(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_type type = mr_value_type(in);
    const mr_shape shape = mr_value_shape(in);
    const int axis = mr_has(unit, "axis") ? mr_axis_at(unit, "axis", 0, shape.rank) : 0;
    mr_value *value = mr_cast(unit, in, sum_type(type));
    if (!mr_has(unit, "axis"))
        value = mr_reshape(unit, value, MR_SHAPE(mr_shape_count(shape)));
    if (axis == 0 && is_bounded(unit, value))
        value = mr_bounded(unit, running_sum(unit, all_rows(unit, value, "a"), 0),
                           mr_length(unit, value));
    else
        value = running_sum(unit, value, axis);
    mr_output(unit, "out", value);
}

const mr_unit_type cumsum_unit = {
    .name = "cumsum",
    .help = "Running sums along an axis. As numpy.cumsum.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGER, "The axis. If left out, the array is flattened first.",
             .optional = true, .choices = "all"},
            {"out", MR_OUTPUT,
             "`u64` for `u64`, `i64` for other integers, and else the input's float or complex "
             "type."},
            {0},
        },
    .define = define,
};
