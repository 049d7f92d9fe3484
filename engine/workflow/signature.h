/* The ways to call a unit type in an expression. */
#pragma once

#include "engine/workflow/structural.h"
#include "units/builtin.h"

typedef struct {
    const char *name; /* as it is called */
    const mr_unit_type *type;
    const builtin_function *function; /* NULL to go by the type's table */
} signature;

/* The arguments that need no keyword, in order: see builtin_function. */
GStrv signature_words(signature form);
/* The name of the attribute that one of those words fills. */
char *signature_attribute(const char *word);
/* The attribute that takes all other keywords, or NULL. */
const mr_attribute *signature_mapping(const mr_unit_type *type);

/* The call by the type's own name, as Python would show it: `sort(in, axis=-1)`. NULL for a loop.
 */
char *signature_text(const mr_unit_type *type, bool is_built_in);
/* The other names that call the type. */
GStrv signature_other_names(const mr_unit_type *type, bool is_built_in);
