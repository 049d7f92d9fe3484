/* The built-in unit types. The engine takes them as it takes a plugin's. */
#pragma once

#include <millrace/unit.h>

const mr_plugin *builtin_units(void);

/* A type that is written in YAML. */
typedef struct {
    const char *path, *text;
} builtin_file;

/* Ends with an entry that has no path. */
extern const builtin_file builtin_files[];

/* A name by which expressions call a type, in place of its own name and its table's order. Of
 * several with one name, a call takes the first whose type has all its keywords. */
typedef struct {
    const char *name, *type;
    /* Attributes, parted by spaces, in the order of the arguments. `keyword:attribute` gives one a
     * second keyword, `attribute...` gathers the rest in a list, and those after `*` need their
     * keywords, as do those that are not here. */
    const char *arguments;
    const char *fixed[5];    /* attributes and their values, in turn */
    const char *fallback[2]; /* one more, which the call may give another value */
} builtin_function;

/* Ends with an entry that has no name. */
extern const builtin_function builtin_functions[];
