/* Element-wise nodes other than expressions: coordinates, formulas, checks and lengths. */
#include "engine/graph/task.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_FORMULA_VALUES = 26 };

mr_value *mr_coordinate(mr_unit *unit, mr_shape shape, int axis)
{
    if (axis < 0 || axis >= shape.rank) {
        mr_fail(unit, "the shape %s has no axis %d", mr_shape_text(shape).text, axis);
        return NULL;
    }
    for (int other = 0; other < shape.rank; other++)
        shape.extent[other] = other == axis ? shape.extent[axis] : 1;
    return node_new(unit,
                    &(node){.kind = NODE_COORDINATE, .type = MR_I64, .shape = shape, .axis = axis});
}

static node *broadcasting_node(mr_unit *unit, node pattern)
{
    for (int place = 0; place < pattern.operand_count; place++) {
        const mr_shape shape = mr_value_shape(pattern.operands[place]);
        if (!mr_shape_broadcast(pattern.shape, shape, &pattern.shape))
            mr_fail(unit, "the shapes %s and %s do not broadcast",
                    mr_shape_text(pattern.shape).text, mr_shape_text(shape).text);
    }
    return node_new(unit, &pattern);
}

mr_value *mr_named_formula(mr_unit *unit, mr_type type, const char *body, const char *helpers,
                           const char *const *names, int count, mr_value *const *values)
{
    if (count > MAX_FORMULA_VALUES)
        mr_fail(unit, "a formula takes at most %d values", MAX_FORMULA_VALUES);
    if (mr_failed(unit))
        return NULL;
    const char **kept = names ? mr_allocate(unit, (size_t)count * sizeof *kept, NULL) : NULL;
    for (int place = 0; kept && place < count; place++)
        kept[place] = mr_format(unit, "%s", names[place]);
    return broadcasting_node(unit,
                             (node){
                                 .kind = NODE_FORMULA,
                                 .type = type,
                                 .operand_count = count,
                                 .operands = (node **)values,
                                 .formula = {mr_format(unit, "%s", body),
                                             helpers ? mr_format(unit, "%s", helpers) : NULL, kept},
                             });
}

mr_value *mr_formula(mr_unit *unit, mr_type type, const char *body, const char *helpers, int count,
                     mr_value *const *values)
{
    return mr_named_formula(unit, type, body, helpers, NULL, count, values);
}

node *formula_plain(mr_unit *unit, mr_type type, const char *body, int count, node *const *values)
{
    node *fresh = mr_formula(unit, type, body, NULL, count, values);
    if (fresh)
        fresh->formula.is_plain = true;
    return fresh;
}

mr_value *mr_checked(mr_unit *unit, mr_value *value, mr_value *condition, const char *message)
{
    condition = mr_cast(unit, condition, MR_BOOL);
    const mr_array *known = mr_value_known(condition);
    const bool adds_no_axes =
        known && (known->shape.rank == 0 || mr_shape_equal(known->shape, mr_value_shape(value)));
    if (adds_no_axes && !memchr(known->data, 0, mr_array_bytes(known)))
        return value;
    /* A closed gate's value may still be computed, and then dropped. */
    if (unit->gate)
        condition = MR_EXPR(unit, "a or not b", condition, unit->gate);
    if (mr_failed(unit))
        return NULL;
    return broadcasting_node(unit, (node){
                                       .kind = NODE_CHECK,
                                       .type = mr_value_type(value),
                                       .operand_count = 2,
                                       .operands = (node *[]){value, condition},
                                       .message = mr_format(unit, "%s", message),
                                   });
}

mr_value *mr_bounded(mr_unit *unit, mr_value *value, mr_value *length)
{
    if (!value || !length || value->shape.rank == 0 || node_count(length) != 1) {
        mr_fail(unit, "a bounded value needs a first axis, and one number as its length");
        return NULL;
    }
    length =
        MR_EXPR(unit, "clip(i64(a), 0, b)", mr_as_count(unit, mr_reshape(unit, length, MR_SCALAR)),
                mr_literal_integer(unit, value->shape.extent[0]));
    return node_new(unit, &(node){.kind = NODE_RESHAPE,
                                  .type = value->type,
                                  .shape = value->shape,
                                  .operand_count = 1,
                                  .operands = &value,
                                  .length = length});
}

mr_value *mr_length(mr_unit *unit, mr_value *value)
{
    if (value && value->length)
        return value->length;
    return mr_varying(
        unit, mr_literal_integer(unit, value && value->shape.rank ? value->shape.extent[0] : 1));
}

node *copy_new(mr_unit *unit, node *value, const loop_frame *loop)
{
    node *copy = node_new(unit, &(node){.kind = NODE_COPY,
                                        .type = mr_value_type(value),
                                        .shape = mr_value_shape(value),
                                        .operand_count = 1,
                                        .operands = &value});
    if (copy)
        node_enter_loop(copy, loop);
    return copy;
}

mr_type register_type(mr_type type)
{
    return type == MR_BOOL ? MR_U8 : type == MR_F16 ? MR_F32 : type;
}

static char *real_text(double number, mr_type type)
{
    const float single = (float)number;
    if (type == MR_F32)
        number = single;
    if (!isfinite(number))
        return g_strdup_printf("(%s)%s", mr_type_name(type),
                               isnan(number) ? "MR_NAN"
                               : number > 0  ? "MR_INFINITY"
                                             : "-MR_INFINITY");
    const mr_array array = {type, MR_SCALAR, type == MR_F32 ? (void *)&single : &number};
    const mr_short_text digits = mr_array_text(&array, 0);
    return g_strdup_printf(signbit(number) ? "(%s%s%s)" : "%s%s%s", digits.text,
                           strpbrk(digits.text, ".e") ? "" : ".0", type == MR_F32 ? "f" : "");
}

char *literal_text(const mr_array *array, int64_t place)
{
    const mr_type type = register_type(array->type);
    const mr_array held = {array->type == MR_BOOL ? MR_U8 : array->type, array->shape, array->data};
    if (type == MR_I64 && ((const int64_t *)array->data)[place] == INT64_MIN)
        return g_strdup("MR_LOWEST_i64");
    if (mr_type_is_integer(type))
        return g_strdup_printf("(%s)%s%s", mr_type_name(type), mr_array_text(&held, place).text,
                               type == MR_U64 ? "UL" : "");
    g_autofree char *real = real_text(mr_array_real(array, place), mr_type_real(type));
    if (!mr_type_is_complex(type))
        return g_steal_pointer(&real);
    g_autofree char *imaginary = real_text(mr_array_imaginary(array, place), mr_type_real(type));
    return g_strdup_printf("mr_%s(%s, %s)", mr_type_name(type), real, imaginary);
}
