/* Checks the inputs that the tomography units share, and broadcasts them against each other. */
#include "units/tomography/geometry.h"

#include <inttypes.h>
#include <math.h>

mr_value *real_input(mr_unit *unit, const char *attribute, int rank, const char *layout)
{
    mr_value *value = mr_input(unit, attribute);
    if (!value)
        return NULL;
    const mr_type type = mr_value_type(value);
    if (mr_type_is_complex(type))
        mr_fail_at(unit, attribute, "'%s' must be real, but is %s", attribute, mr_type_name(type));
    else if (mr_value_shape(value).rank < rank)
        mr_fail_at(unit, attribute, "'%s' must have the shape %s, but has %s", attribute, layout,
                   mr_shape_text(mr_value_shape(value)).text);
    return mr_failed(unit)              ? NULL
           : type == mr_type_real(type) ? value
                                        : MR_EXPR(unit, "a * 1.0", value);
}

mr_value *angles_input(mr_unit *unit, int64_t count)
{
    mr_value *angles = real_input(unit, "angles", 0, "");
    if (!angles)
        return NULL;
    const mr_shape shape = mr_value_shape(angles);
    if (shape.rank != 1)
        mr_fail_at(unit, "angles", "'angles' must have one axis, but has the shape %s",
                   mr_shape_text(shape).text);
    else if (count >= 0 && shape.extent[0] != count)
        mr_fail_at(unit, "angles",
                   "there are %" PRId64 " angles, but the sinograms, [..., angles, columns], have "
                   "%" PRId64 " rows",
                   shape.extent[0], count);
    else if (shape.extent[0] == 0)
        mr_fail_at(unit, "angles", "there are no angles");
    return mr_failed(unit) ? NULL : angles;
}

mr_value *centre_input(mr_unit *unit, int64_t bins)
{
    const int64_t middle = bins / 2;
    return mr_has(unit, "centre") ? real_input(unit, "centre", 0, "")
                                  : mr_literal(unit, (double)middle);
}

double *finite_angles(mr_unit *unit, const mr_array *angles)
{
    g_autofree double *copy = g_new(double, angles->shape.extent[0]);
    for (int64_t row = 0; row < angles->shape.extent[0]; row++) {
        copy[row] = mr_array_real(angles, row);
        if (!isfinite(copy[row])) {
            mr_fail(unit, "angle %" PRId64 " is not a finite number", row);
            return NULL;
        }
    }
    return g_steal_pointer(&copy);
}

static mr_shape leading_axes(mr_shape shape)
{
    shape.rank -= 2;
    return shape;
}

bool beam_fits(mr_unit *unit, mr_value *planes, mr_value *centre)
{
    const mr_shape shape = mr_value_shape(planes), centres = mr_value_shape(centre);
    mr_shape leading = {0};
    if (mr_shape_span(shape, shape.rank - 2, shape.rank) == 0)
        mr_fail_at(unit, "in", "the last two axes of %s are empty", mr_shape_text(shape).text);
    else if (!mr_shape_broadcast(leading_axes(shape), centres, &leading))
        mr_fail_at(unit, "centre",
                   "centres of shape %s do not broadcast against the leading axes of %s",
                   mr_shape_text(centres).text, mr_shape_text(shape).text);
    else if (leading.rank + 2 > MR_MAX_RANK)
        mr_fail_at(unit, "centre", "the result would have more than %d axes", MR_MAX_RANK);
    return !mr_failed(unit);
}

/* The result's shape. */
static bool check_shapes(mr_unit *unit, const beam_task *work, mr_shape *shape)
{
    const mr_shape planes = mr_value_shape(work->planes);
    const int64_t sides[] = {planes.extent[planes.rank - 2], planes.extent[planes.rank - 1],
                             work->rows, work->columns};
    for (int i = 0; i < 4; i++)
        if (sides[i] > LARGEST_SIDE)
            mr_fail(unit, "a sinogram's or slice's side may be at most %d, but one is %" PRId64,
                    LARGEST_SIDE, sides[i]);
    if (!beam_fits(unit, work->planes, work->centre))
        return false;
    mr_shape_broadcast(leading_axes(planes), mr_value_shape(work->centre), shape);
    shape->extent[shape->rank++] = work->rows;
    shape->extent[shape->rank++] = work->columns;
    return true;
}

mr_value *beam_define(mr_unit *unit, beam_task work)
{
    mr_value *centre = work.centre;
    mr_shape shape = {0};
    if (mr_failed(unit) || !check_shapes(unit, &work, &shape))
        return NULL;
    const mr_type type = mr_value_type(work.planes);
    mr_value *angles = type == MR_F64 ? mr_cast(unit, work.angles, type) : work.angles;
    mr_value *directions = MR_EXPR(unit, "complex(cos(a), sin(a))", angles);
    const mr_shape planes = with_rank(mr_value_shape(work.planes), shape.rank);
    const mr_shape centres = with_rank(mr_value_shape(centre), shape.rank - 2);

    mr_task *task = mr_device_task(unit, work.lower, NULL);
    mr_task_input(task, mr_reshape(unit, work.planes, planes));
    mr_task_input(task, mr_cast(unit, directions, mr_type_complex(type)));
    mr_task_input(task, mr_reshape(unit, mr_cast(unit, centre, type), centres));
    for (int axis = 0; axis < shape.rank - 2; axis++) {
        mr_task_follow(task, 0, axis, axis, 0);
        mr_task_follow(task, 2, axis, axis, 0);
    }
    if (work.rows_are_angles)
        mr_task_follow(task, 1, 0, shape.rank - 2, 0);
    return mr_task_output(task, type, shape);
}

beam_inputs beam_flatten(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape result = job->shapes[0], leading = leading_axes(result);
    const int64_t slices = mr_shape_count(leading);
    mr_shape planes = mr_value_shape(job->inputs[0]);
    for (int axis = 0; axis < leading.rank; axis++)
        planes.extent[axis] = leading.extent[axis];
    const int last = result.rank - 1;
    return (beam_inputs){
        .type = mr_value_type(job->inputs[0]),
        .slices = slices,
        .planes = mr_reshape(unit, mr_broadcast(unit, job->inputs[0], planes),
                             MR_SHAPE(slices, planes.extent[last - 1], planes.extent[last])),
        .directions = job->inputs[1],
        .centres = mr_reshape(unit, mr_broadcast(unit, job->inputs[2], leading), MR_SHAPE(slices)),
        .one_centre = mr_shape_count(mr_value_shape(job->inputs[2])) == 1,
        .result = MR_SHAPE(slices, result.extent[last - 1], result.extent[last]),
    };
}

void beam_load(mr_kernel *kernel, const beam_inputs *inputs, double rereads)
{
    mr_kernel_load(kernel, "directions", inputs->directions);
    mr_kernel_rereads(kernel, "directions", rereads);
    mr_kernel_load(kernel, "centres", inputs->centres);
}
