/* The names of a sweep's outputs. */
#pragma once

#include "grid.h"

typedef struct {
    GHashTable *writer_of, *contested; /* by path: a point's tag; those that several write */
    guint point_count;                 /* of those that have been noted */
    /* Of the present point. */
    char *tag, *stem, *rest; /* its labels: short, of its files, and of its other values */
    GPtrArray *made;         /* folders, while it runs */
    const char *match;       /* of a glob, or NULL */
} naming;

naming naming_new(void);
void naming_clear(naming *self);
void naming_enter(naming *self, const grid *points, guint number);

/* Both serve as mr_load_options' `rename_output`: the first for all points, and then the second. */
char *naming_note(const char *path, void *self);
char *naming_move(const char *path, void *self);

/* Between these, folders that are named after a stem are made. The second removes the empty ones.
 */
void naming_begin_run(naming *self);
void naming_end_run(naming *self);

/* slices.tif becomes slices_LABEL.tif. Either argument may be NULL. */
char *labelled_path(const char *path, const char *label);
