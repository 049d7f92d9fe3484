/* The unit types that shape the workflow itself, and so see more of it than a unit may. */
#pragma once

#include "engine/workflow/scope.h"

typedef struct {
    mr_unit_type type;
    /* Declares the attributes of a structural kind. */
    bool (*declare)(mr_unit *unit, entry *self);
    /* If set, names the outputs, and gives each the value that it has when `when` is false. */
    bool (*prepare)(mr_unit *unit, entry *self);
    /* In place of `define`. */
    void (*build)(mr_unit *unit, entry *self);
} structural_type;

extern const structural_type map_type, select_type, loop_type, workflow_type, grad_type;
/* Ends with NULL. */
extern const structural_type *const structural_types[];

/* NULL for an ordinary type, which has a `define`. Those that are written in YAML have none. */
const structural_type *structural_find(const mr_unit_type *type);

/* Builds the units of `file` as the inside of `self`, once `give` has set its inputs and
 * parameters. */
typedef bool (*nested_giver)(mr_unit *unit, const entry *self, const scope *top);
void nested_include(mr_unit *unit, entry *self, const document *file, nested_giver give);

/* Makes the outputs of a unit that has been built no constants, if a gradient is taken by them. */
void gradients_free_variables(mr_unit *unit, entry *self);
/* Makes the values that the `grad` units of a whole workflow stand for. */
bool gradients_complete(loader *owner, mr_error **error);
