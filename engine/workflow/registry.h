/* The unit types that a workflow can use: structural, built-in, and from plugins. */
#pragma once

#include "engine/graph/node.h"

#include <millrace/workflow.h>

typedef struct {
    graph *memory;
    GPtrArray *types;    /* mr_unit_type, laid out as this library knows it */
    GHashTable *by_name; /* the same */
    GHashTable *own;     /* the built-in ones, also those that a plugin's hide */
    GHashTable *origins; /* the path of the plugin for each type that came from one */
    GHashTable *plugins; /* those taken so far */
    GHashTable *files;   /* the real paths of those that are written in YAML */
} registry;

/* With the plugins of $MILLRACE_PLUGIN_PATH and of `paths`, which is NULL or ends with NULL. It
 * lasts as long as `memory`. */
registry *registry_new(graph *memory, const char *const *paths, mr_error **error);
/* A plugin stays loaded until the process ends. Loading it again changes nothing. */
bool registry_load(registry *self, const char *path, mr_error **error);
/* Takes the types of a plugin that is in memory. `path` is NULL for the library's own. */
bool registry_add(registry *self, const mr_plugin *plugin, const char *path, mr_error **error);
/* Whether no plugin may hide this built-in type. */
bool registry_is_reserved(const mr_unit_type *type);
/* By its name as it is, or else in lower case. NULL if there is none. */
const mr_unit_type *registry_find(const registry *self, const char *name, bool is_built_in);
