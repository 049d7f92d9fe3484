/* Stacks of frames, for the units that need each frame whole, and the neighbours in a frame. */
#include "units/imaging/frames.h"

#include "kernels/neighbours.h"

framing framing_of(mr_unit *unit, const mr_value *in)
{
    framing self = {mr_value_shape(in), .in = in};
    const int rank = self.shape.rank;
    const unsigned axes = axes_named(unit, "axes", rank);
    for (int axis = 0; axis < rank; axis++)
        if (!(axes >> axis & 1))
            self.order[self.leading++] = axis;
    for (int axis = 0, place = self.leading; axis < rank; axis++)
        if (axes >> axis & 1)
            self.order[place++] = axis;
    return self;
}

mr_value *to_frames(mr_unit *unit, const framing *self, mr_value *value)
{
    return mr_transpose(unit, mr_broadcast(unit, value, self->shape), self->order);
}

mr_value *framed_input(mr_unit *unit, const framing *self, const char *attribute)
{
    mr_value *value = mr_input(unit, attribute);
    mr_shape both;
    if (!value)
        return NULL;
    if (!mr_shape_broadcast(mr_value_shape(value), self->shape, &both) ||
        !mr_shape_equal(both, self->shape))
        mr_fail_at(unit, attribute, "`%s` is %s, but the input is %s", attribute,
                   mr_shape_text(mr_value_shape(value)).text, mr_shape_text(self->shape).text);
    if (mr_type_is_complex(mr_value_type(value)))
        mr_fail_at(unit, attribute, "`%s` is complex: take abs(), real() or imag() first",
                   attribute);
    return to_frames(unit, self, value);
}

mr_value *from_frames(mr_unit *unit, const framing *self, mr_value *value)
{
    int back[MR_MAX_RANK] = {0};
    for (int place = 0; place < self->shape.rank; place++)
        back[self->order[place]] = place;
    return with_axes_of(unit, mr_transpose(unit, value, back), self->in);
}

mr_value *fold_frames(mr_unit *unit, const mr_folding *folding, int leading, mr_value *value)
{
    return mr_fold(unit, folding, (1U << mr_value_shape(value).rank) - (1U << leading), value);
}

mr_value *is_inside_border(mr_unit *unit, mr_shape shape, int leading, const double *widths)
{
    mr_value *inside = mr_cast(unit, mr_literal_integer(unit, 1), MR_BOOL);
    for (int axis = leading; axis < shape.rank; axis++) {
        const int64_t width = (int64_t)MIN(widths[axis], (double)shape.extent[axis]);
        if (width > 0)
            inside = MR_EXPR(unit, "a and b <= c < d", inside, mr_literal_integer(unit, width),
                             mr_coordinate(unit, shape, axis),
                             mr_literal_integer(unit, shape.extent[axis] - width));
    }
    return inside;
}

mr_task *frame_task(mr_unit *unit, int leading,
                    void (*lower)(mr_unit *unit, const mr_lowering *job), void *data, int count,
                    mr_value *const *inputs)
{
    mr_task *task = mr_device_task(unit, lower, data);
    for (int input = 0; input < count; input++)
        mr_task_input(task, inputs[input]);
    for (int input = 0; input < count; input++)
        for (int axis = 0; axis < leading; axis++)
            mr_task_follow(task, input, axis, axis, 0);
    return task;
}

neighbourhood neighbourhood_of(mr_unit *unit, const framing *frames)
{
    const int64_t given =
        mr_has(unit, "connectivity") ? mr_integer(unit, "connectivity") : MR_MAX_RANK;
    return (neighbourhood){frames->leading, (int)MIN(given, MR_MAX_RANK)};
}

mr_shape as_volumes(mr_unit *unit, mr_shape shape, int leading)
{
    mr_shape volumes = MR_SHAPE(mr_shape_span(shape, 0, leading), 1, 1, 1);
    for (int axis = shape.rank - 1, place = 3; axis >= leading; axis--) {
        if (shape.extent[axis] == 1)
            continue;
        if (place == 0) {
            mr_fail(unit, "a frame may have up to three axes: name them in `axes`");
            break;
        }
        volumes.extent[place--] = shape.extent[axis];
    }
    if (mr_shape_span(volumes, 1, 4) > INT32_MAX)
        mr_fail(unit, "a frame must have fewer than 2^31 elements: for a stack, give `axes`");
    return volumes;
}

void include_neighbours(mr_kernel *kernel, mr_shape volumes, int connectivity)
{
    const char *const names[] = {"FRAMES", "PLANES", "ROWS", "COLUMNS"};
    for (int axis = 0; axis < 4; axis++)
        mr_kernel_define(kernel, names[axis], volumes.extent[axis]);
    mr_kernel_define(kernel, "CONNECTIVITY", connectivity);
    mr_kernel_include(kernel, neighbours_source);
}
