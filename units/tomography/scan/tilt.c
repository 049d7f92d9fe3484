/* A scan's tilt: the one that is given, or the one that opposite projections show. It must be known
 * when the workflow loads, since it says how far the rows reach into each other. */
#include "units/tomography/scan/reflection.h"
#include "units/tomography/scan/scan.h"
#include "units/tomography/views.h"

enum { MOST_DEGREES = 20, LEAST_ROWS = 12, MOST_ROWS = 256, MOST_COLUMNS = 512 };
#define MOST_DECODED 5e8     /* bytes, of a file whose chunks hold many projections */
#define FURTHEST (G_PI / 36) /* from a view to the angle that it stands in for */
#define LEAST_MOVE 0.4       /* pixels at the detector's edge: a smaller tilt does no harm */

typedef struct {
    const scan_files *scan;
    int64_t top; /* the first row that is read */
    view_pairs views;
    float *flat, *dark;
    GError *error;
} reading;

static int area_of(const reading *self)
{
    return self->views.rows * self->views.columns;
}

/* A frame's means in the views' pixels, to be freed. Zeros if there is no such series. */
static float *read_frame(reading *self, file_series *series, int64_t frame)
{
    const int64_t height = (int64_t)self->views.height, width = (int64_t)self->views.width;
    const int64_t rows = self->views.rows * height, columns = self->scan->columns;
    float *means = g_new0(float, area_of(self));
    if (!series || self->error)
        return means;
    const bool is_stack = series->shape.rank == 3;
    const int64_t origin[] = {frame, self->top, 0};
    mr_array block = {series->type, with_rank(MR_SHAPE(rows, columns), series->shape.rank)};
    g_autofree void *memory = block.data =
        file_allocate((int64_t)mr_array_bytes(&block), &self->error);
    const bool is_read = memory && series_read(series, origin + !is_stack, &block, &self->error);
    series_rest(series);
    for (int64_t row = 0; is_read && row < rows; row++) {
        float *line = means + row / height * self->views.columns;
        for (int64_t bin = 0, at = row * columns; bin < self->views.columns; bin++)
            for (int64_t i = 0; i < width; i++)
                line[bin] += (float)mr_array_real(&block, at++);
    }
    for (int i = 0; i < area_of(self); i++)
        means[i] /= (float)(height * width);
    return means;
}

static float *read_middle_frame(reading *self, file_series *series)
{
    return read_frame(self, series, series ? with_rank(series->shape, 3).extent[0] / 2 : 0);
}

/* Leaves the counts of the open beam in `flat`, and NaN where there are few. */
static void read_beam(reading *self)
{
    self->dark = read_middle_frame(self, self->scan->darks);
    self->flat = read_middle_frame(self, self->scan->flats);
    double roots = 0;
    for (int i = 0; i < area_of(self); i++) {
        self->flat[i] = self->scan->flats ? self->flat[i] - self->dark[i] : 1;
        roots += self->flat[i] > 0 && self->flat[i] < 1e8 ? sqrtf(self->flat[i]) : 0;
    }
    const double least = 0.05 * pow(roots / area_of(self), 2);
    for (int i = 0; i < area_of(self); i++)
        self->flat[i] = self->flat[i] > least ? self->flat[i] : NAN;
}

static void add_absorption(reading *self, int64_t frame, double share, float *image)
{
    g_autofree float *counts = read_frame(self, self->scan->projections, frame);
    for (int i = 0; i < area_of(self); i++) {
        const float ratio = (counts[i] - self->dark[i]) / self->flat[i];
        image[i] -= (float)share * (ratio < 2 ? logf(fmaxf(ratio, 0.005F)) : NAN);
    }
}

static double from(double angle, double to)
{
    return remainder(to - angle, 2 * G_PI);
}

/* The absorption at an angle, on the line through the nearest view and another. False if no view is
 * near. Half a turn needs this, as its last view is a step short of facing the first. */
static bool read_view(reading *self, const double *angles, double wanted, float *image)
{
    int64_t nearest = 0, second = -1;
    for (int64_t i = 1; i < self->scan->count; i++)
        nearest = fabs(from(angles[i], wanted)) < fabs(from(angles[nearest], wanted)) ? i : nearest;
    const double miss = from(angles[nearest], wanted);
    for (int64_t i = 0; fabs(miss) > 1e-5 && i < self->scan->count; i++)
        if (fabs(from(angles[nearest], angles[i])) > 0.9 * fabs(miss) &&
            (second < 0 || fabs(from(angles[i], wanted)) < fabs(from(angles[second], wanted))))
            second = i;
    if (fabs(miss) > FURTHEST)
        return false;
    const double share = second < 0 ? 0 : miss / from(angles[nearest], angles[second]);
    add_absorption(self, nearest, 1 - share, image);
    if (second >= 0)
        add_absorption(self, second, share, image);
    return true;
}

/* The rows around the middle that can be had without decoding much of a huge file. */
static int64_t rows_to_read(const scan_files *scan)
{
    const mr_shape grain = scan->projections->grain;
    const double row = (double)(MIN(4 * grain.extent[0], scan->count) * scan->columns) *
                       (double)mr_type_size(scan->projections->type);
    return MIN(scan->rows, MAX((int64_t)(MOST_DECODED / row), 2 * LEAST_ROWS));
}

static reflection look_for_axis(mr_unit *unit, const scan_files *scan, const double *angles)
{
    g_autofree view *around = order_views(angles, scan->count, 2 * G_PI);
    const double span = around[scan->count - 1].angle - around[0].angle;
    const int pairs = is_whole_turn(around, scan->count) ? 2 : 1;
    const int64_t rows = rows_to_read(scan), height = divide_up(rows, MOST_ROWS);
    const int64_t width = divide_up(scan->columns, MOST_COLUMNS);
    reading self = {scan,
                    (scan->rows - rows / height * height) / 2,
                    {NULL, pairs, (int)(rows / height), (int)(scan->columns / width),
                     (double)height, (double)width}};
    g_autofree float *values = self.views.values =
        g_new0(float, (size_t)area_of(&self) * 2 * pairs);
    read_beam(&self);
    bool has_views = true;
    for (int i = 0; i < 2 * pairs && has_views; i++) {
        /* In both pairs of a whole turn the earlier view comes first, so that they drift alike. */
        const double first = pairs == 1 ? around[0].angle + (span - G_PI) / 2
                                        : angles[(1 + 2 * (i % 2)) * scan->count / 8];
        has_views = read_view(&self, angles, i < pairs ? first : first + G_PI,
                              values + (ptrdiff_t)i * area_of(&self));
    }
    g_free(self.flat);
    g_free(self.dark);
    if (self.error)
        mr_fail_at(unit, "path", "%s", self.error->message);
    g_clear_error(&self.error);
    return has_views && !mr_failed(unit) ? find_reflection(&self.views) : (reflection){0};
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
    const bool looks = scan->rows >= LEAST_ROWS && !mr_failed(unit) &&
                       (seeks || (axis.tilt != 0 && !mr_has(unit, "centre")));
    const reflection seen = looks ? look_for_axis(unit, scan, angles) : (reflection){0};
    const double degrees = seen.tilt * 180 / G_PI;
    if (seeks && seen.is_found && seen.leans && fabs(degrees) <= MOST_DEGREES &&
        fabs(seen.tilt) * (double)MAX(scan->rows, scan->columns) / 2 > LEAST_MOVE)
        axis.tilt = round(degrees * 1000) / 1000 * G_PI / 180;
    if (mr_has(unit, "centre"))
        axis.column = mr_real(unit, "centre");
    else if (seen.is_found)
        axis.column = CLAMP(round(seen.column), 0, (double)scan->columns - 1);
    return axis;
}
