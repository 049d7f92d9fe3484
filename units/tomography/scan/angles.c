/* A scan's angles: stored ones in their unit, or even steps. */
#include "units/tomography/scan/scan.h"
#include "units/tomography/views.h"

#include <inttypes.h>

enum { UNSAID, DEGREES, RADIANS };

#define WAY_ON "set `span` to the degrees that even steps cover"

double *scan_numbers(mr_unit *unit, file_series *series)
{
    g_autoptr(GError) error = NULL;
    mr_array stored = {series->type, series->shape};
    g_autofree void *memory = stored.data = file_allocate((int64_t)mr_array_bytes(&stored), &error);
    const bool is_read =
        memory && series_read(series, (const int64_t[MR_MAX_RANK]){0}, &stored, &error);
    series_rest(series);
    if (!is_read) {
        mr_fail_at(unit, "path", "%s", error->message);
        return NULL;
    }
    double *numbers = g_new0(double, mr_shape_count(series->shape));
    for (int64_t i = 0; i < mr_shape_count(series->shape); i++)
        numbers[i] = mr_array_real(&stored, i);
    return numbers;
}

char *scan_unit_of(const file_series *series)
{
    const char *path = series->paths->pdata[0], *dataset = series->options.file.dataset;
    char *label = series->format->label(path, dataset, "units");
    return label ? label : series->format->label(path, dataset, "unit");
}

static double *read_angles(mr_unit *unit, const scan_files *scan)
{
    file_series *series = scan->angles;
    if (mr_shape_count(series->shape) != scan->count || mr_type_is_complex(series->type)) {
        mr_fail_at(unit, "path", "there are %" PRId64 " projections, but the angles are %s %s: %s",
                   scan->count, mr_type_name(series->type), mr_shape_text(series->shape).text,
                   WAY_ON);
        return NULL;
    }
    double *angles = scan_numbers(unit, series);
    for (int64_t i = 0; angles && i < scan->count && !mr_failed(unit); i++) {
        if (!isfinite(angles[i]))
            mr_fail_at(unit, "path",
                       "the angle of projection %" PRId64 " is not a finite number: %s", i, WAY_ON);
    }
    return angles;
}

static int stored_unit(mr_unit *unit, const file_series *angles)
{
    static const char *const degrees[] = {"deg", "degs", "degree", "degrees", "°", NULL};
    static const char *const radians[] = {"rad", "rads", "radian", "radians", NULL};
    g_autofree char *label = scan_unit_of(angles);
    if (!label || !*label)
        return UNSAID;
    g_autofree char *name = g_ascii_strdown(label, -1);
    if (g_strv_contains(radians, name))
        return RADIANS;
    if (!g_strv_contains(degrees, name))
        mr_fail_at(
            unit, "angle_unit",
            "the angles in %s have the unknown units '%s': set `angle_unit` to degrees or radians",
            angles->options.file.dataset, label);
    return DEGREES;
}

/* Whether radians look like a half or whole turn of degrees. Many fast turns, and the golden
 * angle's coarse steps, can range as far, but would hardly stop just there. */
static bool is_turn_of_degrees(double range, int64_t count)
{
    const double step = range / (double)(count - 1), full = range > 270 ? 360 : 180;
    return fabs(range + step / 2 - full) < step / 2 + 0.002 * full;
}

/* Files are often labelled wrongly, so the numbers must bear the unit out. */
static int clear_unit(mr_unit *unit, const scan_files *scan, double range)
{
    if (mr_choice(unit, "angle_unit") != UNSAID)
        return mr_choice(unit, "angle_unit");
    const int stored = stored_unit(unit, scan->angles);
    const bool is_doubtful =
        stored == RADIANS ? is_turn_of_degrees(range, scan->count) : range < LEAST_DEGREES;
    if (is_doubtful)
        mr_fail_at(
            unit, "angle_unit",
            "the angles' unit is unclear: the file %s, and they range over %.3g. Set `angle_unit` "
            "to degrees or radians",
            (const char *[]){"names none", "says degrees", "says radians"}[stored], range);
    return stored == RADIANS ? RADIANS : DEGREES;
}

static double *stored_angles(mr_unit *unit, const scan_files *scan)
{
    double *angles = read_angles(unit, scan);
    if (!angles || mr_failed(unit))
        return angles;
    double least = angles[0], most = angles[0];
    for (int64_t i = 1; i < scan->count; i++) {
        least = fmin(least, angles[i]);
        most = fmax(most, angles[i]);
    }
    /* An encoder that stands still may yet jitter. */
    if (most - least < 0.05)
        mr_fail_at(unit, "path", "the stored angles are all alike, at %.3g: %s", least, WAY_ON);
    const double turn = clear_unit(unit, scan, most - least) == RADIANS ? 2 * G_PI : 360;
    for (int64_t i = 0; i < scan->count; i++)
        angles[i] = fmod(angles[i], turn) * (2 * G_PI / turn);
    return angles;
}

static double *even_angles(mr_unit *unit, const scan_files *scan)
{
    const double span = mr_has(unit, "span") ? mr_real(unit, "span") : scan_guess_span(unit, scan);
    if (!isfinite(span) || fabs(span) < LEAST_DEGREES)
        mr_fail_at(unit, "span", "`span` is the degrees that the angles cover: at least %d, not %g",
                   LEAST_DEGREES, span);
    const double step = span / (double)MAX(scan->count - mr_flag(unit, "endpoint"), 1);
    double *angles = g_new(double, scan->count);
    for (int64_t i = 0; i < scan->count; i++)
        angles[i] = fmod((double)i * step, 360) * (G_PI / 180);
    return angles;
}

static void check_cover(mr_unit *unit, const double *angles, int64_t count)
{
    g_autofree view *views = order_views(angles, count, G_PI);
    const double missing = (views[count].angle - views[count - 1].angle) * 180 / G_PI;
    if (missing > 179)
        mr_fail_at(unit, "path", "the angles all look along one line: %s", WAY_ON);
    else if (missing > MAX(10, 4 * 180.0 / (double)count))
        mr_warn(unit, "the angles leave out %.0f of 180 degrees, so edges along those are lost",
                missing);
}

double *scan_angles(mr_unit *unit, const scan_files *scan)
{
    g_autofree double *angles = scan->angles ? stored_angles(unit, scan) : even_angles(unit, scan);
    if (angles && !mr_failed(unit))
        check_cover(unit, angles, scan->count);
    return mr_failed(unit) ? NULL : g_steal_pointer(&angles);
}
