/* The parameters of one use of a workflow file, and putting their values into text. */
#pragma once

#include "engine/graph/context.h"
#include "engine/workflow/document.h"

typedef struct parameters parameters;

/* With the file's defaults. They last as long as `memory`. */
parameters *parameters_new(graph *memory, const document *file);
/* Gives false if there is no such parameter. */
bool parameters_set(parameters *self, const char *name, const tree *value);
/* From "NAME=VALUE". */
bool parameters_assign(mr_unit *unit, parameters *self, const char *setting);
/* Fails if one has no value. */
bool parameters_check(mr_unit *unit, const parameters *self, bool is_nested, position where);
/* Each name, and then its value as text. */
GStrv parameters_list(const parameters *self);

bool parameters_has(const parameters *self, const char *name);
/* The same, but fails if there is none. */
bool parameters_require(mr_unit *unit, const parameters *self, const char *name, position where);
/* The value of the parameter if `value` is just `$name`, and else `value`. */
const tree *parameters_peek(const parameters *self, const tree *value);
/* With every `$name` replaced. One that stands alone may become a list. */
const tree *parameters_expand(mr_unit *unit, const parameters *self, const tree *value);
/* The same, as text in the unit's graph. */
const char *parameters_print(mr_unit *unit, const parameters *self, const tree *value);
/* As a literal, for an expression. */
node *parameters_value(mr_unit *unit, const parameters *self, const char *name);

/* YAML's words for true and false, in any case: also yes, no, on and off. */
bool parse_truth(const char *text, bool *truth);
