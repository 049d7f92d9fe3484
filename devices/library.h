/* Finding and loading the libraries that Millrace uses where they are present. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name; /* NULL ends a list */
    size_t offset;    /* of its pointer in a table of functions */
} library_symbol;

/* The file of a shared library, found without loading it, or NULL. Looks where the dynamic linker
 * does, and then in the CUDA toolkit's usual folders. */
char *library_locate(const char *name);

/* Loads a library for good, and fills `table` with its functions. */
bool library_load(const char *file, const library_symbol *symbols, void *table, GError **error);
