/* One use of a unit type in a workflow: its name, its checked attributes and its outputs. */
#pragma once

#include "engine/graph/context.h"
#include "engine/graph/workflow.h"

/* Kinds of attribute that only structural units have, and that they read for themselves. */
enum { STRUCTURAL_INPUT = 1000, STRUCTURAL_MAPPING };

/* One number, text or input of an attribute. */
typedef struct {
    const char *name; /* in a mapping */
    const char *text; /* of an input, as it was written */
    int64_t integer;  /* also a flag, a choice's place or a type */
    double real;
    node *value;
} setting_item;

typedef struct {
    bool is_present; /* given, or by default */
    bool is_list;
    position where;
    int text_line;
    int count;
    setting_item *items;
} setting;

typedef struct {
    const char *name;
    node *value; /* NULL if the unit does not make it */
} instance_output;

struct unit_instance {
    const char *name; /* with its path */
    const mr_unit_type *type;
    position where;
    mr_workflow *workflow;
    setting *settings; /* one for each of the type's attributes */
    int output_count;
    instance_output *outputs;
    int source_count;
    const unit_instance **sources; /* those whose outputs it uses */
    node *gate;                    /* with the gates around it */
    bool is_off;                   /* its `when` is false at load time */
    bool runs_code;
    bool is_unchecked; /* needs a plugin that was not loaded */
};

/* Gives -1 if the type has no such attribute. */
int attribute_place(const mr_unit_type *type, const char *name);
