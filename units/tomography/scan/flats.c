/* When a scan's flat frames were taken: before the projections, among them, or after them. */
#include "units/tomography/scan/scan.h"

enum { PROJECTION, FLAT }; /* the values of NXtomo's image_key */

static int64_t frames_in(const file_series *series)
{
    return with_rank(series->shape, 3).extent[0];
}

/* For each flat frame, how many projections came before it. False if the key does not say. */
static bool count_by_key(const scan_files *scan, const double *keys, int64_t count, double *earlier)
{
    int64_t flats = 0, projections = 0;
    for (int64_t i = 0; i < count; i++) {
        if (keys[i] == FLAT && flats < frames_in(scan->flats))
            earlier[flats] = (double)projections;
        flats += keys[i] == FLAT;
        projections += keys[i] == PROJECTION;
    }
    return flats == frames_in(scan->flats);
}

/* The same by the flats' own angles, if the scan turns one way. */
static bool count_by_angle(mr_unit *unit, const scan_files *scan, const double *own, int64_t count,
                           double *earlier)
{
    if (count != frames_in(scan->flats) || !scan->angles ||
        mr_shape_count(scan->angles->shape) != scan->count)
        return false;
    g_autofree double *angles = scan_numbers(unit, scan->angles);
    const double way = angles && angles[scan->count - 1] < angles[0] ? -1 : 1;
    for (int64_t i = 1; angles && i < scan->count; i++)
        if (!(way * (angles[i] - angles[i - 1]) >= 0))
            return false;
    for (int64_t flat = 0, passed = 0; angles && flat < count; flat++) {
        if (!isfinite(own[flat]) || (flat > 0 && way * (own[flat] - own[flat - 1]) < 0))
            return false;
        while (passed < scan->count && way * (own[flat] - angles[passed]) > 0)
            passed++;
        earlier[flat] = (double)passed;
    }
    return angles != NULL;
}

/* Frames with no projection between them make a run. Where those are many, neighbours join. */
static void gather_runs(scan_files *scan, const double *earlier)
{
    const int64_t frames = frames_in(scan->flats);
    int64_t runs = 1;
    for (int64_t i = 1; i < frames; i++)
        runs += earlier[i] != earlier[i - 1];
    scan->run_count = (int)MIN(runs, MOST_FLAT_RUNS);
    for (int64_t i = 0, number = 0; i < frames; i++) {
        number += i > 0 && earlier[i] != earlier[i - 1];
        flat_run *run = &scan->runs[number * scan->run_count / runs];
        if (run->count++ == 0)
            *run = (flat_run){scan->flats, i, 1};
        run->place += (earlier[i] - 0.5 - run->place) / (double)run->count;
    }
}

void scan_place_flats(mr_unit *unit, scan_files *scan, flat_hints hints)
{
    const int64_t frames = frames_in(scan->flats), half = frames / 2;
    const double end = (double)scan->count - 0.5;
    if (hints.halves && frames % 2)
        mr_fail_at(unit, "flats_after",
                   "the scan has an odd number of flat frames, and so no half");
    if (hints.after || hints.halves) {
        scan->runs[0] = (flat_run){scan->flats, 0, hints.halves ? half : frames, -0.5};
        scan->runs[1] = hints.halves ? (flat_run){scan->flats, half, half, end}
                                     : (flat_run){hints.after, 0, frames_in(hints.after), end};
        scan->run_count = 2;
        return;
    }
    file_series *told = hints.key ? hints.key : hints.angles;
    g_autofree double *numbers = told ? scan_numbers(unit, told) : NULL;
    g_autofree double *earlier = g_new0(double, frames);
    const int64_t count = told ? mr_shape_count(told->shape) : 0;
    if (!numbers || !(hints.key ? count_by_key(scan, numbers, count, earlier)
                                : count_by_angle(unit, scan, numbers, count, earlier)))
        memset(earlier, 0, frames * sizeof *earlier);
    gather_runs(scan, earlier);
}
