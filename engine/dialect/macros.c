/* Expands the macros that a piece of device code defines. */
#include "engine/dialect/macros.h"

enum { MOST_TOKENS = 1 << 22, MOST_DEPTH = 100 };

/* Places among the source's tokens. The parameters, if any, stand between the name and the body. */
typedef struct {
    guint name, body, end;
    bool is_expanding;
} definition;

/* One use of a macro. Argument n lies between `commas` n and n + 1, which count the brackets. */
typedef struct {
    definition *macro;
    const GArray *from;
    GArray *commas;
} invocation;

macros macros_begin(const GArray *tokens)
{
    return (macros){tokens, g_hash_table_new_full(token_hash, token_equal, NULL, g_free),
                    g_string_chunk_new(256), MOST_TOKENS};
}

void macros_clear(macros *self)
{
    g_hash_table_unref(self->definitions);
    g_string_chunk_free(self->pasted);
}

void macros_take(macros *self, guint first, guint end)
{
    const token *name = token_at(self->tokens, first + 2);
    g_hash_table_remove(self->definitions, name);
    if (token_is(token_at(self->tokens, first + 1), "undef"))
        return;
    definition made = {first + 2, first + 3, end};
    if (name->text[name->length] == '(')
        while (made.body < end && !token_is(token_at(self->tokens, made.body++), ")"))
            ;
    g_hash_table_insert(self->definitions, (void *)name, g_memdup2(&made, sizeof made));
}

/* Gives the place past the arguments that start at `first`, or 0 if there are none. */
static guint find_arguments(macros *self, const invocation *call, guint first, guint end)
{
    int depth = 0;
    for (guint place = first; place < end && self->allowance-- > 0; place++) {
        const token *next = token_at(call->from, place);
        depth += token_is(next, "(") - token_is(next, ")");
        if (place == first && depth != 1)
            return 0;
        if (place == first || depth == 0 || (depth == 1 && token_is(next, ",")))
            g_array_append_val(call->commas, place);
        if (depth == 0)
            return place + 1;
    }
    return 0;
}

/* Gives the tokens that `word` stands for, if it is a parameter. */
static bool find_argument(macros *self, const invocation *call, const token *word, guint range[2])
{
    const GArray *commas = call->commas;
    for (guint number = 0; number + 1 < commas->len && self->allowance-- > 0; number++) {
        const guint place = call->macro->name + 2 + 2 * number;
        const token *parameter = token_at(self->tokens, place);
        const bool is_rest = token_is(parameter, "...");
        if (place + 1 >= call->macro->body ||
            !(is_rest ? token_is(word, "__VA_ARGS__") : token_equal(word, parameter)))
            continue;
        range[0] = g_array_index(commas, guint, number) + 1;
        range[1] = g_array_index(commas, guint, is_rest ? commas->len - 1 : number + 1);
        return true;
    }
    return false;
}

static void paste(macros *self, GArray *tokens, guint second)
{
    token *left = &g_array_index(tokens, token, second - 1);
    const token *right = left + 1;
    g_autofree char *text =
        g_strdup_printf("%.*s%.*s", left->length, left->text, right->length, right->text);
    left->text = g_string_chunk_insert(self->pasted, text);
    left->length += right->length;
    self->allowance -= left->length;
    g_array_remove_index(tokens, second);
}

static void substitute(macros *self, const invocation *call, GArray *into)
{
    const definition *macro = call->macro;
    bool has_left = false; /* of a ## */
    for (guint place = macro->body; place < macro->end && self->allowance > 0; place++) {
        const token *word = token_at(self->tokens, place);
        if (token_is(word, "##"))
            continue;
        const bool joins = token_is(word - 1, "##");
        const guint before = into->len;
        guint range[2];
        if (!find_argument(self, call, word, range))
            g_array_append_vals(into, word, 1);
        else if (joins || token_is(token_at(self->tokens, place + 1), "##"))
            g_array_append_vals(into, token_at(call->from, range[0]), range[1] - range[0]);
        else
            macros_expand(self, call->from, range[0], range[1], into);
        const guint added = into->len - before;
        self->allowance -= added;
        if (joins && has_left && added)
            paste(self, into, before);
        has_left = added || (joins && has_left);
    }
}

/* Gives the place past the use of a macro at `place`, or 0 if there is none. */
static guint expand_use(macros *self, const GArray *from, guint place, guint end, GArray *into)
{
    const token *name = token_at(from, place);
    definition *macro = g_hash_table_lookup(self->definitions, name);
    if (!macro || macro->is_expanding || self->allowance <= 0 || self->depth == MOST_DEPTH)
        return 0;
    g_autoptr(GArray) commas = g_array_new(FALSE, FALSE, sizeof(guint));
    const invocation call = {macro, from, commas};
    const guint past =
        macro->body > macro->name + 1 ? find_arguments(self, &call, place + 1, end) : place + 1;
    if (!past)
        return 0;
    g_autoptr(GArray) body = g_array_new(FALSE, FALSE, sizeof(token));
    self->depth++;
    substitute(self, &call, body);
    for (guint each = 0; each < body->len; each++)
        g_array_index(body, token, each).origin = name->origin;
    macro->is_expanding = true;
    macros_expand(self, body, 0, body->len, into);
    macro->is_expanding = false;
    self->depth--;
    return past;
}

void macros_expand(macros *self, const GArray *from, guint first, guint end, GArray *into)
{
    while (first < end) {
        const guint past = expand_use(self, from, first, end, into);
        if (!past)
            g_array_append_vals(into, token_at(from, first), 1);
        first = past ? past : first + 1;
    }
}
