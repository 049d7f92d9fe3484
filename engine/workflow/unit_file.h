/* Unit types that are written in YAML from other units. */
#pragma once

#include "engine/workflow/document.h"

/* The type that a file declares, which lasts as long as `memory`. Its name is that of `path`. */
const mr_unit_type *unit_file_type(graph *memory, const document *file, const char *path,
                                   mr_error **error);
/* Whether a plugin's path names such a file. */
bool is_unit_file(const char *path);
