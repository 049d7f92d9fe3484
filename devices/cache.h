/* Compiled kernels on disk, shared by all of a user's processes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The name of the entry that depends on these texts. The list ends with NULL. */
char *cache_key(const char *const *parts);
/* NULL if there is no such entry, and with an error if there is a damaged one. */
GBytes *cache_read(const char *key, GError **error);
/* May remove the entries that have gone unused the longest. */
bool cache_write(const char *key, GBytes *binary, GError **error);
