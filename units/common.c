/* Small things that the families of built-in units share. */
#include "units/common.h"

#include <string.h>

void *kept(mr_unit *unit, const void *bytes, size_t count)
{
    return memcpy(mr_allocate(unit, count, NULL), bytes, count);
}

mr_shape with_rank(mr_shape shape, int rank)
{
    mr_shape padded = {.rank = rank};
    for (int axis = 0, added = rank - shape.rank; axis < rank; axis++)
        padded.extent[axis] = axis < added ? 1 : shape.extent[axis - added];
    return padded;
}

unsigned axes_named(mr_unit *unit, const char *attribute, int rank)
{
    if (!mr_has(unit, attribute))
        return (1U << rank) - 1;
    unsigned axes = 0;
    for (int place = 0; place < mr_count(unit, attribute); place++) {
        const int axis = mr_axis_at(unit, attribute, place, rank);
        if (axes >> axis & 1)
            mr_fail_at(unit, attribute, "axis %d is named twice", axis);
        axes |= 1U << axis;
    }
    return axes;
}

bool per_axis(mr_unit *unit, const char *attribute, int rank, double rest, double *numbers)
{
    const bool listed = mr_is_list(unit, attribute);
    const int first = listed ? rank - mr_count(unit, attribute) : 0;
    if (first < 0) {
        mr_fail_at(unit, attribute, "`%s` has %d numbers, but the input has only %d %s", attribute,
                   rank - first, rank, rank == 1 ? "axis" : "axes");
        return false;
    }
    for (int axis = 0; axis < rank; axis++)
        numbers[axis] =
            axis < first ? rest : mr_real_at(unit, attribute, listed ? axis - first : 0);
    return !mr_failed(unit);
}

mr_kernel *kernel_for_each(mr_unit *unit, const mr_target *target, const char *name,
                           const char *source, int64_t count)
{
    const int threads = MIN(256, target->max_threads);
    return mr_kernel_new(unit, name, source, divide_up(count, threads), threads);
}

mr_shape around(mr_shape shape, int axis)
{
    return MR_SHAPE(mr_shape_span(shape, 0, axis), shape.extent[axis],
                    mr_shape_span(shape, axis + 1, shape.rank));
}

void follow_others(mr_task *task, int input, int rank, int axis)
{
    for (int other = 0; other < rank; other++)
        if (other != axis)
            mr_task_follow(task, input, other, other, 0);
}

const char *leading_text(mr_unit *unit, mr_shape shape, int count)
{
    const char *text = "1";
    for (int axis = 0; axis < count; axis++)
        text = mr_format(unit, "%s, %" G_GINT64_FORMAT, text, shape.extent[axis]);
    return text;
}

void define_leading_extents(mr_unit *unit, mr_kernel *kernel, mr_shape shape, int count)
{
    const char *extents = count ? "1, FIRST_EXTENT" : "1";
    for (int axis = 1; axis < count; axis++)
        extents = mr_format(unit, "%s, %" G_GINT64_FORMAT, extents, shape.extent[axis]);
    mr_kernel_define(kernel, "FIRST_EXTENT", count ? shape.extent[0] : 1);
    mr_kernel_define_text(kernel, "LEADING_EXTENTS", extents);
}

const char *zero_text(mr_type type)
{
    return type == MR_C64 ? "mr_c64(0, 0)" : type == MR_C128 ? "mr_c128(0, 0)" : "0";
}

mr_value *exact(mr_unit *unit, double number)
{
    return mr_cast(unit, mr_literal(unit, number), MR_F64);
}

mr_value *zeros(mr_unit *unit, mr_type type, mr_shape shape)
{
    return mr_broadcast(unit, mr_cast(unit, mr_literal_integer(unit, 0), type), shape);
}

mr_value *gather(mr_unit *unit, mr_value *value, int axis, mr_value *index)
{
    mr_shape shape = mr_value_shape(value);
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int other = 0; other < shape.rank; other++)
        places[other] = (mr_place){.axis = other, .step = 1};
    places[axis] = (mr_place){.index = index};
    shape.extent[axis] = mr_value_shape(index).extent[axis];
    return index ? mr_view(unit, value, shape, places) : NULL;
}

bool is_bounded(mr_unit *unit, mr_value *value)
{
    return value && !mr_failed(unit) && !mr_value_known(mr_length(unit, value));
}

mr_value *all_rows(mr_unit *unit, mr_value *value, const char *filler)
{
    if (!is_bounded(unit, value))
        return value;
    mr_value *row = mr_coordinate(unit, mr_value_shape(value), 0);
    return mr_formula(unit, mr_value_type(value), mr_format(unit, "return b < c ? a : %s;", filler),
                      NULL, MR_VALUES(gather(unit, value, 0, row), row, mr_length(unit, value)));
}

mr_value *with_axes_of(mr_unit *unit, mr_value *value, const mr_value *model)
{
    const int rank = mr_value_shape(model).rank, added = mr_value_shape(value).rank - rank;
    for (int axis = 0; axis < rank; axis++)
        mr_name_axis(unit, value, axis + added, mr_value_axis(unit, model, axis));
    return value;
}
