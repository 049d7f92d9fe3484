/* Prints a unit's device code so that it can share a kernel with any other.
 *
 * OpenCL C has no namespaces, so a name is changed by a macro that starts where it is declared.
 * Then the device's preprocessor decides, and a function that one backend lacks may stand in an
 * #if. */
#include "engine/dialect/scope.h"

#include "engine/dialect/outline.h"

typedef struct {
    GString *out;
    const char *scope;
    const outline *code;
    GHashTable *respelt; /* names that a macro cannot change, since members or we have them too */
    GHashTable *macros;  /* all that the scope defines */
    GString *ending;
} printer;

static bool follows_dot(const GArray *tokens, guint place)
{
    return place && TOKEN_IS_ANY(token_at(tokens, place - 1), ".", "->");
}

static bool is_exported(const token *name)
{
    return g_str_has_prefix(name->text, "mr_formula_");
}

static bool has_our_prefix(const token *name)
{
    return g_ascii_strncasecmp(name->text, "mr_", 3) == 0;
}

/* OpenCL's compilers restore a macro. NVRTC ignores those pragmas, but its only macros are ours,
 * and a scope that takes the name of one has that respelt. */
static void save_macro(printer *self, const token *name)
{
    if (!g_hash_table_add(self->macros, (void *)name))
        return;
    g_string_append_printf(self->out,
                           "#ifdef %2$.*1$s\n#define mr_%3$s_had_%2$.*1$s\n"
                           "#pragma push_macro(\"%2$.*1$s\")\n#endif\n",
                           name->length, name->text, self->scope);
    g_string_append_printf(self->ending,
                           "#ifdef mr_%3$s_had_%2$.*1$s\n#pragma pop_macro(\"%2$.*1$s\")\n"
                           "#else\n#undef %2$.*1$s\n#endif\n",
                           name->length, name->text, self->scope);
}

static void choose_means(printer *self)
{
    const outline *code = self->code;
    g_autoptr(GHashTable) members = g_hash_table_new(token_hash, token_equal);
    g_autoptr(GHashTable) tested = g_hash_table_new(token_hash, token_equal);
    for (guint place = 1; place < code->tokens->len; place++) {
        const token *word = token_at(code->tokens, place);
        if (follows_dot(code->tokens, place))
            g_hash_table_add(members, (void *)word);
        if (TOKEN_IS_ANY(word - 1, "ifdef", "ifndef", "defined") ||
            token_is(token_at(code->tokens, place - 2), "defined"))
            g_hash_table_add(tested, (void *)word);
    }
    for (guint place = 0; place < code->names->len; place++) {
        const token *name = token_at(code->names, place);
        if (is_exported(name))
            continue;
        if (g_hash_table_contains(members, name) || has_our_prefix(name))
            g_hash_table_add(self->respelt, (void *)name);
        else
            save_macro(self, name);
    }
    for (guint place = 0; place < code->defined->len; place++) {
        const token *name = token_at(code->defined, place);
        if (has_our_prefix(name) && !g_hash_table_contains(tested, name) &&
            !token_is(name, "MR_RESIDENT_GROUPS"))
            g_hash_table_add(self->respelt, (void *)name);
        else
            save_macro(self, name);
    }
}

static void print_definition(const printer *self, const token *name)
{
    g_string_append_printf(self->out, "#undef %2$.*1$s\n#define %2$.*1$s mr_%3$s_%2$.*1$s\n",
                           name->length, name->text, self->scope);
}

/* If a macro declares the name, that macro may stand in a branch that this device skips. Then the
 * word at `origin` is itself what is declared. */
static void print_renaming(const printer *self, const token *name, const token *origin)
{
    if (is_exported(name) || g_hash_table_contains(self->respelt, name))
        return;
    g_string_append_c(self->out, '\n');
    if (name->text == origin->text) {
        print_definition(self, name);
    } else {
        g_string_append_printf(self->out, "#ifdef %.*s\n", origin->length, origin->text);
        print_definition(self, name);
        g_string_append(self->out, "#else\n");
        print_definition(self, origin);
        g_string_append(self->out, "#endif\n");
    }
    g_string_append_printf(self->out, "#line %d\n", origin->line);
}

/* Whether the token names a member. `depth` counts the braces within a struct's. */
static bool is_member(const GArray *tokens, guint place, int *depth)
{
    const token *word = token_at(tokens, place);
    if (token_is(word, "{"))
        *depth += *depth || TOKEN_IS_ANY(token_at(tokens, place - 1), "struct", "union") ||
                  TOKEN_IS_ANY(token_at(tokens, place - 2), "struct", "union");
    *depth -= *depth && token_is(word, "}");
    return follows_dot(tokens, place) ||
           (*depth && TOKEN_IS_ANY(token_at(tokens, place + 1), ";", ",", "[", ":"));
}

static int by_origin(const void *first, const void *second)
{
    const token *a = first, *b = second;
    return (a->origin > b->origin) - (a->origin < b->origin);
}

void scope_print(GString *out, const char *scope, const char *source)
{
    g_auto(outline) code = outline_of(source);
    g_array_sort(code.names, by_origin);
    g_autoptr(GHashTable) respelt = g_hash_table_new(token_hash, token_equal);
    g_autoptr(GHashTable) saved = g_hash_table_new(token_hash, token_equal);
    g_autoptr(GString) ending = g_string_new(NULL);
    printer self = {out, scope, &code, respelt, saved, ending};
    choose_means(&self);
    g_string_append(out, ending->len ? "#line 1\n" : "");
    int depth = 0;
    for (guint place = 0, next = 0; place < code.tokens->len; place++) {
        const token *word = token_at(code.tokens, place);
        g_string_append_len(out, source, word->text - source);
        source = word->text;
        for (; next < code.names->len && token_at(code.names, next)->origin == place; next++)
            print_renaming(&self, token_at(code.names, next), word);
        if (!is_member(code.tokens, place, &depth) && g_hash_table_contains(respelt, word))
            g_string_append_printf(out, "mr_%s_", scope);
    }
    g_string_append_printf(out, "%s\n%s", source, ending->str);
}

void scope_print_whole(GString *out, const char *scope, const char *source)
{
    g_auto(outline) code = outline_of(source);
    g_autoptr(GHashTable) saved = g_hash_table_new(token_hash, token_equal);
    g_autoptr(GString) ending = g_string_new(NULL);
    printer self = {out, scope, &code, NULL, saved, ending};
    for (guint place = 0; place < code.defined->len; place++)
        save_macro(&self, token_at(code.defined, place));
    for (guint place = 0; place < code.names->len; place++) {
        const token *name = token_at(code.names, place);
        /* A word of the dialect may stand where a name could. */
        if (g_str_has_prefix(name->text, "MR_"))
            continue;
        save_macro(&self, name);
        print_definition(&self, name);
    }
    g_string_append_printf(out, "%s\n%s", source, ending->str);
}

void scope_print_entry(GString *out, const char *source, const char *statements)
{
    g_auto(outline) code = outline_of(source);
    g_autoptr(GHashTable) braces = g_hash_table_new(NULL, NULL);
    for (guint place = 0; place < code.kernels->len; place++)
        g_hash_table_add(braces, (void *)token_at(code.kernels, place)->text);
    for (const char *at = source; *at; at++) {
        g_string_append_c(out, *at);
        if (*at == '{' && g_hash_table_contains(braces, at))
            g_string_append(out, statements);
    }
}

bool scope_defines_macros(const char *source)
{
    g_auto(outline) code = outline_of(source);
    return code.defined->len > 0;
}
