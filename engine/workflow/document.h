/* One workflow file, with the keys at its top checked. */
#pragma once

#include "engine/workflow/tree.h"

enum { DOCUMENT_VERSION = 1, DOCUMENT_MAX_MIB = 16 };
/* The most inputs, outputs, carried values and the like, which are searched one by one. */
enum { DOCUMENT_MAX_NAMES = 1000 };

typedef struct {
    const char *name; /* as messages show it */
    const char *text;
    size_t length;
    /* Each is NULL if it is left out or empty. */
    const tree *description, *params, *inputs, *plugins, *units;
    const tree *attributes; /* of a unit type: see unit_file.h */
    const tree *resumes;
    bool is_built_in;
    const tree
        *outputs; /* never NULL: a mapping of names to expressions, even if written as a list */
} document;

/* The name is not copied. */
const document *document_parse(graph *memory, const char *text, size_t length, const char *name,
                               mr_error **error);
const document *document_read(graph *memory, const char *path, mr_error **error);

/* With the user's home folder in place of a `~/` at the start, as a shell would give it. */
char *expand_home(const char *text);
/* A path of code, which is relative to the file. */
char *document_resolve(const document *self, const char *path);

/* The end of a message on a key of `mapping` that is unknown: what was probably meant. */
char *document_key_hint(const tree *mapping, int place, const char *const *known);
