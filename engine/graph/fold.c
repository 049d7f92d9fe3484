/* Folds: reductions along some axes. */
#include "engine/graph/axes.h"

char *folding_identity(const mr_folding *folding, int place, mr_type type)
{
    /* Each word stands for itself in this type, as a macro would. */
    g_autoptr(GRegex) words = g_regex_new("\\bMR_(LOWEST|HIGHEST|ZERO)\\b", G_REGEX_RAW, 0, NULL);
    g_autofree char *typed = g_strconcat("\\0_", mr_type_name(type), NULL);
    return g_regex_replace(words, folding->identity[place], -1, 0, typed, 0, NULL);
}

node *folding_empty(mr_unit *unit, const mr_folding *folding, int place, mr_type type)
{
    g_autofree char *identity = folding_identity(folding, place, type);
    return mr_formula(unit, type, mr_format(unit, "return %s;", identity), NULL, 0, NULL);
}

const mr_folding *folding_copy(graph *owner, const mr_folding *folding)
{
    mr_folding *copy = graph_copy_bytes(owner, folding, sizeof(mr_folding));
    copy->merge = graph_copy_bytes(owner, folding->merge, strlen(folding->merge) + 1);
    for (int place = 0; place < MIN(folding->count, 2); place++) {
        const char *identity = folding->identity[place];
        copy->identity[place] = graph_copy_bytes(owner, identity, strlen(identity) + 1);
    }
    return copy;
}

/* A bounded value as an ordinary one, in which the rows past `length` are the identity. */
static node *mask_rows(mr_unit *unit, const mr_folding *folding, int place, node *value,
                       node *length)
{
    g_autofree char *identity = folding_identity(folding, place, value->type);
    node *counts = MR_EXPR(unit, "a < b", mr_coordinate(unit, value->shape, 0), length);
    node *masked = mr_formula(unit, value->type, mr_format(unit, "return a ? b : %s;", identity),
                              NULL, MR_VALUES(counts, value));
    if (masked)
        masked->length = NULL;
    return masked;
}

void fold_values(mr_unit *unit, const mr_folding *folding, unsigned axes, node **values)
{
    const int count = folding->count;
    mr_shape shape = mr_value_shape(values[0]);
    if (!mr_shape_broadcast(shape, mr_value_shape(values[count - 1]), &shape))
        mr_fail(unit, "the shapes of the values that it folds do not broadcast");
    if (axes >> shape.rank)
        mr_fail(unit, "it folds an axis that the shape %s lacks", mr_shape_text(shape).text);
    node *length = NULL;
    for (int place = 0; place < count; place++) {
        values[place] = mr_broadcast(unit, values[place], shape);
        if (values[place] && values[place]->length)
            length = values[place]->length;
    }
    mr_task *task = task_new(unit, NODE_FOLD);
    for (int place = 0; place < count; place++) {
        if (length && axes & 1 && values[place])
            values[place] = mask_rows(unit, folding, place, values[place], length);
        task_add_operand(task, values[place]);
    }
    if (task)
        task->info->fold = (fold_info){*folding_copy(unit->graph, folding), axes};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = axes >> axis & 1 ? 1 : shape.extent[axis];
    for (int place = 0; place < count; place++) {
        values[place] = task_add_result(task, mr_value_type(values[place]), shape);
        if (values[place] && !(axes & 1))
            values[place]->length = length;
    }
}

bool folding_has_scalars(mr_unit *unit, const mr_folding *folding, int count)
{
    if (folding->count != count)
        mr_fail(unit, "its folding has %d scalars, not %d", folding->count, count);
    return !mr_failed(unit);
}

mr_value *mr_fold(mr_unit *unit, const mr_folding *folding, unsigned axes, mr_value *value)
{
    if (!folding_has_scalars(unit, folding, 1))
        return NULL;
    fold_values(unit, folding, axes, &value);
    return value;
}

void mr_fold_pair(mr_unit *unit, const mr_folding *folding, unsigned axes, mr_value *values[2])
{
    if (folding_has_scalars(unit, folding, 2))
        fold_values(unit, folding, axes, values);
    else
        values[0] = values[1] = NULL;
}
