/* The parameters of one use of a workflow file, and putting their values into text. */
#include "engine/workflow/parameters.h"

#include "engine/expr/expression.h"

#include <math.h>

typedef struct {
    const tree *key;
    const tree *value; /* NULL until it is given */
    node *literal;     /* once an expression has used it */
} parameter;

struct parameters {
    graph *memory;
    GHashTable *by_name;
    int count;
    parameter all[];
};

static void release(void *memory)
{
    g_hash_table_unref(((parameters *)memory)->by_name);
}

parameters *parameters_new(graph *memory, const document *file)
{
    const int count = file->params ? file->params->count : 0;
    parameters *self = graph_allocate(memory, sizeof *self + count * sizeof(parameter), release);
    *self = (parameters){memory, g_hash_table_new(g_str_hash, g_str_equal), count};
    for (int place = 0; place < count; place++) {
        const tree *key = file->params->keys[place], *value = file->params->items[place];
        self->all[place] = (parameter){key, value->is_null ? NULL : value};
        g_hash_table_insert(self->by_name, (char *)key->text, &self->all[place]);
    }
    return self;
}

bool parameters_set(parameters *self, const char *name, const tree *value)
{
    parameter *found = g_hash_table_lookup(self->by_name, name);
    if (found && !value->is_null)
        found->value = value;
    return found != NULL;
}

bool parameters_has(const parameters *self, const char *name)
{
    return g_hash_table_contains(self->by_name, name);
}

static char *name_hint(const parameters *self, const char *name)
{
    nearest_name search = {.wanted = name};
    GString *hint = g_string_new(self->count ? "; it has: " : "; it has none");
    for (int place = 0; place < self->count; place++) {
        nearest_offer(&search, self->all[place].key->text);
        g_string_append_printf(hint, "%s%s", place ? ", " : "", self->all[place].key->text);
    }
    if (search.best)
        g_string_assign(hint, nearest_hint(&search).text);
    return g_string_free(hint, FALSE);
}

bool parameters_require(mr_unit *unit, const parameters *self, const char *name, position where)
{
    if (parameters_has(self, name))
        return true;
    g_autofree char *hint = name_hint(self, name);
    return unit_fail_at(unit, where, "the workflow has no parameter '%s'%s", name, hint);
}

bool parameters_assign(mr_unit *unit, parameters *self, const char *setting)
{
    const char *sign = strchr(setting, '=');
    if (!sign)
        return unit_fail_at(unit, (position){0}, "a setting is NAME=VALUE, but '%s' has no '='",
                            setting);
    g_autofree char *name = g_strstrip(g_strndup(setting, sign - setting));
    const char *text = sign + 1;
    /* What only looks like a list, such as the pattern [ab]*.tif, stays text. */
    const tree *value =
        *text == '[' ? tree_parse(self->memory, text, strlen(text), NULL, NULL) : NULL;
    if (!value || value->kind != TREE_LIST)
        value = tree_new_scalar(self->memory, text, (position){0});
    return parameters_require(unit, self, name, (position){0}) && parameters_set(self, name, value);
}

bool parameters_check(mr_unit *unit, const parameters *self, bool is_nested, position where)
{
    g_autoptr(GString) advice = g_string_new(NULL);
    const tree *first = NULL;
    for (int place = 0; place < self->count; place++) {
        const tree *key = self->all[place].key;
        if (self->all[place].value)
            continue;
        g_string_append_printf(advice, is_nested ? "%s%s: VALUE" : "%s--set %s=VALUE",
                               !first      ? ""
                               : is_nested ? ", "
                                           : " ",
                               key->text);
        first = first ? first : key;
    }
    return !first || unit_fail_at(unit, is_nested ? where : first->where,
                                  is_nested ? "the parameter '%s' has no value; give with: {%s}"
                                            : "the parameter '%s' has no value; give %s",
                                  first->text, advice->str);
}

GStrv parameters_list(const parameters *self)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (int place = 0; place < self->count; place++) {
        g_autofree char *text = tree_text(self->all[place].value);
        g_strv_builder_add_many(list, self->all[place].key->text, text, NULL);
    }
    return g_strv_builder_end(list);
}

const tree *parameters_peek(const parameters *self, const tree *value)
{
    g_autofree char *name = NULL;
    const size_t length = value->text ? expression_parameter(value->text, &name) : 0;
    const parameter *found =
        length && !value->text[length] ? g_hash_table_lookup(self->by_name, name) : NULL;
    return found ? found->value : value;
}

static const tree *expand_scalar(mr_unit *unit, const parameters *self, const tree *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *rest = value->text; *rest;) {
        if (rest[0] != '$' || rest[1] == '$') {
            g_string_append_c(text, *rest);
            rest += *rest == '$' ? 2 : 1;
            continue;
        }
        g_autofree char *name = NULL;
        rest += expression_parameter(rest, &name);
        if (!name)
            unit_fail_at(
                unit, value->where,
                "in '%s', a '$' starts neither $name nor ${name}; write $$ for a dollar sign",
                value->text);
        if (!name || !parameters_require(unit, self, name, value->where))
            return NULL;
        const parameter *found = g_hash_table_lookup(self->by_name, name);
        if (!unit_spend(unit, found->value->weight * sizeof(tree)))
            return NULL;
        g_autofree char *part = tree_text(found->value);
        g_string_append(text, part);
    }
    return tree_new_scalar(self->memory, text->str, value->where);
}

const tree *parameters_expand(mr_unit *unit, const parameters *self, const tree *value)
{
    const tree *whole = parameters_peek(self, value);
    if (!unit_spend(unit, whole->weight * sizeof(tree)))
        return NULL;
    if (whole != value || (value->text && !strchr(value->text, '$')))
        return whole;
    if (value->kind == TREE_SCALAR)
        return expand_scalar(unit, self, value);
    if (value->kind == TREE_MAPPING) {
        unit_fail_at(unit, value->where, "expected text or a list, not a mapping");
        return NULL;
    }
    g_autofree const tree **items = g_new(const tree *, value->count);
    for (int place = 0; place < value->count; place++) {
        items[place] = parameters_expand(unit, self, value->items[place]);
        if (!items[place])
            return NULL;
    }
    return tree_new_collection(self->memory, value->count, NULL, items, value->where);
}

const char *parameters_print(mr_unit *unit, const parameters *self, const tree *value)
{
    const tree *expanded = parameters_expand(unit, self, value);
    g_autofree char *text = expanded ? tree_text(expanded) : NULL;
    return text ? mr_format(unit, "%s", text) : NULL;
}

bool parse_truth(const char *text, bool *truth)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t place = 0; place < G_N_ELEMENTS(words); place++) {
        if (g_ascii_strcasecmp(text, words[place]) == 0) {
            *truth = place % 2;
            return true;
        }
    }
    return false;
}

static bool parse_literal(const char *given, element *literal)
{
    g_autofree char *text = g_strstrip(g_strdup(given));
    bool truth;
    if (parse_truth(text, &truth)) {
        *literal = element_integer(MR_BOOL, truth);
        return true;
    }
    const char *digits = text + (*text == '-' || *text == '+');
    const size_t length = expression_number(digits, literal);
    const bool is_special = expression_constant(digits + (*digits == '.'), literal) &&
                            !isfinite(creal(literal->number));
    if (!is_special && (!length || digits[length]))
        return false;
    if (*text == '-' && literal->type == MR_U64)
        *literal = literal->integer == INT64_MIN ? element_integer(MR_I64, INT64_MIN)
                                                 : element_number(MR_F32, -literal->number);
    else if (*text == '-')
        *literal = (element){literal->type, -literal->integer, -literal->number};
    return true;
}

static node *literal_of(mr_unit *unit, const char *name, const tree *value)
{
    if (!unit_spend(unit, sizeof(node) + sizeof(constant_info)))
        return NULL;
    if (value->kind == TREE_LIST) {
        g_autofree node **items = g_new(node *, value->count);
        for (int place = 0; place < value->count; place++) {
            items[place] = literal_of(unit, name, value->items[place]);
            if (!items[place])
                return NULL;
        }
        return function_list(unit, value->count, items);
    }
    g_autofree char *text = tree_text(value);
    element literal;
    if (parse_literal(text, &literal))
        return constant_written(unit, literal);
    mr_fail(
        unit,
        "the parameter '%s' must be a number, true, false or a [list] of numbers here, not '%s'",
        name, text);
    return NULL;
}

node *parameters_value(mr_unit *unit, const parameters *self, const char *name)
{
    parameter *found = g_hash_table_lookup(self->by_name, name);
    if (!found->literal)
        found->literal = literal_of(unit, name, found->value);
    return found->literal;
}
