/* Loading and describing workflows. Nothing here needs a device. */
#ifndef MILLRACE_WORKFLOW_H
#define MILLRACE_WORKFLOW_H

#include <millrace/claims.h>
#include <millrace/events.h>

typedef struct mr_workflow mr_workflow;

/* One of the names under a workflow's `inputs`. Its data is given later, by mr_run_bind(). */
typedef struct {
    const char *name;
    mr_type type;
    mr_shape shape;
} mr_declared_input;

/* Of a declared input that is not host data in C order. See buffers.h. */
typedef struct {
    const char *name;
    bool on_device;
    bool is_count; /* integers that widen no float to f64, as a loop's counter does not */
    /* In elements, for each axis, or NULL for C order. They may be 0 or negative, and the bound
     * data is that of the element whose indices are all 0. */
    const int64_t *strides;
} mr_layout;

typedef struct {
    size_t size;                     /* sizeof(mr_load_options) */
    const char *const *settings;     /* "NAME=VALUE" for parameters; ends with NULL */
    const char *const *plugins;      /* paths; ends with NULL */
    const mr_declared_input *inputs; /* ends with an entry that has no name */
    mr_listener listener;
    /* Warns of each plugin that a workflow file names, and does not load it. The units that need
     * one stay unchecked, and such a workflow can be described but not run. */
    bool skip_file_plugins;
    /* If set, is asked about each path that a unit would write. It gives NULL to keep the path, or
     * another from malloc(), which the library frees. */
    char *(*rename_output)(const char *path, void *user);
    void *rename_user;
    mr_claims *claims; /* shared with others, or NULL for the workflow's own: see claims.h */
    /* Tells apart the workflows that share claims. With one label, they count as one. */
    const char *label;
    bool outputs_on_device;   /* each must then be given to mr_run_bind_output() */
    const mr_layout *layouts; /* ends with an entry that has no name */
} mr_load_options;

/* Checks everything that can be known without a device: names, order, shapes, types and files. */
MR_API mr_workflow *mr_workflow_load(const char *path, const mr_load_options *options,
                                     mr_error **error);
/* `name` stands for the file in messages, and paths of code are relative to it. */
MR_API mr_workflow *mr_workflow_parse(const char *text, const char *name,
                                      const mr_load_options *options, mr_error **error);
MR_API void mr_workflow_free(mr_workflow *workflow);

/* JSON: a list, in dependency order, of {index, unit, type, runs_code, checked,
 * inputs: [names], outputs: [{name, dtype, shape}]}. A live source's stream has the extent -1. */
MR_API char *mr_workflow_describe(const mr_workflow *workflow);

/* JSON, from the file alone, without its parameters' values:
 * {description, params: [{name, default, help}], inputs, outputs, plugins}. */
MR_API char *mr_workflow_summarise(const char *path, mr_error **error);
MR_API char *mr_workflow_summarise_text(const char *text, const char *name, mr_error **error);

/* JSON: the unit reference, built-in and from the options' plugins, as a list of
 * {type, help, plugin, reserved, call, other_names, attributes: [{name, kind, help, default,
 * required, choices, range}]}. No plugin may hide a `reserved` type. `call` is null for a loop. */
MR_API char *mr_units_describe(const mr_load_options *options, mr_error **error);

#endif
