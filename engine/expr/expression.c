/* Keeping the terms of an expression, and turning them into nodes. */
#include "engine/expr/expression.h"

static bool has_name(const term *self)
{
    return self->kind == TERM_NAME || self->kind == TERM_PARAMETER;
}

static void clear_term(void *memory)
{
    const term *self = memory;
    if (has_name(self)) {
        g_free((char *)self->name);
        g_free((char *)self->port);
    }
}

void expression_clear(expression *self)
{
    g_clear_pointer(&self->terms, g_array_unref);
}

bool expression_add(mr_unit *unit, expression *self, term added)
{
    if (!self->terms) {
        self->terms = g_array_new(FALSE, FALSE, sizeof(term));
        g_array_set_clear_func(self->terms, clear_term);
    }
    /* A term becomes about two nodes, since many need a cast. */
    size_t cost = sizeof(term) + 2 * sizeof(node) + sizeof(constant_info);
    if (has_name(&added)) {
        added.name = g_strdup(added.name);
        added.port = g_strdup(added.port);
        cost += strlen(added.name) + (added.port ? strlen(added.port) : 0);
    }
    g_array_append_val(self->terms, added);
    return unit_spend(unit, cost);
}

static node *evaluate_term(mr_unit *unit, const term *self, node *const *operands,
                           term_lookup look_up, void *user)
{
    switch (self->kind) {
    case TERM_LITERAL: return constant_written(unit, self->literal);
    case TERM_LIST: return function_list(unit, self->count, operands);
    case TERM_CALL:
    case TERM_LINK: return function_call(unit, self->function, self->count, operands);
    default: return look_up(unit, self, user);
    }
}

node *expression_evaluate(mr_unit *unit, const expression *self, term_lookup look_up, void *user)
{
    if (!unit_can_describe(unit))
        return NULL;
    const position outer = unit->where;
    g_autofree node **stack = g_new0(node *, self->terms->len);
    node **top = stack, *value = NULL;
    for (guint place = 0; place < self->terms->len; place++) {
        const term *current = &g_array_index(self->terms, term, place);
        if (current->where.file)
            unit->where = current->where;
        top -= current->count;
        value = evaluate_term(unit, current, top, look_up, user);
        if (!value)
            break;
        *top = value;
        top += current->kind == TERM_LINK ? 2 : 1;
    }
    unit->where = outer;
    return value;
}

typedef struct {
    const char *text;
    int count;
    node *const *values;
} placeholders;

static node *look_up_placeholder(mr_unit *unit, const term *name, void *user)
{
    const placeholders *given = user;
    const int place = name->name[0] - 'a';
    element constant;
    if (name->kind == TERM_NAME && !name->port) {
        if (!name->name[1] && place >= 0 && place < given->count)
            return given->values[place];
        if (expression_constant(name->name, &constant))
            return constant_scalar(unit, constant);
    }
    mr_fail(unit, "'%s' is none of the %d values of the expression '%s'", name->name, given->count,
            given->text);
    return NULL;
}

mr_value *mr_expr(mr_unit *unit, const char *text, int count, mr_value *const *values)
{
    g_auto(expression) parsed = {0};
    if (!unit_can_describe(unit) || !expression_parse(unit, &parsed, text, unit->where, false))
        return NULL;
    return expression_evaluate(unit, &parsed, look_up_placeholder,
                               &(placeholders){text, count, values});
}
