/* A coarse look at a few rows of a few projections, while the workflow loads. The rows are spread
 * over the detector whichever are chosen, so that all parts of a scan come out in one size. */
#pragma once

#include "units/tomography/scan/scan.h"

enum { GLANCE_VIEWS = 24, GLANCE_ROWS = 8, GLANCE_BINS = 512 };

typedef struct {
    int views, rows, bins;
    int64_t bin_width;   /* in columns */
    double absorption[]; /* [views, rows, bins] */
} glance;

/* Looks at the given projections. Refuses flats, or a lack of them, that cannot belong to those. To
 * be freed; NULL if the unit has failed. */
glance *glance_take(mr_unit *unit, const scan_files *scan, const int64_t *views, int count);
