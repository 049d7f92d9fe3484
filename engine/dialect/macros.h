/* Expands the macros that a piece of device code defines, to learn what they declare. */
#pragma once

#include "engine/dialect/tokens.h"

typedef struct {
    const GArray *tokens;
    GHashTable *definitions; /* by the token of their name */
    GStringChunk *pasted;
    /* Macros can ask for any amount of work. Once this is spent, they stay as they are. */
    gint64 allowance;
    int depth;
} macros;

macros macros_begin(const GArray *tokens);
void macros_clear(macros *self);

/* Takes the #define or #undef from `first` to `end`. */
void macros_take(macros *self, guint first, guint end);
/* Adds the expansion of some tokens of `from` to `into`. */
void macros_expand(macros *self, const GArray *from, guint first, guint end, GArray *into);
