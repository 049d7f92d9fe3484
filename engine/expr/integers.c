/* Operations on integers that no one type would get right. */
#include "engine/expr/integers.h"

#include "engine/expr/functions.h"

#include <math.h>

static node *compare(mr_unit *unit, const char *sign, node *a, node *b)
{
    return function_call(unit, function_find(sign), 2, (node *[]){a, b});
}

/* What a comparison gives if its left side is the lesser, or else if it is the greater. */
static bool outcome(const char *sign, bool left_is_less)
{
    return *sign == '!' || *sign == (left_is_less ? '<' : '>');
}

/* Compares with the whole number beside `bound`, so that the integers are never rounded. */
static node *compare_with_float(mr_unit *unit, const char *sign, node *integers, double bound)
{
    const bool rounds_up = g_str_equal(sign, "<") || g_str_equal(sign, ">=");
    const double whole = rounds_up ? ceil(bound) : floor(bound);
    const bool is_unordered = isnan(bound) || (whole != bound && strchr("=!", *sign));
    if (is_unordered || whole >= 0x1p64 || whole < -0x1p63) {
        const bool always = is_unordered ? *sign == '!' : outcome(sign, whole > 0);
        return compare(unit, always ? "==" : "!=", integers, integers);
    }
    const element same = whole < 0x1p63 ? element_integer(MR_I64, (int64_t)whole)
                                        : element_integer(MR_U64, (int64_t)(uint64_t)whole);
    return compare(unit, sign, integers, constant_scalar(unit, same));
}

static bool is_real_literal(const node *value)
{
    return value->type == MR_F32 && value->shape.rank == 0 && constant_is_literal(value);
}

static node *compare_integers_with(mr_unit *unit, const char *sign, node *integers, node *other)
{
    if (mr_type_is_integer(integers->type) && is_real_literal(other))
        return compare_with_float(unit, sign, integers, mr_array_real(mr_value_known(other), 0));
    if (integers->type != MR_U64 || !mr_type_is_integer(other->type) || is_never_negative(other))
        return NULL;
    return MR_EXPR(unit, outcome(sign, false) ? "a < 0 or b" : "a >= 0 and b", other,
                   compare(unit, sign, integers, mr_cast(unit, other, MR_U64)));
}

node *integer_comparison(mr_unit *unit, const char *sign, node *a, node *b)
{
    const char turned[] = {*sign == '<' ? '>' : *sign == '>' ? '<' : *sign, sign[1], 0};
    node *result = compare_integers_with(unit, sign, a, b);
    return result ? result : compare_integers_with(unit, turned, b, a);
}

/* Differences of times and counts are signed, and `id - 1` is not. No type has room for both. */
node *integer_difference(mr_unit *unit, node *a, node *b)
{
    if (common_type(2, (node *[]){a, b}) != MR_U64)
        return NULL;
    const bool is_step = constant_is_literal(b) && !b->is_wide && b->type != MR_U64;
    node *both[] = {promote(unit, a, MR_U64), promote(unit, b, MR_U64)};
    node *result = operation_new(unit, "-", OP_SUBTRACT, is_step ? MR_U64 : MR_I64, 2, both);
    if (is_step)
        return if_fitting(unit, result, MR_EXPR(unit, "a >= b", a, b),
                          "a u64 minus a number is below zero: cast it with i64() first");
    return if_fitting(unit, result, MR_EXPR(unit, "(a < b) == (c < 0)", a, b, result),
                      "a difference of u64 numbers does not fit i64: cast with f64() first");
}

/* Sums and products are right modulo 2^64, however large they were on the way. */
static bool find_bits(const node *value, uint64_t *bits)
{
    if (!constant_is_literal(value) || value->shape.rank)
        return false;
    const bool is_integer = mr_type_is_integer(value->type);
    *bits = is_integer ? (uint64_t)element_get(mr_value_known(value), 0).integer
                       : value->constant->whole_bits;
    return is_integer || value->constant->is_whole;
}

static uint64_t power_of(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return power;
}

void whole_power_note(node *result, operation op, int count, node *const *operands)
{
    uint64_t a, b, bits;
    if (!result || count > 2 || !is_real_literal(result) || !find_bits(operands[0], &a) ||
        !find_bits(operands[count - 1], &b))
        return;
    switch (op) {
    case OP_NEGATE: bits = -a; break;
    case OP_ADD: bits = a + b; break;
    case OP_SUBTRACT: bits = a - b; break;
    case OP_MULTIPLY: bits = a * b; break;
    case OP_POWER:
        if (b > 64)
            return;
        bits = power_of(a, b);
        break;
    default: return;
    }
    constant_info *info = (constant_info *)result->constant;
    info->is_whole = true;
    info->whole_bits = bits;
}

node *whole_power_take(mr_unit *unit, node *value)
{
    if (!is_real_literal(value) || !value->constant->is_whole)
        return value;
    const double near = mr_array_real(mr_value_known(value), 0);
    const int64_t bits = (int64_t)value->constant->whole_bits;
    const element whole = element_integer(bits < 0 && near > 0 ? MR_U64 : MR_I64, bits);
    const bool fits = fabs(creal(whole.number) - near) <= fabs(creal(whole.number)) * 1e-9;
    return fits ? constant_written(unit, whole) : value;
}
