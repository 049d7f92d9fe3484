/* The parts of the unit `read_scan`. Each reads the unit's attributes, and may fail it. */
#pragma once

#include "units/basic/slice.h"
#include "units/common.h"
#include "units/io/series.h"

#include <math.h>

/* Angles that spread over fewer degrees make no scan, and so are likely in another unit. */
#define LEAST_DEGREES 20

typedef struct {
    file_series *projections;   /* [angles, rows, columns] */
    file_series *flats, *darks; /* a frame or a stack of them, or NULL */
    file_series *angles;        /* NULL if the scan stores none, or `span` replaces them */
    int64_t count, rows, columns;
} scan_files;

/* Finds and opens the parts of the scan. False if the unit has failed. */
bool scan_open(mr_unit *unit, scan_files *scan);

/* Each projection's angle in radians, to be freed. NULL if the unit has failed. */
double *scan_angles(mr_unit *unit, const scan_files *scan);

/* The transmission in a range of rows. */
mr_value *scan_correct(mr_unit *unit, const scan_files *scan, int64_t first, int64_t count);

/* ---- What a few rows of a few projections show. Shapes must be known when the workflow loads. */

/* The degrees, 180 or 360, that the even steps of a scan without angles cover. */
double scan_guess_span(mr_unit *unit, const scan_files *scan);

typedef struct {
    int64_t size; /* of the slices that hold all that the scan saw */
    bool is_cut;  /* the sample goes on beyond that */
} scan_field;

/* Also refuses flats, or a lack of them, that cannot belong to the projections. */
scan_field scan_measure_field(mr_unit *unit, const scan_files *scan, const double *angles);
