/* Making constants and literals, and converting their elements between types. */
#include "engine/expr/constant.h"

#include <math.h>

element element_integer(mr_type type, int64_t integer)
{
    return (element){type, integer, type == MR_U64 ? (double)(uint64_t)integer : (double)integer};
}

element element_number(mr_type type, double complex number)
{
    return (element){type, 0, number};
}

element element_get(const mr_array *array, int64_t index)
{
    if (array->type == MR_I64 || array->type == MR_U64)
        return element_integer(array->type, ((const int64_t *)array->data)[index]);
    const double real = mr_array_real(array, index);
    if (mr_type_is_integer(array->type))
        return element_integer(array->type, (int64_t)real);
    return element_number(array->type, __builtin_complex(real, mr_array_imaginary(array, index)));
}

static int64_t to_signed(element value, int64_t low, int64_t high)
{
    if (value.type == MR_U64 && value.integer < 0)
        return high;
    if (mr_type_is_integer(value.type))
        return CLAMP(value.integer, low, high);
    const double rounded = nearbyint(creal(value.number));
    if (isnan(rounded))
        return 0;
    return rounded <= (double)low ? low : rounded >= (double)high ? high : (int64_t)rounded;
}

static uint64_t to_unsigned(element value)
{
    if (mr_type_is_integer(value.type))
        return value.type == MR_U64 || value.integer > 0 ? (uint64_t)value.integer : 0;
    const double rounded = nearbyint(creal(value.number));
    return rounded >= 0x1p64 ? UINT64_MAX : rounded > 0 ? (uint64_t)rounded : 0;
}

/* Large integers would be rounded twice on their way through a double. */
static float to_single(element value)
{
    if (value.type == MR_U64)
        return (float)(uint64_t)value.integer;
    return value.type == MR_I64 ? (float)value.integer : (float)creal(value.number);
}

static uint16_t to_half(double number)
{
    const int sign = signbit(number) ? 0x8000 : 0;
    const double size = fabs(number);
    if (!(size < 65520))
        return sign | (isnan(size) ? 0x7e00 : 0x7c00);
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* The leading bit, and any carry from rounding, add to the exponent's field. */
    return sign | (((exponent + 14) << 10) + (int)nearbyint(ldexp(size, 10 - exponent)));
}

void element_put(const mr_array *array, int64_t index, element value)
{
    void *to = (char *)array->data + index * mr_type_size(array->type);
    switch (array->type) {
    case MR_BOOL: *(uint8_t *)to = value.number != 0; break;
    case MR_U8: *(uint8_t *)to = to_signed(value, 0, UINT8_MAX); break;
    case MR_I8: *(int8_t *)to = to_signed(value, INT8_MIN, INT8_MAX); break;
    case MR_U16: *(uint16_t *)to = to_signed(value, 0, UINT16_MAX); break;
    case MR_I16: *(int16_t *)to = to_signed(value, INT16_MIN, INT16_MAX); break;
    case MR_U32: *(uint32_t *)to = to_signed(value, 0, UINT32_MAX); break;
    case MR_I32: *(int32_t *)to = to_signed(value, INT32_MIN, INT32_MAX); break;
    case MR_U64: *(uint64_t *)to = to_unsigned(value); break;
    case MR_I64: *(int64_t *)to = to_signed(value, INT64_MIN, INT64_MAX); break;
    case MR_F16: *(uint16_t *)to = to_half(creal(value.number)); break;
    case MR_F32: *(float *)to = to_single(value); break;
    case MR_F64: *(double *)to = creal(value.number); break;
    case MR_C64:
        *(float complex *)to = __builtin_complex(to_single(value), (float)cimag(value.number));
        break;
    case MR_C128: *(double complex *)to = value.number; break;
    }
}

node *constant_begin(mr_unit *unit, mr_type type, mr_shape shape, bool is_literal)
{
    if (!unit_can_describe(unit))
        return NULL;
    node *made = node_new(unit, &(node){.kind = NODE_CONSTANT, .type = type, .shape = shape});
    if (!made)
        return NULL;
    mr_array array = {type, shape, NULL}, exact = array;
    const bool is_rounded = is_literal && !mr_type_is_integer(type);
    if (is_rounded)
        exact.type = mr_type_is_complex(type) ? MR_C128 : MR_F64;
    const size_t exact_bytes = is_rounded ? mr_array_bytes(&exact) : 0;
    if (!unit_spend(unit, exact_bytes + mr_array_bytes(&array)))
        return NULL;

    /* The spare byte gives an empty literal an address. */
    const size_t bytes = sizeof(constant_info) + exact_bytes + mr_array_bytes(&array) + 1;
    constant_info *info = graph_allocate(unit->graph, bytes, NULL);
    array.data = (char *)(info + 1) + exact_bytes;
    exact.data = is_literal && type != MR_BOOL ? info + 1 : NULL;
    *info = (constant_info){array, exact};
    made->constant = info;
    return made;
}

node *constant_finish(node *constant)
{
    const mr_array *array = &constant->constant->array, *best = constant_elements(constant);
    const int64_t count = best->data == array->data ? 0 : mr_shape_count(array->shape);
    for (int64_t index = 0; index < count; index++)
        element_put(array, index, element_get(best, index));
    return constant;
}

const mr_array *constant_elements(const node *constant)
{
    const constant_info *info = constant->constant;
    return info->exact.data ? &info->exact : &info->array;
}

bool constant_is_literal(const node *value)
{
    return value->kind == NODE_CONSTANT && (value->constant->exact.data || value->type == MR_BOOL);
}

node *constant_scalar(mr_unit *unit, element literal)
{
    node *made = constant_begin(unit, literal.type, MR_SCALAR, true);
    if (!made)
        return NULL;
    element_put(constant_elements(made), 0, literal);
    return constant_finish(made);
}

node *constant_written(mr_unit *unit, element literal)
{
    return constant_judge(constant_scalar(unit, literal), true);
}

node *constant_judge(node *constant, bool may_be_wide)
{
    if (!constant || !may_be_wide || !mr_type_is_integer(constant->type))
        return constant;
    const int64_t count = node_count(constant);
    for (int64_t index = 0; index < count && !constant->is_wide; index++)
        constant->is_wide = fabs(mr_array_real(&constant->constant->array, index)) > 0x1p24;
    return constant;
}

node *constant_convert(mr_unit *unit, const node *constant, mr_type type, bool is_literal)
{
    node *made = constant_begin(unit, type, constant->shape, is_literal);
    if (!made)
        return NULL;
    made->may_vary = constant->may_vary;
    const int64_t count = mr_shape_count(made->shape);
    for (int64_t index = 0; index < count; index++)
        element_put(constant_elements(made), index,
                    element_get(constant_elements(constant), index));
    return constant_judge(constant_finish(made),
                          constant->is_wide || !mr_type_is_integer(constant->type));
}

const mr_array *mr_value_known(const mr_value *value)
{
    return value && value->kind == NODE_CONSTANT ? constant_elements(value) : NULL;
}

mr_value *mr_literal(mr_unit *unit, double number)
{
    return constant_scalar(unit, element_number(MR_F32, number));
}

mr_value *mr_literal_integer(mr_unit *unit, int64_t number)
{
    return constant_scalar(unit, element_integer(MR_I64, number));
}

mr_value *mr_varying(mr_unit *unit, mr_value *value)
{
    if (!value || value->kind != NODE_CONSTANT || mr_failed(unit))
        return value;
    node *copy = node_clone(unit->graph, value);
    copy->may_vary = true;
    return copy;
}

mr_value *mr_constant(mr_unit *unit, const mr_array *array)
{
    node *made = array ? constant_begin(unit, array->type, array->shape, false) : NULL;
    if (made && mr_array_bytes(array))
        memcpy(made->constant->array.data, array->data, mr_array_bytes(array));
    return constant_judge(made, true);
}
