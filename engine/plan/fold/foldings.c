/* The foldings of a fold: their state, and making tasks or maps of them. */
#include "base/hardware.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/fold/fold.h"

static state_layout add_states(const node *fold, state_layout layout)
{
    node *const *values = fold->operands;
    for (int place = 0; place < fold_folding_count(fold); place++) {
        const int count = fold_folding(fold, place)->count;
        layout = state_add(layout, state_members(count, values, NULL, NULL), NULL);
        values += count;
    }
    return layout;
}

int fold_state_bytes(const node *fold, int bytes)
{
    return add_states(fold, (state_layout){bytes, 1}).bytes;
}

int64_t fold_padded_bytes(const node *fold)
{
    const state_layout all = add_states(fold, (state_layout){0, 1});
    return state_add(all, (state_layout){0, all.alignment}, NULL).bytes;
}

void fold_anew(mr_unit *unit, const node *fold, const fold_info *how, mr_shape shape, node **values)
{
    mr_task *task = task_new(unit, NODE_FOLD);
    if (task)
        task->info->fold = *how;
    for (int place = 0; place < fold->operand_count; place++)
        task_add_operand(task, values[place]);
    for (int place = 0; place < fold->operand_count; place++) {
        values[place] = task_add_result(task, mr_value_type(values[place]), shape);
        if (values[place])
            values[place]->unit = fold->results[place]->unit;
    }
}

/* The elements at one place, counted in C order, along the folded axes. */
static node *element_at(mr_unit *unit, node *value, unsigned axes, int64_t place)
{
    for (int axis = mr_value_shape(value).rank - 1; value && axis >= 0; axis--) {
        const int64_t extent = value->shape.extent[axis];
        if (axes >> axis & 1) {
            value = mr_slice(unit, value, axis, place % extent, 1, 1);
            place /= extent;
        }
    }
    return value;
}

void fold_write_out(mr_unit *unit, const mr_folding *folding, unsigned axes, node **values)
{
    const int last = folding->count > 1;
    node *whole[] = {values[0], values[last]};
    g_autoptr(GString) state = g_string_new(NULL);
    for (int place = 0; place <= last; place++) {
        g_string_append_printf(state, "%1$s a%2$d = %3$c, b%2$d = %4$c; ",
                               mr_type_name(register_type(whole[place]->type)), place,
                               'a' + 2 * place, 'b' + 2 * place);
        values[place] = element_at(unit, whole[place], axes, 0);
    }
    const int64_t count = values[0] ? node_count(whole[0]) / node_count(values[0]) : 0;
    for (int64_t next = 1; next < count; next++) {
        node *operands[] = {values[0], element_at(unit, whole[0], axes, next), values[last],
                            element_at(unit, whole[1], axes, next)};
        for (int place = 0; place <= last; place++)
            values[place] = mr_formula(
                unit, whole[place]->type,
                mr_format(unit, "%s{\n%s\n}\nreturn a%d;", state->str, folding->merge, place), NULL,
                2 * folding->count, operands);
    }
}
