/* A scan's tilt: the one that is given, or the one that its projections show. It must be known
 * when the workflow loads, since it says how far the rows reach into each other. */
#include "units/tomography/scan/pictures.h"
#include "units/tomography/scan/reflection.h"
#include "units/tomography/views.h"

enum { MOST_DEGREES = 20, LEAST_ROWS = 12 };
#define FURTHEST (G_PI / 36) /* from an angle to the nearest view that stands in for it */
#define WIDEST (G_PI / 22)   /* and to those that only damp its noise */
#define SURE 4               /* standard errors */
#define LEAST_MOVE 0.4       /* pixels at the detector's edge: a smaller tilt does no harm */
#define LEAST_SMEAR 0.2      /* pixels: so small a doubt is not worth more views */
#define HARMFUL_SMEAR 0.75
#define USUAL_TILT (G_PI / 60)

typedef struct {
    double distance; /* from the angle that is wanted */
    int64_t frame;
} neighbour;

static int by_distance(const void *first, const void *second)
{
    const neighbour *a = first, *b = second;
    const double order = fabs(a->distance) - fabs(b->distance);
    return order != 0 ? (order > 0) - (order < 0) : (a->frame > b->frame) - (a->frame < b->frame);
}

/* All the frames, the nearest first. To be freed. */
static neighbour *frames_near(const double *angles, int64_t count, double wanted)
{
    neighbour *near = g_new(neighbour, count);
    for (int64_t i = 0; i < count; i++)
        near[i] = (neighbour){remainder(angles[i] - wanted, 2 * G_PI), i};
    qsort(near, count, sizeof *near, by_distance);
    return near;
}

/* The absorption at an angle, on the line that fits up to `most` of the nearest views. False if
 * none is near. Half a turn needs this, as its last view is a step short of facing the first. */
static bool read_view(pictures *self, const double *angles, double wanted, int most, float *image)
{
    const int64_t count = self->scan->count;
    g_autofree neighbour *near = frames_near(angles, count, wanted);
    const double miss = near[0].distance;
    if (fabs(miss) > FURTHEST)
        return false;
    int taken = 1;
    double mean = miss, squares = 0;
    for (int64_t i = 1; i < count && taken < most; i++) {
        const bool is_needed = taken == 1 && fabs(miss) > 1e-5;
        if (is_needed ? fabs(near[i].distance - miss) < 0.9 * fabs(miss)
                      : most == 2 || fabs(near[i].distance) > WIDEST)
            continue;
        mean += near[i].distance;
        near[taken++] = near[i];
    }
    mean /= taken;
    for (int i = 0; i < taken; i++)
        squares += pow(near[i].distance - mean, 2);
    for (int i = 0; i < taken; i++) {
        const double leverage = squares > 1e-12 ? (near[i].distance - mean) / squares : 0;
        pictures_add(self, near[i].frame, 1.0 / taken - mean * leverage, image);
    }
    return true;
}

/* From `pairs` of opposite views if the scan is a whole turn. Else from its one pair, with up to as
 * many frames in all. */
static axis_estimate from_opposites(mr_unit *unit, const scan_files *scan, const double *angles,
                                    int pairs, int frames)
{
    g_autofree view *around = order_views(angles, scan->count, 2 * G_PI);
    const double span = around[scan->count - 1].angle - around[0].angle;
    pairs = is_whole_turn(around, scan->count) ? pairs : 1;
    const int most = MAX(frames / (2 * pairs), 2);
    g_auto(pictures) self = pictures_open(unit, scan, pairs);
    for (int i = 0; i < 2 * pairs; i++) {
        /* In all pairs of a whole turn the earlier view comes first, so that they drift alike. */
        const double first = pairs == 1 ? around[0].angle + (span - G_PI) / 2
                                        : angles[(1 + 2 * (i % pairs)) * scan->count / (4 * pairs)];
        if (!read_view(&self, angles, i < pairs ? first : first + G_PI, most,
                       pictures_at(&self, i)))
            return NO_ESTIMATE;
    }
    return mr_failed(unit) ? NO_ESTIMATE : find_reflection(&self.views);
}

/* A cone's opposite views, or a tilted beam's, are no mirror images. But the mean of a whole turn
 * is its own, and so nearly are the means of an odd number of views and of their opposites. */
static axis_estimate from_means(mr_unit *unit, const scan_files *scan, const double *angles,
                                int views)
{
    const int steps = 2 * (int)CLAMP((scan->count / 2 - 1) | 1, 3, views);
    g_autofree int64_t *frames = g_new(int64_t, steps);
    for (int i = 0; i < steps; i++) {
        g_autofree neighbour *near =
            frames_near(angles, scan->count, angles[0] + 2 * G_PI * i / steps);
        if (fabs(near[0].distance) > FURTHEST)
            return NO_ESTIMATE;
        frames[i] = near[0].frame;
    }
    g_auto(pictures) self = pictures_open(unit, scan, 1);
    for (int i = 0; i < steps; i++)
        pictures_add(&self, frames[i], 2.0 / steps, pictures_at(&self, i % 2));
    return mr_failed(unit) ? NO_ESTIMATE : find_reflection(&self.views);
}

static axis_estimate from_centroid(mr_unit *unit, const scan_files *scan)
{
    enum { VIEWS = 16 };
    double times[VIEWS];
    const int count = (int)MIN(VIEWS, scan->count / 2 * 2);
    g_auto(pictures) self = pictures_open(unit, scan, count / 2);
    for (int i = 0; i < count; i++) {
        const int64_t frame = i * (scan->count - 1) / (count - 1);
        times[i] = (double)frame;
        pictures_add(&self, frame, 1, pictures_at(&self, i));
    }
    return mr_failed(unit) ? NO_ESTIMATE : follow_centroid(&self.views, times);
}

static bool leans(const scan_files *scan, axis_estimate seen)
{
    const double size = fabs(seen.tilt);
    return size > SURE * seen.error && size <= MOST_DEGREES * G_PI / 180 &&
           size * (double)MAX(scan->rows, scan->columns) / 2 > LEAST_MOVE;
}

static bool is_settled(axis_estimate seen)
{
    const double size = fabs(seen.tilt);
    const double doubt = size > SURE * seen.error ? seen.error : size + seen.error;
    return doubt * seen.lever < LEAST_SMEAR || size > 4 * SURE * seen.error;
}

/* A few views mostly settle it. */
static axis_estimate look_for_axis(mr_unit *unit, const scan_files *scan, const double *angles,
                                   bool is_thorough)
{
    enum { MANY_PAIRS = 6, MANY_FRAMES = 32, LEAST_VIEWS = 8 };
    axis_estimate best = from_opposites(unit, scan, angles, 2, 4);
    if (!is_thorough || is_settled(best) || scan->count < LEAST_VIEWS ||
        !pictures_are_cheap(scan, MANY_FRAMES))
        return best;
    const axis_estimate more = from_opposites(unit, scan, angles, MANY_PAIRS, MANY_FRAMES);
    best = 3 * best.error < more.error && isfinite(more.error) ? best : more;
    axis_estimate round = is_settled(best) ? NO_ESTIMATE : from_centroid(unit, scan);
    round.column = best.column;
    return isfinite(round.error) ? round : best;
}

static axis_estimate look_in_a_cone(mr_unit *unit, const scan_files *scan, const double *angles)
{
    enum { FEW_VIEWS = 15, MANY_VIEWS = 63 };
    if (!pictures_are_cheap(scan, 2 * FEW_VIEWS))
        return NO_ESTIMATE;
    const axis_estimate first = from_means(unit, scan, angles, FEW_VIEWS);
    return is_settled(first) || !pictures_are_cheap(scan, 2 * MANY_VIEWS)
               ? first
               : from_means(unit, scan, angles, MANY_VIEWS);
}

static void warn_if_unsure(mr_unit *unit, axis_estimate seen)
{
    const double most = fabs(seen.tilt) + seen.error;
    const bool is_known = most < MOST_DEGREES * G_PI / 180;
    if ((is_known ? most : USUAL_TILT) * seen.lever <= HARMFUL_SMEAR)
        return;
    if (is_known)
        mr_warn(unit,
                "the axis may lean, by %.2f ± %.2f degrees, but that is too unsure to correct. Set "
                "`tilt` to try it, or to 0",
                seen.tilt * 180 / G_PI, 2 * seen.error * 180 / G_PI);
    else
        mr_warn(unit, "the scan does not show whether its axis leans, so it counts as upright. "
                      "Set `tilt` to say which");
}

static double given_tilt(mr_unit *unit)
{
    const char *text = mr_text(unit, "tilt");
    char *end = NULL;
    const double degrees = g_ascii_strtod(text, &end);
    if (end == text || *end || !(fabs(degrees) <= MOST_DEGREES))
        mr_fail_at(unit, "tilt", "`tilt` is auto, or degrees from -%d to %d, not '%s'",
                   MOST_DEGREES, MOST_DEGREES, text);
    return mr_failed(unit) ? 0 : degrees * G_PI / 180;
}

scan_axis scan_find_axis(mr_unit *unit, const scan_files *scan, const double *angles)
{
    const bool seeks = g_ascii_strcasecmp(mr_text(unit, "tilt"), "auto") == 0;
    scan_axis axis = {seeks ? 0 : given_tilt(unit), (double)(scan->columns - 1) / 2};
    const bool is_cone = mr_flag(unit, "cone");
    const bool looks = scan->rows >= LEAST_ROWS && !mr_failed(unit) &&
                       (seeks || (axis.tilt != 0 && !mr_has(unit, "centre")));
    const axis_estimate seen = !looks    ? NO_ESTIMATE
                               : is_cone ? look_in_a_cone(unit, scan, angles)
                                         : look_for_axis(unit, scan, angles, seeks);
    if (seeks && leans(scan, seen))
        axis.tilt = round(seen.tilt * 180 / G_PI * 1000) / 1000 * G_PI / 180;
    else if (seeks && looks && !mr_failed(unit))
        warn_if_unsure(unit, seen);
    if (mr_has(unit, "centre"))
        axis.column = mr_real(unit, "centre");
    else if (!isnan(seen.column))
        axis.column = CLAMP(round(seen.column), 0, (double)scan->columns - 1);
    return axis;
}
