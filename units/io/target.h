/* The names of output files: one name, or a series with a number in it. */
#pragma once

#include "units/io/format.h"

/* The name is `head`, then the number with at least `width` digits if `tail` is set, and `tail`. */
typedef struct {
    char *head, *tail;
    int width;
} file_target;

/* Splits a path at a %d or %05d in its last part, and resolves the links that lead to it. */
bool target_parse(file_target *target, const char *path, GError **error);
/* Turns a series into its one file with that number. */
void target_fix(file_target *target, int64_t number);
/* The path of one file, with links resolved. */
char *target_path(const file_target *target, int64_t number);
/* Whether that is its name, with any number. */
bool target_covers(const file_target *target, const char *path);
/* The set of a series' paths that exist now, or NULL if its folder cannot be listed. */
GHashTable *target_existing(const file_target *target);
char *target_folder(const file_target *target);
void target_clear(file_target *target);
