/* Prints a unit's device code so that it can share a kernel with any other. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Adds `source` to `out` as a scope of its own: what it declares outside functions goes under
 * mr_SCOPE_NAME, and its macros end with it. Names that start with mr_formula_ stay, for the rest
 * of the kernel to call. */
void scope_print(GString *out, const char *scope, const char *source);
/* The same for the whole source of a kernel, which may hold such scopes. All its names change, and
 * the prelude's macros see them. It must leave the device's own macros as it finds them. */
void scope_print_whole(GString *out, const char *scope, const char *source);
bool scope_defines_macros(const char *source);

/* Adds `source` to `out`, with `statements`, which are one line, at the start of its MR_KERNEL. */
void scope_print_entry(GString *out, const char *source, const char *statements);
