/* Running one workflow for many values of its parameters. */
#pragma once

#include "command.h"

/* One run of a workflow: the only one, or one of a sweep. */
typedef struct {
    const char *file;
    mr_devices *devices;
    mr_load_options load;
    const char *label; /* tells it from the other points; NULL outside a sweep */
    const char *tag;   /* likewise, but shorter, for the names of its outputs */
    bool is_first;     /* of those that speak: it shows the devices */
    char *report;      /* filled in once it has run */
    char *failure;     /* or else, in a sweep, the message that says why it has not */
} point;

/* Runs `common` for each point of the "NAME=VALUES" texts, prints one table of the results, and
 * fills in one report for them all. Gives the exit status, as `run_point` does. First, all are
 * loaded with `load_point`. */
typedef mr_workflow *point_loader(const point *job, mr_error **error);
int sweep(char **texts, point *common, point_loader *load_point, int (*run_point)(point *job));
