/* Views: values that rearrange another's elements, and move no data. */
#include "engine/graph/view.h"

#include "engine/graph/structure.h"

static bool has_axis(mr_unit *unit, const node *value, int axis)
{
    if (!value || axis < 0 || axis >= value->shape.rank)
        mr_fail(unit, "the shape %s has no axis %d", mr_shape_text(mr_value_shape(value)).text,
                axis);
    return value && !mr_failed(unit);
}

mr_value *mr_reshape(mr_unit *unit, mr_value *value, mr_shape shape)
{
    if (!value || mr_failed(unit))
        return NULL;
    if (mr_shape_equal(value->shape, shape))
        return value;
    if (mr_shape_count(shape) != node_count(value))
        mr_fail(unit, "an array of shape %s cannot take the shape %s",
                mr_shape_text(value->shape).text, mr_shape_text(shape).text);
    return node_new(unit, &(node){.kind = NODE_RESHAPE,
                                  .type = value->type,
                                  .shape = shape,
                                  .operand_count = 1,
                                  .operands = &value});
}

static bool place_fits(const mr_place *place, int64_t extent, mr_shape shape)
{
    mr_shape both;
    if (place->index)
        return mr_type_is_integer(place->index->type) &&
               mr_shape_broadcast(place->index->shape, shape, &both) &&
               mr_shape_equal(both, shape) && (extent > 0 || mr_shape_count(shape) == 0);
    if (place->step && (place->axis < 0 || place->axis >= shape.rank))
        return false;
    int64_t last = 0;
    if (mr_shape_count(shape) <= 0)
        return true;
    if (place->step && __builtin_mul_overflow(place->step, shape.extent[place->axis] - 1, &last))
        return false;
    return place->start >= 0 && place->start < extent && last >= -place->start &&
           last < extent - place->start;
}

/* Whether the view has all of its input's elements in their order, so that it can share memory. */
static bool keeps_order(const node *value, mr_shape shape, const mr_place *places)
{
    int previous = -1;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const mr_place *place = &places[axis];
        if (place->index)
            return false;
        if (value->shape.extent[axis] == 1)
            continue;
        if (place->step != 1 || place->axis <= previous ||
            shape.extent[place->axis] != value->shape.extent[axis])
            return false;
        previous = place->axis;
    }
    return mr_shape_count(shape) == node_count(value);
}

/* One known index is a slice, which needs no more of the input than that. */
static mr_place fix_known_index(mr_place place, int64_t extent)
{
    const mr_array *known = place.index ? mr_value_known(node_base(place.index)) : NULL;
    if (!known || mr_shape_count(known->shape) != 1 || !mr_type_is_integer(known->type) ||
        extent == 0)
        return place;
    return (mr_place){.start = (int64_t)CLAMP(mr_array_real(known, 0), 0, (double)(extent - 1))};
}

mr_value *mr_view(mr_unit *unit, mr_value *value, mr_shape shape, const mr_place *given)
{
    if (!value || mr_failed(unit))
        return NULL;
    mr_place places[MR_MAX_RANK] = {{0}};
    node *operands[1 + MR_MAX_RANK] = {value};
    int count = 1;
    view_place *kept = graph_allocate(unit->graph, value->shape.rank * sizeof(view_place), NULL);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        /* A bounded value's rows are looked up, since only that keeps its length out of it. */
        places[axis] =
            value->length ? given[axis] : fix_known_index(given[axis], value->shape.extent[axis]);
        const mr_place *place = &places[axis];
        if (!place_fits(place, value->shape.extent[axis], shape)) {
            mr_fail(unit, "a view of shape %s reaches outside axis %d of its input, of shape %s",
                    mr_shape_text(shape).text, axis, mr_shape_text(value->shape).text);
            return NULL;
        }
        kept[axis] = (view_place){place->axis, place->start, place->step, 0};
        if (place->step && !place->index && shape.extent[place->axis] == 1)
            kept[axis].step = 1; /* any step reaches the one element, and a huge one overflows */
        if (place->index) {
            kept[axis] = (view_place){.operand = count};
            operands[count++] = place->index;
        }
    }
    if (keeps_order(value, shape, places))
        return mr_reshape(unit, value, shape);
    return node_new(unit, &(node){.kind = NODE_VIEW,
                                  .type = value->type,
                                  .shape = shape,
                                  .operand_count = count,
                                  .operands = operands,
                                  .places = kept});
}

mr_value *mr_broadcast(mr_unit *unit, mr_value *value, mr_shape shape)
{
    const mr_shape own = mr_value_shape(value);
    mr_shape both;
    if (!mr_shape_broadcast(own, shape, &both) || !mr_shape_equal(both, shape)) {
        mr_fail(unit, "the shape %s does not broadcast to %s", mr_shape_text(own).text,
                mr_shape_text(shape).text);
        return NULL;
    }
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < own.rank; axis++)
        places[axis] = (mr_place){axis + shape.rank - own.rank, 0, own.extent[axis] != 1};
    return mr_view(unit, value, shape, places);
}

mr_value *mr_transpose(mr_unit *unit, mr_value *value, const int *axes)
{
    mr_shape shape = mr_value_shape(value);
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!has_axis(unit, value, axes[axis]))
            return NULL;
        if (places[axes[axis]].step)
            mr_fail(unit, "axis %d is named twice", axes[axis]);
        places[axes[axis]] = (mr_place){.axis = axis, .step = 1};
        shape.extent[axis] = value->shape.extent[axes[axis]];
    }
    return mr_view(unit, value, shape, places);
}

mr_value *mr_move_axis(mr_unit *unit, mr_value *value, int from, int to)
{
    if (!has_axis(unit, value, from) || !has_axis(unit, value, to))
        return NULL;
    int axes[MR_MAX_RANK] = {0};
    for (int axis = 0, next = 0; axis < value->shape.rank; axis++) {
        next += next == from;
        axes[axis] = axis == to ? from : next++;
    }
    return mr_transpose(unit, value, axes);
}

/* A view that changes one axis, to `extent` elements found by `place`. */
static node *view_along(mr_unit *unit, node *value, int64_t extent, mr_place place)
{
    mr_shape shape = value->shape;
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < shape.rank; axis++)
        places[axis] = (mr_place){.axis = axis, .step = 1};
    places[place.axis] = place;
    shape.extent[place.axis] = extent;
    return mr_view(unit, value, shape, places);
}

mr_value *mr_slice(mr_unit *unit, mr_value *value, int axis, int64_t start, int64_t step,
                   int64_t count)
{
    if (!has_axis(unit, value, axis))
        return NULL;
    return view_along(unit, value, count, (mr_place){axis, start, step});
}

/* The coordinates along `axis` of the value, lengthened to `extent`, counted from `origin`. */
static node *coordinates_from(mr_unit *unit, const node *value, int axis, int64_t extent,
                              int64_t origin)
{
    mr_shape shape = value->shape;
    shape.extent[axis] = extent;
    return MR_EXPR(unit, "a - b", mr_coordinate(unit, shape, axis),
                   mr_varying(unit, mr_literal_integer(unit, origin)));
}

static node *zeros(mr_unit *unit, mr_type type, mr_shape shape)
{
    double nothing[2] = {0, 0};
    return mr_broadcast(unit, mr_constant(unit, &(mr_array){type, MR_SCALAR, nothing}), shape);
}

node *pad_new(mr_unit *unit, node *value, pad_info pad, int64_t after)
{
    if (!value || pad.before + after == 0)
        return value;
    mr_shape shape = value->shape;
    shape.extent[pad.axis] += pad.before + after;
    return node_new(unit, &(node){.kind = NODE_PAD,
                                  .type = value->type,
                                  .shape = shape,
                                  .operand_count = 1,
                                  .operands = &value,
                                  .pad = pad});
}

node *pad_at(mr_unit *unit, node *value, pad_info pad, node *places)
{
    node *at = MR_EXPR(unit, "a - b", places, mr_literal_integer(unit, pad.before));
    if (!at)
        return NULL;
    node *size = mr_literal_integer(unit, value->shape.extent[pad.axis]);
    node *index = at;
    if (pad.edge == MR_REFLECT || pad.edge == MR_MIRROR || pad.edge == MR_WRAP)
        index = mr_formula(unit, MR_I64, "return mr_edge_i64(a, b, c);", NULL,
                           MR_VALUES(at, size, mr_literal_integer(unit, pad.edge)));
    node *padded =
        view_along(unit, value, at->shape.extent[pad.axis], (mr_place){pad.axis, .index = index});
    if (pad.edge != MR_CONSTANT)
        return padded;
    return gate_choose(unit, MR_EXPR(unit, "a >= 0 and a < b", at, size), padded,
                       zeros(unit, value->type, MR_SCALAR));
}

mr_value *mr_pad(mr_unit *unit, mr_value *value, int axis, int64_t before, int64_t after,
                 mr_edge edge)
{
    if (!has_axis(unit, value, axis))
        return NULL;
    if (before < 0 || after < 0 || before > MR_MAX_ELEMENTS || after > MR_MAX_ELEMENTS) {
        mr_fail(unit, "a width of padding is negative or too large");
        return NULL;
    }
    if (value->shape.extent[axis] > 0 || before + after == 0)
        return pad_new(unit, value, (pad_info){axis, edge, before}, after);
    if (edge != MR_CONSTANT)
        mr_fail(unit, "axis %d is empty, so only the mode `constant` can pad it", axis);
    mr_shape shape = value->shape;
    shape.extent[axis] = before + after;
    return zeros(unit, value->type, shape);
}

/* Halving keeps the depth of the choices logarithmic. */
static node *join(mr_unit *unit, int axis, int count, node *const *values)
{
    if (count == 1)
        return values[0];
    node *first = join(unit, axis, count / 2, values);
    node *second = join(unit, axis, count - count / 2, values + count / 2);
    if (!first || !second)
        return NULL;
    const int64_t split = first->shape.extent[axis];
    const int64_t rest = second->shape.extent[axis];
    if (split == 0 || rest == 0)
        return split ? first : second;
    node *at = coordinates_from(unit, first, axis, split + rest, split);
    return gate_choose(unit, MR_EXPR(unit, "a < 0", at),
                       pad_new(unit, first, (pad_info){axis, EDGE_UNUSED, 0}, rest),
                       pad_new(unit, second, (pad_info){axis, EDGE_UNUSED, split}, 0));
}

mr_value *mr_concat(mr_unit *unit, int axis, int count, mr_value *const *values)
{
    if (count < 1)
        mr_fail(unit, "there is nothing to join");
    for (int place = 0; place < count && has_axis(unit, values[place], axis); place++) {
        const node *first = values[0];
        const node *other = values[place];
        mr_shape shape = other->shape;
        shape.extent[axis] = first->shape.extent[axis];
        if (!mr_shape_equal(shape, first->shape))
            mr_fail(unit, "the shapes %s and %s may differ only along axis %d",
                    mr_shape_text(first->shape).text, mr_shape_text(other->shape).text, axis);
        if (other->type != first->type)
            mr_fail(unit, "the types %s and %s differ: cast them to one", mr_type_name(first->type),
                    mr_type_name(other->type));
        if (other->length && axis == 0)
            mr_fail(unit, "rows cannot be joined when their number is known only while running");
    }
    return mr_failed(unit) ? NULL : join(unit, axis, count, values);
}
