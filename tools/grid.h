/* The points of a sweep: every combination of the values given for some parameters. A point is
 * known by its number alone, so any process can take any of them. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    GPtrArray *values, *labels; /* as typed, and as parts of file names */
} grid_axis;

typedef struct {
    grid_axis *axes;
    guint axis_count, point_count;
} grid;

/* Reads "NAME=VALUES" texts. Gives 0, or complains and gives the exit status. */
int grid_read(grid *self, char **texts);
void grid_clear(grid *self);

/* The last axis changes fastest. */
const char *grid_value(const grid *self, guint point, guint axis);
/* "centre=296_window=hann": safe in a file name, and different for every point. */
char *grid_label(const grid *self, guint point);
