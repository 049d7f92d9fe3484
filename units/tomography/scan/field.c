/* What a glance at a scan says of its geometry: whether it is a whole turn, roughly where its axis
 * is, and whether the sample goes on beyond the detector. */
#include "units/tomography/mirror.h"
#include "units/tomography/scan/glance.h"
#include "units/tomography/views.h"

/* A glance's views are these pairs: view i, and view PAIRS + i. */
enum { PAIRS = GLANCE_VIEWS / 2 };

static int count_of(const glance *seen)
{
    return seen->views * seen->rows * seen->bins;
}

static double energy_of(const glance *seen)
{
    double energy = 0;
    for (int i = 0; i < count_of(seen); i++)
        energy += pow(seen->absorption[i], 2);
    return energy;
}

static mirror_match best_mirror(const glance *seen, double floor)
{
    return match_mirrors((opposite_views){seen->absorption, PAIRS, seen->rows, seen->bins}, floor);
}

/* 1 if the views of each pair are the same, and about 0 if they are unrelated. */
static double sameness(const glance *seen)
{
    double common = 0;
    for (int i = 0, half = count_of(seen) / 2; i < half; i++)
        common += seen->absorption[i] * seen->absorption[half + i];
    return 2 * common / energy_of(seen);
}

/* Leaves what moves: a cylinder on the axis is its own mirror image at any angle. */
static void remove_still_part(glance *seen)
{
    const int pixels = seen->rows * seen->bins;
    for (int pixel = 0; pixel < pixels; pixel++) {
        double sum = 0;
        for (int i = pixel; i < count_of(seen); i += pixels)
            sum += seen->absorption[i];
        for (int i = pixel; i < count_of(seen); i += pixels)
            seen->absorption[i] -= sum / seen->views;
    }
}

/* Projections from the scan's first half, each with the one that is half the scan later. */
static void pair_halves(int64_t count, int64_t *views)
{
    for (int pair = 0; pair < PAIRS; pair++) {
        views[pair] = pair * (count / 2) / PAIRS;
        views[PAIRS + pair] = views[pair] + count / 2;
    }
}

/* The sum of the squared differences from the first view, but for each row's level. */
static double distance_to(const glance *seen, int which)
{
    double distance = 0;
    for (int row = 0; row < seen->rows; row++) {
        const double *first = seen->absorption + (int64_t)row * seen->bins;
        const double *other = first + (int64_t)which * seen->rows * seen->bins;
        double sum = 0;
        for (int bin = 0; bin < seen->bins; bin++) {
            sum += other[bin] - first[bin];
            distance += pow(other[bin] - first[bin], 2);
        }
        distance -= sum * sum / seen->bins;
    }
    return distance;
}

/* Whether the sample moves away from how it started, and ends as near to that as after one step. */
static bool comes_back(mr_unit *unit, const scan_files *scan)
{
    enum { SECOND = 1, QUARTER, HALF, LAST, VIEWS };
    const int64_t last = scan->count - 1,
                  views[VIEWS] = {0, MIN(1, last), last / 4, last / 2, last};
    g_autofree glance *seen = glance_take(unit, scan, views, VIEWS);
    if (!seen)
        return false;
    const double step = distance_to(seen, SECOND);
    const double far = fmax(distance_to(seen, QUARTER), distance_to(seen, HALF)) - step;
    return far > 0.3 * step + 1e-7 * energy_of(seen) && distance_to(seen, LAST) - step < far / 8;
}

/* A sample that is its own mirror image comes back after half a turn too. So a whole turn must also
 * show mirror images half the scan apart, which are not just the same. */
double scan_guess_span(mr_unit *unit, const scan_files *scan)
{
    int64_t views[GLANCE_VIEWS];
    pair_halves(scan->count, views);
    g_autofree glance *seen =
        comes_back(unit, scan) ? glance_take(unit, scan, views, GLANCE_VIEWS) : NULL;
    if (!seen)
        return 180;
    remove_still_part(seen);
    if (best_mirror(seen, 1e-4).likeness < 0.93 || sameness(seen) > 0.6)
        mr_fail_at(unit, "span",
                   "the scan stores no angles, and may be half a turn or a whole one: set `span` "
                   "to 180 or 360");
    return 360;
}

static int64_t most_opposite(const double *angles, int64_t count, int64_t to)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = cos(angles[i] - angles[to]) < cos(angles[best] - angles[to]) ? i : best;
    return best;
}

/* The axis in a whole turn, or the middle if the pairs do not show it. */
static double rough_centre(const glance *seen, double middle)
{
    const mirror_match best = best_mirror(seen, 1e-8);
    return best.likeness > 0 ? (best.centre + 0.5) * (double)seen->bin_width - 0.5 : middle;
}

static double mean_of_views(const glance *seen, int row, int bin)
{
    double sum = 0;
    for (int line = row; line < seen->views * seen->rows; line += seen->rows)
        sum += seen->absorption[line * seen->bins + bin];
    return sum / seen->views;
}

/* Whether any row absorbs at one end, by more than its noise. */
static bool is_covered(const glance *seen, bool at_start)
{
    const int band = MIN(MAX(4, seen->bins / 32), seen->bins),
              first = at_start ? 0 : seen->bins - band;
    const double typical = sqrt(energy_of(seen) / count_of(seen));
    for (int row = 0; row < seen->rows; row++) {
        double sum = 0, steps = 0;
        for (int bin = first; bin < first + band; bin++) {
            const double value = mean_of_views(seen, row, bin);
            sum += value;
            steps += pow(value - mean_of_views(seen, row, MAX(bin - 1, first)), 2);
        }
        if (sum > 0.05 * typical * band + 3 * sqrt(steps))
            return true;
    }
    return false;
}

scan_field scan_measure_field(mr_unit *unit, const scan_files *scan, const double *angles)
{
    enum { FEW = 6, ROUND = 16 };
    g_autofree view *around = order_views(angles, scan->count, 2 * G_PI);
    const bool is_whole = is_whole_turn(around, scan->count);
    const bool seeks_axis = is_whole && !mr_has(unit, "centre");
    int64_t views[GLANCE_VIEWS];
    for (int i = 0; i < (seeks_axis ? PAIRS : FEW); i++) {
        views[i] = around[i * scan->count / (seeks_axis ? GLANCE_VIEWS : FEW)].row;
        views[PAIRS + i] = most_opposite(angles, scan->count, views[i]);
    }
    g_autofree glance *seen = glance_take(unit, scan, views, seeks_axis ? GLANCE_VIEWS : FEW);
    if (!seen)
        return (scan_field){scan->columns};
    const double middle = (double)(scan->columns - 1) / 2;
    const double offset = !is_whole    ? 0
                          : seeks_axis ? rough_centre(seen, middle) - middle
                                       : mr_real(unit, "centre") - middle;
    if (fabs(offset) <= (double)scan->columns / 16)
        return (scan_field){scan->columns, is_covered(seen, true) || is_covered(seen, false)};
    const int64_t width = scan->columns + (int64_t)ceil(2 * fabs(offset));
    return (scan_field){divide_up(width, ROUND) * ROUND, is_covered(seen, offset > 0)};
}
