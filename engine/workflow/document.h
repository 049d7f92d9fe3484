/* One workflow file, with the keys at its top checked. */
#pragma once

#include "engine/workflow/tree.h"

enum { DOCUMENT_VERSION = 1, DOCUMENT_MAX_MIB = 16 };

typedef struct {
    const char *name; /* as messages show it */
    const char *text;
    size_t length;
    /* Each is NULL if it is left out or empty. */
    const tree *description, *params, *inputs, *outputs, *plugins, *units;
} document;

/* The name is not copied. */
const document *document_parse(graph *memory, const char *text, size_t length, const char *name,
                               mr_error **error);
const document *document_read(graph *memory, const char *path, mr_error **error);

/* A path of code, which is relative to the file. */
char *document_resolve(const document *self, const char *path);

/* `outputs` is a list of names, or a mapping of names to expressions. */
int document_output_count(const document *self);
const tree *document_output_name(const document *self, int place);
const tree *document_output(const document *self, int place);

/* The end of a message on a key of `mapping` that is unknown: what was probably meant. */
char *document_key_hint(const tree *mapping, int place, const char *const *known);
