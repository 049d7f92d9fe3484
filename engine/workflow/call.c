/* Calls of units in expressions. Each becomes the mapping that would declare the same unit, and so
 * is checked, built and shown as any other. */
#include "engine/workflow/signature.h"

typedef struct {
    GPtrArray *keys, *items;
} pairs;

typedef struct {
    mr_unit *unit;
    graph *memory;
    const term *call;
    signature form;
    GStrv words; /* see builtin_function */
    pairs attributes;
    pairs others; /* keywords for the attribute that is a mapping */
} binder;

static char *attribute_for(GStrv words, const argument *given)
{
    const size_t length = given->keyword_length;
    for (; *words; words++)
        if (strncmp(*words, given->keyword, length) == 0 && (*words)[length] == ':')
            return signature_attribute(*words);
    return g_strndup(given->keyword, length);
}

static bool knows_keywords(signature form, const GArray *arguments)
{
    g_auto(GStrv) words = signature_words(form);
    for (guint place = 0; place < arguments->len; place++) {
        const argument *given = &g_array_index(arguments, argument, place);
        g_autofree char *name = given->keyword ? attribute_for(words, given) : NULL;
        if (name && attribute_place(form.type, name) < 0 && !g_strv_contains(common_keys, name))
            return false;
    }
    return true;
}

/* A plugin's type comes first, so that no later built-in name changes what a workflow means. */
static signature find_signature(const scope *within, const term *call)
{
    const registry *known = within->loader->registry;
    const mr_unit_type *type = scope_find_type(within, call->name);
    signature form = {call->name, type};
    if (type && g_hash_table_contains(known->origins, type))
        return form;
    for (const builtin_function *each = builtin_functions; each->name; each++) {
        type = strcmp(each->name, call->name) ? NULL : registry_find(known, each->type, true);
        if (!type)
            continue;
        form =
            (signature){expression_name_length(call->name) ? call->name : type->name, type, each};
        if (knows_keywords(form, call->call->arguments))
            break;
    }
    return form;
}

static const tree *list_of(const binder *self, const argument *items, guint count, position where);

static const char *on_one_line(graph *memory, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    g_autofree char *joined = g_strjoinv(" ", lines);
    return graph_copy_bytes(memory, joined, strlen(joined) + 1);
}

static const tree *tree_of(const binder *self, const argument *given)
{
    if (given->items)
        return list_of(self, (argument *)given->items->data, given->items->len, given->where);
    g_autofree char *text = g_strndup(given->text, given->length);
    tree *made = tree_new_scalar(self->memory, text, given->where);
    made->verbatim = self->call->call->is_verbatim ? made->text : NULL;
    if (!given->is_quoted && strchr(text, '\n'))
        made->text = on_one_line(self->memory, text);
    unit_spend(self->unit, sizeof(tree) + 2 * given->length);
    return made;
}

static const tree *list_of(const binder *self, const argument *items, guint count, position where)
{
    g_autofree const tree **trees = g_new(const tree *, count);
    for (guint place = 0; place < count; place++)
        trees[place] = tree_of(self, &items[place]);
    return tree_new_collection(self->memory, (int)count, NULL, trees, where);
}

static bool has_pair(const pairs *known, const char *name)
{
    for (guint place = 0; place < known->keys->len; place++)
        if (strcmp(((const tree *)known->keys->pdata[place])->text, name) == 0)
            return true;
    return false;
}

static void add_pair(const binder *self, pairs *to, const char *name, position where,
                     const tree *value)
{
    if (to->keys->len == DOCUMENT_MAX_NAMES)
        unit_fail_at(self->unit, where, "a call has at most %d arguments", DOCUMENT_MAX_NAMES);
    if (has_pair(to, name))
        unit_fail_at(self->unit, where, "%s() has its `%s` already", self->form.name, name);
    g_ptr_array_add(to->keys, tree_new_scalar(self->memory, name, where));
    g_ptr_array_add(to->items, (tree *)value);
}

static const tree *mapping_of(const binder *self, pairs from)
{
    return tree_new_collection(self->memory, (int)from.keys->len, (const tree **)from.keys->pdata,
                               (const tree **)from.items->pdata, self->call->where);
}

static bool takes_inputs(const mr_unit_type *type, const char *name)
{
    const int place = attribute_place(type, name);
    return place >= 0 && type->attributes[place].kind == MR_INPUTS;
}

/* None leaves out what has no default. Elsewhere it seldom means the default, as in sort(x, None).
 */
static void give(binder *self, const char *name, const argument *given)
{
    const mr_unit_type *type = self->form.type;
    const int place = attribute_place(type, name);
    const bool is_other =
        place < 0 && !g_strv_contains(common_keys, name) && signature_mapping(type);
    if (given->is_none && place >= 0 && !type->attributes[place].fallback)
        return;
    /* NumPy would take an array's rows for the items. */
    if (takes_inputs(type, name) && g_str_equal(name, "in") && !given->items)
        unit_fail_at(self->unit, given->where, "`%s` must be a list, as in [a, b]", name);
    add_pair(self, is_other ? &self->others : &self->attributes, name,
             given->keyword ? given->keyword_where : given->where, tree_of(self, given));
}

static void fail_on_count(const binder *self, guint most, const argument *extra)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint place = 0; place < most; place++)
        g_string_append_printf(names, "%s%.*s", place ? ", " : ": ",
                               (int)strcspn(self->words[place], ":"), self->words[place]);
    unit_fail_at(self->unit, extra->where, "%s() takes at most %u argument%s without a keyword%s",
                 self->form.name, most, most == 1 ? "" : "s", names->str);
}

static void give_arguments(binder *self)
{
    const GArray *arguments = self->call->call->arguments;
    const argument *all = (const argument *)arguments->data;
    guint positional = 0;
    while (positional < arguments->len && !all[positional].keyword)
        positional++;
    for (guint place = 0; place < arguments->len && !mr_failed(self->unit); place++) {
        const char *word = place < positional ? self->words[place] : NULL;
        if (place < positional && (!word || *word == '*')) {
            fail_on_count(self, place, &all[place]);
            return;
        }
        g_autofree char *name =
            word ? signature_attribute(word) : attribute_for(self->words, &all[place]);
        if (word && g_str_has_suffix(word, "...") &&
            (place + 1 < positional || takes_inputs(self->form.type, name))) {
            add_pair(self, &self->attributes, name, all[place].where,
                     list_of(self, &all[place], positional - place, all[place].where));
            place = positional - 1;
        } else {
            give(self, name, &all[place]);
        }
    }
}

static void fix(binder *self, const char *name, const char *value)
{
    const position where = self->call->where;
    add_pair(self, &self->attributes, name, where, tree_new_scalar(self->memory, value, where));
}

static const tree *bind(mr_unit *unit, graph *memory, const term *call, signature form)
{
    g_auto(GStrv) words = signature_words(form);
    g_autoptr(GPtrArray) keys = g_ptr_array_new(), items = g_ptr_array_new();
    g_autoptr(GPtrArray) other_keys = g_ptr_array_new(), other_items = g_ptr_array_new();
    binder self = {unit, memory, call, form, words, {keys, items}, {other_keys, other_items}};
    fix(&self, "type", form.type->name);
    for (int place = 0; form.function && form.function->fixed[place]; place += 2)
        fix(&self, form.function->fixed[place], form.function->fixed[place + 1]);
    give_arguments(&self);
    if (form.function && form.function->fallback[0] &&
        !has_pair(&self.attributes, form.function->fallback[0]))
        fix(&self, form.function->fallback[0], form.function->fallback[1]);
    if (other_keys->len)
        add_pair(&self, &self.attributes, signature_mapping(form.type)->name, call->where,
                 mapping_of(&self, self.others));
    return mapping_of(&self, self.attributes);
}

static void refuse(mr_unit *unit, const scope *within, const term *call)
{
    const GPtrArray *types = within->loader->registry->types;
    nearest_name search = {.wanted = call->name};
    for (guint place = 0; place < types->len; place++)
        nearest_offer(&search, ((const mr_unit_type *)types->pdata[place])->name);
    for (const builtin_function *each = builtin_functions; each->name; each++)
        if (expression_name_length(each->name))
            nearest_offer(&search, each->name);
    expression_refuse_call(unit, call, &search);
}

static bool become(mr_unit *unit, entry *self, const term *call, signature form)
{
    const loader *owner = self->scope->loader;
    if (form.type == &loop_type.type)
        return unit_fail_at(unit, call->where, "a loop cannot be called: write it as a unit");
    if (form.type)
        self->spec = bind(unit, owner->scratch, call, form);
    else if (!owner->workflow->is_partial || function_find(call->name))
        refuse(unit, self->scope, call);
    entry_set_type(unit, self, form.type, call->name);
    return !mr_failed(unit);
}

bool call_take_whole(mr_unit *unit, entry *self)
{
    const tree *source = self->spec;
    if (!source->text || !strpbrk(source->text, "(@"))
        return true;
    g_auto(expression) parsed = {0};
    const size_t spent = *unit->spent;
    if (!clause_parse(unit, &parsed, source))
        return false;
    *unit->spent = spent;
    const term *only = &g_array_index(parsed.terms, term, 0);
    return parsed.terms->len > 1 || only->kind != TERM_UNIT || only->port ||
           become(unit, self, only, find_signature(self->scope, only));
}

entry *call_declare(mr_unit *unit, scope *within, entry *user, const term *call, use_kind kind)
{
    const signature form = find_signature(within, call);
    entry *made = scope_add_call(unit, within, user, form.name, call->where, kind);
    if (!made || !become(unit, made, call, form))
        return NULL;
    mr_unit inner = *unit;
    inner.instance = made->instance;
    entry_declare(&inner, made);
    unit->error = inner.error;
    return made;
}
