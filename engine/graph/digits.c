/* Which values need double precision. */
#include "engine/graph/digits.h"

static bool has_wide_operand(const node *user)
{
    for (int place = 0; place < user->operand_count; place++)
        if (user->operands[place]->is_wide)
            return true;
    return false;
}

bool digits_are_wide(const mr_unit *unit, const node *fresh)
{
    if (!mr_type_is_integer(fresh->type) || mr_type_size(fresh->type) <= 2)
        return false;
    const node *maker = fresh->kind == NODE_RESULT ? fresh->operands[0] : fresh;
    switch (maker->kind) {
    case NODE_HOST: return true;
    case NODE_SCATTER:
    case NODE_VIEW: return maker->operands[0]->is_wide;
    case NODE_OPERATION:
        return has_wide_operand(maker) || mr_type_real(maker->operands[0]->type) == MR_F64;
    /* Nothing is known of what a user's code computes. */
    case NODE_FORMULA:
    case NODE_DEVICE: return has_wide_operand(maker) || unit_instance_runs_code(unit->instance);
    default: return has_wide_operand(maker);
    }
}

mr_type digits_join(mr_type first, mr_type second)
{
    return (first == MR_F32 && second == MR_F64) || (first == MR_C64 && second == MR_C128) ? second
                                                                                           : first;
}

mr_value *mr_as_count(mr_unit *unit, mr_value *value)
{
    if (!value || !value->is_wide)
        return value;
    node *same = node_new(unit, &(node){.kind = NODE_RESHAPE,
                                        .type = value->type,
                                        .shape = value->shape,
                                        .operand_count = 1,
                                        .operands = &value,
                                        .length = value->length});
    if (same)
        same->is_wide = false;
    return same;
}
