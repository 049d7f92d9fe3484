/* The parts of the unit `read_scan`. Each reads the unit's attributes, and may fail it. */
#pragma once

#include "units/basic/slice.h"
#include "units/common.h"
#include "units/io/series.h"

#include <math.h>

/* Angles that spread over fewer degrees make no scan, and so are likely in another unit. */
#define LEAST_DEGREES 20

enum { MOST_FLAT_RUNS = 32 };
enum { PIXEL_SIZE, DISTANCE, ENERGY, FIGURES };

/* Flat frames that were taken together. */
typedef struct {
    file_series *series;
    int64_t first, count;
    double place; /* among the projections */
} flat_run;

typedef struct {
    file_series *projections;   /* [angles, rows, columns] */
    file_series *flats, *darks; /* a frame or a stack of them, or NULL */
    file_series *angles;        /* NULL if the scan stores none, or `span` replaces them */
    int64_t count, rows, columns;
    flat_run runs[MOST_FLAT_RUNS]; /* in the order of their places */
    int run_count;
    const char *figures[FIGURES]; /* their datasets, or NULL */
} scan_files;

/* Finds and opens the parts of the scan. False if the unit has failed. */
bool scan_open(mr_unit *unit, scan_files *scan);

/* What may say when the flats were taken. */
typedef struct {
    file_series *after;        /* more flats, from after the scan */
    bool halves;               /* the second half of the flats is from then */
    file_series *key, *angles; /* NXtomo's image_key, or each flat frame's angle */
} flat_hints;

/* Fills in the runs of a scan that has flats. */
void scan_place_flats(mr_unit *unit, scan_files *scan, flat_hints hints);

/* All of a small dataset, and the name of its unit. Both are to be freed, and may be NULL. */
double *scan_numbers(mr_unit *unit, file_series *series);
char *scan_unit_of(const file_series *series);

/* In metres or keV. One that is unknown is 0, unless it is needed. */
double scan_figure(mr_unit *unit, const scan_files *scan, int figure, bool is_needed);

/* Each projection's angle in radians, to be freed. NULL if the unit has failed. */
double *scan_angles(mr_unit *unit, const scan_files *scan);

/* The transmission in a range of rows. */
mr_value *scan_correct(mr_unit *unit, const scan_files *scan, int64_t first, int64_t count);

/* ---- The rotation axis */

typedef struct {
    double tilt;   /* in radians, above zero if its column grows with the row */
    double column; /* roughly where it crosses the middle row */
} scan_axis;

scan_axis scan_find_axis(mr_unit *unit, const scan_files *scan, const double *angles);

/* Turns the transmissions of some rows, from the `first` of all `rows`, so that the axis is
 * upright. Each row then depends on as many to either side as upright_reach() says. */
mr_value *scan_upright(mr_unit *unit, mr_value *value, scan_axis axis, int64_t first, int64_t rows);
int64_t upright_reach(scan_axis axis, int64_t rows, int64_t columns);

/* ---- What a few rows of a few projections show. Shapes must be known when the workflow loads. */

/* The degrees, 180 or 360, that the even steps of a scan without angles cover. */
double scan_guess_span(mr_unit *unit, const scan_files *scan);

typedef struct {
    int64_t size; /* of the slices that hold all that the scan saw */
    bool is_cut;  /* the sample goes on beyond that */
} scan_field;

/* Also refuses flats, or a lack of them, that cannot belong to the projections. */
scan_field scan_measure_field(mr_unit *unit, const scan_files *scan, const double *angles);
