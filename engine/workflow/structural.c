/* The list of structural unit types, and the two small ones: map and select. */
#include "engine/workflow/structural.h"

const structural_type *const structural_types[] = {&map_type,      &select_type, &loop_type,
                                                   &workflow_type, &grad_type,   NULL};

const structural_type *structural_find(const mr_unit_type *type)
{
    return type->define ? NULL : (const structural_type *)type;
}

static void build_map(mr_unit *unit, G_GNUC_UNUSED entry *self)
{
    mr_output(unit, "out", mr_input(unit, "expr"));
}

const structural_type map_type = {
    .type.name = "map",
    .type.help = "Computes an expression, element by element. It is the type of a unit that is "
                 "just arithmetic, such as `y: 2 * x`.",
    .type.attributes =
        (const mr_attribute[]){
            {"expr", MR_INPUT, "The expression."},
            {"out", MR_OUTPUT, "Its value."},
            {NULL},
        },
    .build = build_map,
};

static bool fail_on_case(mr_unit *unit, const tree *by, const char *text, const tree *cases)
{
    nearest_name search = {.wanted = text};
    g_autoptr(GString) known = g_string_new(NULL);
    for (int place = 0; place < cases->count; place++) {
        nearest_offer(&search, cases->keys[place]->text);
        g_string_append_printf(known, "%s%s", place ? ", " : "", cases->keys[place]->text);
    }
    return unit_fail_at(unit, by->where, "'%s'%s%s%s is none of the cases: %s%s", text,
                        *by->text == '$' ? ", from " : "", *by->text == '$' ? by->text : "",
                        *by->text == '$' ? "," : "", known->str, nearest_hint(&search).text);
}

static bool declare_select(mr_unit *unit, entry *self)
{
    const tree *by = entry_attribute(self, "by")->value;
    const tree *cases = entry_attribute(self, "cases")->value;
    const tree *otherwise = entry_attribute(self, "otherwise")->value;
    const char *text = parameters_print(unit, self->scope->inclusion->parameters, by);
    for (int place = 0; place <= cases->count && !mr_failed(unit); place++) {
        const bool is_case = place < cases->count;
        const tree *source = is_case ? cases->items[place] : otherwise;
        const bool is_picked = is_case ? strcmp(cases->keys[place]->text, text) == 0 : !self->data;
        clause *declared = source ? clause_declare(unit, self->scope, self, source,
                                                   is_picked ? USE_DATA : USE_UNPICKED)
                                  : NULL;
        if (is_picked)
            self->data = declared;
    }
    return !mr_failed(unit);
}

static void build_select(mr_unit *unit, entry *self)
{
    if (self->data)
        mr_output(unit, "out", clause_evaluate(unit, self->data));
    else
        fail_on_case(unit, entry_attribute(self, "by")->value, mr_text(unit, "by"),
                     entry_attribute(self, "cases")->value);
}

const structural_type select_type = {
    .type.name = "select",
    .type.help =
        "Picks one of several inputs by a parameter's text, when the workflow loads. Units "
        "that feed only the cases not picked are dropped, and their files never opened.",
    .type.attributes =
        (const mr_attribute[]){
            {"by", MR_TEXT, "The text to look for among the cases, usually a parameter."},
            {"cases", (mr_attribute_kind)STRUCTURAL_MAPPING, "An expression for each text."},
            {"otherwise", (mr_attribute_kind)STRUCTURAL_INPUT,
             "The expression for any other text, which is an error if this is left out.",
             .optional = true},
            {"out", MR_OUTPUT, "The value of the case that was picked."},
            {NULL},
        },
    .declare = declare_select,
    .build = build_select,
};
