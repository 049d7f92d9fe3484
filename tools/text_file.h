/* Files that the program writes itself. */
#pragma once

#include <stdbool.h>

/* A pipe, a device, or where standard output or error go. It is added to, and never replaced. */
bool is_stream(const char *path);

/* Both give 0, or complain and give the exit status. */
int check_writable(const char *path);
/* Adds a line end. Replaces a regular file atomically, through any link. */
int write_text(const char *path, const char *text);
