/* The preprocessing tokens of device code. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *text; /* in the source, unless a macro pasted it together */
    int length;
    int line;       /* as the source's #line directives count */
    guint origin;   /* its place among the source's tokens, or that of the macro that made it */
    bool opens;     /* it is the # of a directive */
    bool directive; /* it is part of one */
} token;

/* Any text has tokens. Comments are none, and a quoted text is one. */
GArray *tokens_of(const char *source);

static inline const token *token_at(const GArray *tokens, guint place)
{
    static const token none = {""};
    return place < tokens->len ? &g_array_index(tokens, token, place) : &none;
}

static inline bool token_is(const token *self, const char *text)
{
    return strlen(text) == (size_t)self->length && memcmp(self->text, text, self->length) == 0;
}

bool token_is_any(const token *self, const char *const *texts);
#define TOKEN_IS_ANY(self, ...) token_is_any(self, (const char *const[]){__VA_ARGS__, NULL})
bool token_is_name(const token *self);

/* For tables whose keys are tokens. */
guint token_hash(const void *self);
gboolean token_equal(const void *first, const void *second);

/* The place past a directive, or past the code between two, that starts at `first`. */
guint tokens_run_end(const GArray *tokens, guint first);
