/* Spline interpolation, as scipy.ndimage does it. */
#include "units/imaging/resample.h"

#include "units/imaging/window.h"

#include "kernels/resample.h"

#include <math.h>

enum { GRID_WRAP = MR_CONSTANT + 1, GRID_CONSTANT };

/* SciPy's margin, for the modes in which its spline has no exact boundary. */
enum { MARGIN = 12, MOST_REACH = 28 };

typedef struct {
    int order, mode, margin;
    int count, axes[2];
} sampling;

/* The knots of the cubic spline through the elements. The exact filter is endless, but its weights
 * fall below the rounding of the type within a few elements. */
static mr_value *spline_knots(mr_unit *unit, mr_value *value, int axis, int mode)
{
    const int reach = mr_type_real(mr_value_type(value)) == MR_F64 ? MOST_REACH : MOST_REACH / 2;
    double weights[2 * MOST_REACH + 1];
    for (int tap = -reach; tap <= reach; tap++)
        weights[reach + tap] = sqrt(3) * pow(sqrt(3) - 2, abs(tap));
    window filter = {ones(mr_value_shape(value).rank), MR_MIRROR};
    filter.size.extent[axis] = 2 * reach + 1;
    if (mode == MR_REFLECT || mode == MR_NEAREST)
        filter.edge = MR_REFLECT;
    else if (mode == GRID_WRAP)
        filter.edge = MR_WRAP;
    return correlate_known(unit, value, &filter, weights);
}

/* A shape as the kernel's five axes. */
static mr_shape five_axes(const sampling *self, mr_shape shape)
{
    const int first = self->axes[0], second = self->axes[1];
    const mr_shape three = around(shape, first);
    if (self->count == 1)
        return MR_SHAPE(three.extent[0], three.extent[1], 1, 1, three.extent[2]);
    return MR_SHAPE(three.extent[0], three.extent[1], mr_shape_span(shape, first + 1, second),
                    shape.extent[second], mr_shape_span(shape, second + 1, shape.rank));
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const sampling *self = job->data;
    const mr_type type = mr_value_type(job->inputs[0]);
    const mr_shape shape = job->shapes[0], launched = five_axes(self, shape);
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "resample", resample_source, mr_shape_count(shape));
    mr_kernel_define(kernel, "ORDER", self->order);
    mr_kernel_define(kernel, "MODE", self->mode);
    mr_kernel_define(kernel, "MARGIN", self->margin);
    mr_kernel_define(kernel, "AXES", self->count);
    mr_kernel_define_text(kernel, "weight_type", mr_type_name(mr_type_real(type)));
    mr_kernel_define_text(kernel, "ZERO", zero_text(type));
    mr_shape knots = shape;
    for (int i = 0; i < self->count; i++) {
        knots.extent[self->axes[i]] = mr_value_shape(job->inputs[0]).extent[self->axes[i]];
        mr_kernel_load(kernel, mr_format(unit, "position%d", i),
                       mr_reshape(unit, mr_broadcast(unit, job->inputs[1 + i], shape), launched));
    }
    mr_kernel_load(
        kernel, "in",
        mr_reshape(unit, mr_broadcast(unit, job->inputs[0], knots), five_axes(self, knots)));
    mr_kernel_rereads(kernel, "in", pow(self->order + 1, self->count));
    job->outputs[0] = mr_kernel_store(kernel, "out", type, launched);
}

mr_value *resample(mr_unit *unit, mr_value *value, mr_shape shape, int count, const int *axes,
                   mr_value *const *positions)
{
    static const int orders[] = {0, 1, 3};
    sampling self = {orders[mr_choice(unit, "order")], mr_choice(unit, "mode"), .count = count};
    if (self.order > 0)
        value = mr_cast(unit, value, mr_float_type(value));
    if (!value || count == 0)
        return mr_broadcast(unit, value, shape);
    if (mr_shape_count(mr_value_shape(value)) == 0 || mr_shape_count(shape) == 0)
        return zeros(unit, mr_value_type(value), shape);
    if (self.order == 3 && (self.mode == MR_NEAREST || self.mode == GRID_CONSTANT))
        self.margin = MARGIN;
    for (int i = 0; i < count; i++) {
        self.axes[i] = axes[i];
        if (self.margin)
            value = mr_pad(unit, value, axes[i], MARGIN, MARGIN,
                           self.mode == MR_NEAREST ? MR_NEAREST : MR_CONSTANT);
        if (self.order == 3)
            value = spline_knots(unit, value, axes[i], self.mode);
    }
    mr_task *task = mr_device_task(unit, lower, kept(unit, &self, sizeof self));
    for (int input = 0; input <= count; input++)
        mr_task_input(task, input == 0 ? value : positions[input - 1]);
    for (int input = 0; input <= count; input++)
        for (int axis = 0; axis < shape.rank; axis++)
            if (axis != axes[0] && axis != axes[count - 1])
                mr_task_follow(task, input, axis, axis, 0);
    return mr_task_output(task, mr_value_type(value), shape);
}
