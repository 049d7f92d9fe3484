/* Values of a sweep that are files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether a text is to be taken as a glob. */
bool is_glob(const char *text);
/* Adds the files and folders that it matches, with their numbers in order. */
void add_matches(GPtrArray *paths, const char *pattern);

bool look_like_paths(const GPtrArray *values);
/* For each path a name that no other has: its stem if that is enough. */
GPtrArray *stems_of(const GPtrArray *paths);

/* The place of an item that repeats an earlier one, or 0. */
guint find_repeat(const GPtrArray *texts);
/* Whether all of a text is a path that exists or a glob that matches, whatever commas it has. */
bool names_files(const char *text);
/* Where the ending of a name starts, as in .tif, .ome.zarr/ or .map.gz, or else its end. */
const char *ending_of(const char *path);
