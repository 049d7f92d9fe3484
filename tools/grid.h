/* The points of a sweep: every combination of the values given for some parameters. A point is
 * known by its number alone, so any process can take any of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name;
    GPtrArray *values, *labels; /* as typed, and as parts of file names */
    GPtrArray *stems;           /* if the values are files, and else NULL */
    bool is_glob;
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

/* The first two are safe in a file name, and different for every point. */
typedef enum {
    LABEL_VALUES, /* image=in_well.tif_sigma=2 */
    LABEL_SHORT,  /* well_sigma=2 */
    LABEL_STEMS,  /* well */
    LABEL_OTHERS, /* sigma=2 */
} label_kind;
char *grid_label(const grid *self, guint point, label_kind kind);
/* For messages: "image=in/well.tif sigma=2", or just the values that are not files. */
char *grid_settings(const grid *self, guint point, bool of_files);
