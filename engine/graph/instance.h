/* One use of a unit type in a workflow: its name, its checked attributes and its outputs. */
#pragma once

#include "engine/graph/context.h"
#include "engine/graph/workflow.h"

/* Kinds of attribute that only structural units have, and that they read for themselves. */
enum { STRUCTURAL_INPUT = 1000, STRUCTURAL_MAPPING, STRUCTURAL_UNITS };

static inline bool kind_is_input(int kind)
{
    return kind == MR_INPUT || kind == MR_INPUTS || kind == MR_NAMED_INPUTS ||
           kind == MR_NAMED_VALUES;
}

static inline bool kind_is_numeric(int kind)
{
    return kind >= MR_INTEGER && kind <= MR_FLAG;
}

/* One number, text or input of an attribute. */
typedef struct {
    const char *name; /* in a mapping */
    const char *text; /* of an input, as written; NULL if its value says it all */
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
    GPtrArray *sources;       /* the instances whose outputs it uses */
    const char *when, *after; /* as written, or NULL */
    const loop_frame *loop;   /* around it */
    node *outer_gate;         /* of the units around it */
    node *inner_gate;         /* the same, and its own */
    bool is_off;              /* its `when` is false at load time */
    bool is_gated;            /* off, or its own `when` is known only while running */
    bool is_implied;          /* no unit, but a file's input or output, or a loop's carried value */
    bool is_unchecked;        /* needs a plugin that was not loaded */
    bool runs_code;
    bool tolerates_f32; /* in place of f64, in the nodes that it has made from this one on */
    int first_tolerant_node;
    const char *last_warning; /* from mr_live_warn(), or NULL */
};

/* Gives -1 if the type has no such attribute. */
int attribute_place(const mr_unit_type *type, const char *name);

#define DTYPE_CHOICES "bool u8 i8 u16 i16 u32 i32 u64 i64 f16 f32 f64 c64 c128"
/* The place of `word`, in any letter case, among choices parted by spaces. Or -1. */
int choice_place(const char *choices, const char *word);
