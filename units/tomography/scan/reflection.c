/* Fits the line in which opposite views are each other's reflections, from coarse to fine.
 *
 * The sample may have crept along the axis between the views, and the beam may have faded. Both are
 * fitted too, so that neither passes for a tilt. */
#include "units/tomography/scan/reflection.h"

#include "units/tomography/mirror.h"

#include <glib.h>
#include <stdbool.h>

enum { COLUMN, CREEP, FADE, TILT, UNKNOWNS };
enum { MOST_LEVELS = 8, LEAST_ROWS = 16, LEAST_OVERLAP = 24, BANDS = 24, LEAST_BAND = 4 };

/* ---- One pixel and its reflection. Lengths are in the detector's pixels. */

typedef struct {
    double value, across, down;
} spot;

static spot spot_at(const view_pairs *views, const float *image, int row, int column)
{
    const float *own = image + (ptrdiff_t)row * views->columns + column;
    return (spot){*own, (own[1] - own[-1]) / (2 * views->width),
                  (own[views->columns] - own[-views->columns]) / (2 * views->height)};
}

static spot spot_between(const view_pairs *views, const float *image, double y, double x)
{
    if (!(y >= 1 && y < views->rows - 2 && x >= 1 && x < views->columns - 2))
        return (spot){NAN};
    const double below = y - (int)y, beside = x - (int)x;
    spot sum = {0};
    for (int i = 0; i < 4; i++) {
        const spot corner = spot_at(views, image, (int)y + i / 2, (int)x + i % 2);
        const double weight = (i / 2 ? below : 1 - below) * (i % 2 ? beside : 1 - beside);
        sum = (spot){sum.value + weight * corner.value, sum.across + weight * corner.across,
                     sum.down + weight * corner.down};
    }
    return sum;
}

typedef struct {
    double unknowns[UNKNOWNS];
    double middle;       /* the detector's middle row */
    double cosine, sine; /* of the tilt */
    double outlier;      /* the misfit from which on a pixel counts less */
    double likeness;     /* 1 if the views agree, and 0 if they are unrelated */
} model;

typedef struct {
    double value, misfit, weight;
    int row;
    double from_axis;
    double slopes[2][UNKNOWNS]; /* of the misfit, going by each of the two views */
} comparison;

/* False if either view knows nothing there. `pixel` counts through the first views. */
static bool compare(const view_pairs *views, const model *fit, int pixel, comparison *result)
{
    const int area = views->rows * views->columns;
    const int row = pixel % area / views->columns, column = pixel % views->columns;
    if (row < 1 || row > views->rows - 2 || column < 1 || column > views->columns - 2)
        return false;
    const float *image = views->values + (pixel - pixel % area);
    const double c = fit->cosine, s = fit->sine;
    const double x = (column + 0.5) * views->width - 0.5 - fit->unknowns[COLUMN];
    const double y = (row + 0.5) * views->height - 0.5 - fit->middle;
    const double u = x * c - y * s, v = x * s + y * c + fit->unknowns[CREEP];
    const spot own = spot_at(views, image, row, column);
    const double down = (fit->middle + v * c + u * s + 0.5) / views->height - 0.5;
    const double across = (fit->unknowns[COLUMN] + v * s - u * c + 0.5) / views->width - 0.5;
    const spot other = spot_between(views, image + (ptrdiff_t)views->pairs * area, down, across);
    if (isnan(own.value + own.across + own.down + other.value + other.across + other.down))
        return false;
    *result = (comparison){own.value, .row = row, .from_axis = fabs(u)};
    result->misfit = other.value - own.value + fit->unknowns[FADE];
    result->weight = fabs(result->misfit) > fit->outlier ? fit->outlier / fabs(result->misfit) : 1;
    for (int side = 0; side < 2; side++) {
        const spot seen = side ? other : own;
        const double outwards = (seen.across * c - seen.down * s) * (side ? 1 : -1);
        const double along = seen.across * s + seen.down * c;
        result->slopes[side][COLUMN] = 2 * c * outwards;
        result->slopes[side][CREEP] = along;
        result->slopes[side][FADE] = 1;
        result->slopes[side][TILT] = 2 * (v * outwards + u * along);
    }
    return true;
}

/* ---- Fitting */

typedef struct {
    double at[UNKNOWNS][UNKNOWNS + 1];
} equations;

/* Solves them into their last column. False unless they have a minimum. */
static bool solve(equations *self)
{
    double(*rows)[UNKNOWNS + 1] = self->at;
    /* A sample that is the same at every height leaves the creep open. */
    rows[CREEP][CREEP] = fabs(rows[CREEP][CREEP]) + 1e-4 * rows[COLUMN][COLUMN];
    for (int i = 0; i < UNKNOWNS; i++) {
        if (!(rows[i][i] > 0))
            return false;
        for (int k = UNKNOWNS; k >= i; k--)
            rows[i][k] /= rows[i][i];
        for (int j = 0; j < UNKNOWNS; j++)
            for (int k = UNKNOWNS; j != i && k >= i; k--)
                rows[j][k] -= rows[j][i] * rows[i][k];
    }
    return true;
}

/* Noise in one view's slopes is not in the other's, so their products hold little but the sample.
 * A share of each view's `own` squares adds the noise back. */
static void add_pixel(equations *self, const comparison *at, double own)
{
    const double *a = at->slopes[0], *b = at->slopes[1];
    const double alike = at->weight * own / 2, across = at->weight * (1 - own) / 2;
    for (int i = 0; i < UNKNOWNS; i++) {
        for (int j = 0; j < UNKNOWNS; j++)
            self->at[i][j] +=
                across * (a[i] * b[j] + b[i] * a[j]) + alike * (a[i] * a[j] + b[i] * b[j]);
        self->at[i][UNKNOWNS] -= at->weight * at->misfit * (a[i] + b[i]) / 2;
    }
}

static void set_tilt(model *fit, double tilt)
{
    fit->unknowns[TILT] = tilt;
    fit->cosine = cos(tilt);
    fit->sine = sin(tilt);
}

/* A damped step of Gauss and Newton's method. Gives the pixels that it moved. */
static double improve(const view_pairs *views, model *fit)
{
    equations step = {0}, cautious = {0};
    double known = 0, sum = 0, squares = 0, misfits = 0;
    comparison at;
    for (int pixel = 0; pixel < count_pixels(views) / 2; pixel++) {
        if (!compare(views, fit, pixel, &at))
            continue;
        add_pixel(&step, &at, 0.1);
        add_pixel(&cautious, &at, 0.5);
        known++;
        sum += at.value;
        squares += at.value * at.value;
        misfits += at.weight * at.misfit * at.misfit;
    }
    const double spread = known > 2 * BLUR_AREA ? squares - sum * sum / known : 0;
    fit->likeness = spread > 0 ? 1 - misfits / (2 * spread) : 0;
    fit->outlier = 3 * sqrt(misfits / fmax(known, 1)) + 1e-9;
    if (!solve(&step)) {
        step = cautious;
        if (!solve(&step))
            return 0;
    }
    const double turned = step.at[TILT][UNKNOWNS] * MAX(views->rows, views->columns) / 2;
    const double moved = hypot(hypot(step.at[COLUMN][UNKNOWNS] / views->width, turned),
                               step.at[CREEP][UNKNOWNS] / views->height / 2);
    for (int i = 0; i < UNKNOWNS; i++)
        fit->unknowns[i] += step.at[i][UNKNOWNS] / fmax(moved, 1);
    set_tilt(fit, fit->unknowns[TILT]);
    return moved;
}

static model settled(const view_pairs *views, model fit)
{
    fit.outlier = INFINITY;
    for (int step = 0; step < 12 && improve(views, &fit) > 0.01; step++)
        continue;
    return fit;
}

/* ---- How far to trust it */

static equations sum_without(const equations *bands, int left_out)
{
    equations sum = {0};
    for (int band = 0; band < BANDS; band++)
        for (int i = 0; i < UNKNOWNS && band != left_out; i++)
            for (int j = 0; j <= UNKNOWNS; j++)
                sum.at[i][j] += bands[band].at[i][j];
    return sum;
}

/* The jackknife's error, from the tilts that the views give without each band in turn. Stripes and
 * changes of the sample spoil whole bands. Too few bands tell nothing. */
static double error_from_bands(const equations *bands)
{
    double count = 0, sum = 0, squares = 0;
    for (int band = 0; band < BANDS; band++) {
        equations rest = sum_without(bands, band);
        if (bands[band].at[FADE][FADE] == 0)
            continue;
        const double step = solve(&rest) ? rest.at[TILT][UNKNOWNS] : 1e9 * (band + 1);
        count++;
        sum += step;
        squares += step * step;
    }
    return count < 5 ? 0 : sqrt(fmax(squares - sum * sum / count, 0) * (count - 1) / count);
}

/* What the misfits would do to the tilt if they were noise. Where the slopes that tell the tilt are
 * themselves mostly noise, the fit has only found a chance likeness. */
static double error_from_noise(equations all, const equations *noisy, double variance)
{
    for (int i = 0; i < UNKNOWNS; i++)
        all.at[i][UNKNOWNS] = i == TILT;
    if (!solve(&all))
        return INFINITY;
    double sum = 0;
    for (int i = 0; i < UNKNOWNS; i++)
        for (int j = 0; j < UNKNOWNS; j++)
            sum += all.at[i][UNKNOWNS] * noisy->at[i][j] * all.at[j][UNKNOWNS];
    return sum > 1.5 * all.at[TILT][UNKNOWNS] ? INFINITY : sqrt(sum * variance * BLUR_AREA);
}

static axis_estimate judge(const view_pairs *views, const model *fit)
{
    equations by_column[BANDS] = {0}, by_row[BANDS] = {0}, noisy = {0};
    const double width = views->width * fmax(LEAST_BAND, views->columns / 2.0 / BANDS);
    const double height = fmax(LEAST_BAND, (double)views->rows / BANDS);
    double misfits = 0;
    comparison at;
    for (int pixel = 0; pixel < count_pixels(views) / 2; pixel++) {
        if (!compare(views, fit, pixel, &at))
            continue;
        add_pixel(&by_column[(int)(at.from_axis / width) % BANDS], &at, 0);
        add_pixel(&by_row[(int)(at.row / height) % BANDS], &at, 0);
        add_pixel(&noisy, &at, 0.5);
        misfits += at.weight * at.misfit * at.misfit;
    }
    const equations all = sum_without(by_row, -1);
    const double error = fmax(error_from_noise(all, &noisy, misfits / noisy.at[FADE][FADE]),
                              fmax(error_from_bands(by_column), error_from_bands(by_row)));
    /* In other views, what changes along the axis may lie further from it. */
    const double further = pow(views->columns * views->width / 4, 2) * fabs(all.at[CREEP][CREEP]);
    return (axis_estimate){
        fit->unknowns[TILT], error, fit->unknowns[COLUMN],
        sqrt((fabs(all.at[TILT][TILT]) + further) / fabs(all.at[COLUMN][COLUMN]))};
}

/* ---- From coarse to fine */

/* The column about which the rows mirror each other, in about so many bands, or NaN. Only the
 * middle ones stand a large tilt, but they may be empty. */
static double rough_column(const view_pairs *views, int bands)
{
    const view_pairs small =
        shrink_views(views, MAX(views->rows / bands, 1), MAX(views->columns / 256, 1));
    g_autofree double *values = g_new0(double, count_pixels(&small));
    mirror_match best = {0};
    for (int rows = small.rows; rows >= MIN(bands, 3); rows /= 4) {
        for (int i = 0, area = rows * small.columns; i < 2 * small.pairs * area; i++) {
            const float value =
                small.values[(i / area * small.rows + (small.rows - rows) / 2) * small.columns +
                             i % area];
            values[i] = !isnan(value) ? value : i ? values[i - 1] : 0;
        }
        const mirror_match own =
            match_mirrors((opposite_views){values, small.pairs, rows, small.columns}, 1e-3);
        best = own.likeness > best.likeness ? own : best;
    }
    g_free(small.values);
    return best.likeness > 0 ? (best.centre + 0.5) * small.width - 0.5 : NAN;
}

/* Blurred copies, each coarser than the one before. Gives their number. */
static int build_levels(const view_pairs *views, double column, view_pairs *levels)
{
    const double overlap = 2 * fmin(column, views->columns * views->width - column);
    int count = 1;
    for (levels[0] = shrink_views(views, 1, 1); count < MOST_LEVELS; count++) {
        const view_pairs *last = &levels[count - 1];
        const bool narrows = overlap / last->width >= 2 * LEAST_OVERLAP;
        const bool lowers =
            last->rows >= 2 * LEAST_ROWS && last->height <= last->width * (1 + narrows);
        if (!narrows && !lowers)
            break;
        levels[count] = shrink_views(last, 1 + lowers, 1 + narrows);
    }
    for (int level = 0; level < count; level++)
        blur_views(&levels[level]);
    return count;
}

static axis_estimate fit_from(const view_pairs *views, double column)
{
    const model start = {{column}, (views->rows * views->height - 1) / 2, .cosine = 1};
    if (isnan(start.unknowns[COLUMN]))
        return NO_ESTIMATE;
    view_pairs levels[MOST_LEVELS];
    const int count = build_levels(views, start.unknowns[COLUMN], levels);
    model fit = settled(&levels[count - 1], start);
    for (int degrees = -6; degrees <= 6; degrees += 4) {
        model trial = start;
        set_tilt(&trial, degrees * G_PI / 180);
        trial = settled(&levels[count - 1], trial);
        fit = trial.likeness > fit.likeness ? trial : fit;
    }
    axis_estimate best = NO_ESTIMATE;
    for (int level = count - 1; level >= 0; level--) {
        fit = settled(&levels[level], fit);
        const axis_estimate own = fit.likeness > 0.5 ? judge(&levels[level], &fit) : NO_ESTIMATE;
        /* Heavy noise favours a coarse level, but a changing beam misleads it more. */
        if (own.error < 1.5 * best.error || isnan(best.column))
            best = own;
        g_free(levels[level].values);
    }
    return best;
}

/* A tilt mixes up thin layers, but not the sum of all rows. */
axis_estimate find_reflection(const view_pairs *views)
{
    const axis_estimate by_rows = fit_from(views, rough_column(views, 16));
    const double column = rough_column(views, 1);
    if (fabs(column - by_rows.column) < 4 * views->width)
        return by_rows;
    const axis_estimate by_sum = fit_from(views, column);
    return by_sum.error < by_rows.error ? by_sum : by_rows;
}
