/* Fits the line in which opposite views are each other's reflections, from coarse to fine.
 *
 * The sample may have crept along the axis between the views, and the beam may have faded. Both are
 * fitted too, so that neither passes for a tilt. */
#include "units/tomography/scan/reflection.h"

#include "units/tomography/mirror.h"

#include <glib.h>
#include <math.h>

enum { COLUMN, CREEP, FADE, TILT, UNKNOWNS };
enum { MOST_LEVELS = 8, LEAST_ROWS = 16, LEAST_OVERLAP = 24, BLOCKS = 16 };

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
    int lines[4]; /* the column and the row, in each view. Rows are numbered after the columns */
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
    *result = (comparison){own.value, .lines = {column, views->columns + row, (int)lround(across),
                                                views->columns + (int)lround(down)}};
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

/* Solves the first `count` equations into their last column. False unless they have a minimum. */
static bool solve(double equations[UNKNOWNS][UNKNOWNS + 1], int count)
{
    for (int i = 0; i < count; i++) {
        if (!(equations[i][i] > 0))
            return false;
        for (int k = UNKNOWNS; k >= i; k--)
            equations[i][k] /= equations[i][i];
        for (int j = 0; j < count; j++)
            for (int k = UNKNOWNS; j != i && k >= i; k--)
                equations[j][k] -= equations[j][i] * equations[i][k];
    }
    return true;
}

/* A step of Gauss and Newton's method for the first `count` unknowns. Gives the pixels that it
 * moved. Noise in one view's slopes is not in the other's, so their products hold little but the
 * sample. */
static double improve(const view_pairs *views, model *fit, int count)
{
    double equations[UNKNOWNS][UNKNOWNS + 1] = {{0}}, known = 0, sum = 0, squares = 0, misfits = 0;
    comparison at;
    for (int pixel = 0; pixel < count_pixels(views) / 2; pixel++) {
        if (!compare(views, fit, pixel, &at))
            continue;
        for (int i = 0; i < count; i++) {
            for (int j = 0; j < count; j++)
                equations[i][j] += at.weight * (0.45 * (at.slopes[0][i] * at.slopes[1][j] +
                                                        at.slopes[1][i] * at.slopes[0][j]) +
                                                0.05 * (at.slopes[0][i] * at.slopes[0][j] +
                                                        at.slopes[1][i] * at.slopes[1][j]));
            equations[i][UNKNOWNS] -=
                at.weight * at.misfit * (at.slopes[0][i] + at.slopes[1][i]) / 2;
        }
        known++;
        sum += at.value;
        squares += at.value * at.value;
        misfits += at.weight * at.misfit * at.misfit;
    }
    const double spread = known > 2 * BLUR_AREA ? squares - sum * sum / known : 0;
    fit->likeness = spread > 0 ? 1 - misfits / (2 * spread) : 0;
    fit->outlier = 3 * sqrt(misfits / fmax(known, 1)) + 1e-9;
    /* A sample that is the same at every height leaves the creep open. */
    equations[CREEP][CREEP] = fabs(equations[CREEP][CREEP]) + 1e-4 * equations[COLUMN][COLUMN];
    if (!solve(equations, count))
        return 0;
    const double turned =
        count > TILT ? equations[TILT][UNKNOWNS] * MAX(views->rows, views->columns) / 2 : 0;
    const double moved = hypot(hypot(equations[COLUMN][UNKNOWNS] / views->width, turned),
                               equations[CREEP][UNKNOWNS] / views->height / 2);
    for (int i = 0; i < count; i++)
        fit->unknowns[i] += equations[i][UNKNOWNS] / fmax(moved, 1);
    fit->cosine = cos(fit->unknowns[TILT]);
    fit->sine = sin(fit->unknowns[TILT]);
    return moved;
}

static model settled(const view_pairs *views, model fit, int count)
{
    fit.outlier = INFINITY;
    for (int step = 0; step < 12 && improve(views, &fit, count) > 0.01; step++)
        continue;
    return fit;
}

typedef struct {
    float misfit;
    int block, lines[4];
} residue;

/* Takes out the means along each view's columns and rows, which the detector and the beam make. */
static void remove_stripes(const view_pairs *views, GArray *residues)
{
    residue *all = (residue *)residues->data;
    for (int pass = 0; pass < 12; pass++) {
        g_autofree double *sums = g_new0(double, views->rows + views->columns);
        g_autofree double *counts = g_new0(double, views->rows + views->columns);
        for (guint i = 0; i < residues->len; i++) {
            sums[all[i].lines[pass % 4]] += all[i].misfit;
            counts[all[i].lines[pass % 4]]++;
        }
        for (guint i = 0; i < residues->len; i++)
            all[i].misfit -= (float)(sums[all[i].lines[pass % 4]] / counts[all[i].lines[pass % 4]]);
    }
}

/* Both models' misfits, at the pixels that both can compare. */
static void list_residues(const view_pairs *views, model fits[2], GArray *residues[2])
{
    fits[0].outlier = fits[1].outlier = fmax(fits[0].outlier, fits[1].outlier);
    comparison at[2];
    for (int pixel = 0; pixel < count_pixels(views) / 2; pixel++) {
        if (!compare(views, &fits[0], pixel, &at[0]) || !compare(views, &fits[1], pixel, &at[1]))
            continue;
        const int row = pixel / views->columns % views->rows, column = pixel % views->columns;
        for (int i = 0; i < 2; i++) {
            residue own = {(float)(at[i].misfit * sqrt(at[i].weight)),
                           row * BLOCKS / MAX(views->rows, 4 * BLOCKS) * BLOCKS +
                               column * BLOCKS / views->columns};
            memcpy(own.lines, at[i].lines, sizeof own.lines);
            g_array_append_val(residues[i], own);
        }
    }
    for (int i = 0; i < 2; i++)
        remove_stripes(views, residues[i]);
}

/* Whether the tilt explains far more than noise could, and either most of what is amiss or some of
 * it all over the views. A sample that changed in one place does neither. */
static bool is_better(const view_pairs *views, model tilted, model upright)
{
    g_autoptr(GArray) with = g_array_new(FALSE, FALSE, sizeof(residue));
    g_autoptr(GArray) without = g_array_new(FALSE, FALSE, sizeof(residue));
    list_residues(views, (model[]){tilted, upright}, (GArray *[]){with, without});
    double gains[BLOCKS * BLOCKS] = {0}, gain = 0, squares = 0, rest = 0;
    for (guint i = 0; i < with->len; i++) {
        const residue *own = &g_array_index(with, residue, i);
        gains[own->block] +=
            pow(g_array_index(without, residue, i).misfit, 2) - pow(own->misfit, 2);
        rest += pow(own->misfit, 2);
    }
    for (int block = 0; block < BLOCKS * BLOCKS; block++) {
        gain += gains[block];
        squares += gains[block] * gains[block];
    }
    /* Tilted, the two views' stripes no longer coincide, and so take out more of the noise. */
    const double luck = 25 + (views->rows + views->columns) / sqrt(BLUR_AREA);
    return gain * with->len > luck * BLUR_AREA * rest &&
           (gain > 3 * rest || gain > 3 * sqrt(squares));
}

/* The column about which single rows mirror each other, or NaN. Only the middle rows stand a large
 * tilt, but they may be empty. */
static double rough_column(const view_pairs *views)
{
    const view_pairs small =
        shrink_views(views, MAX(views->rows / 16, 1), MAX(views->columns / 256, 1));
    g_autofree double *values = g_new0(double, count_pixels(&small));
    mirror_match best = {0};
    for (int rows = small.rows; rows >= 3; rows /= 4) {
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

reflection find_reflection(const view_pairs *views)
{
    const model start = {{rough_column(views)}, (views->rows * views->height - 1) / 2, .cosine = 1};
    if (isnan(start.unknowns[COLUMN]))
        return (reflection){0};
    view_pairs levels[MOST_LEVELS];
    const int count = build_levels(views, start.unknowns[COLUMN], levels);
    model upright = start, tilted = settled(&levels[count - 1], start, UNKNOWNS);
    for (int degrees = -6; degrees <= 6; degrees += 4) {
        model trial = start;
        trial.unknowns[TILT] = degrees * G_PI / 180;
        trial.cosine = cos(trial.unknowns[TILT]);
        trial.sine = sin(trial.unknowns[TILT]);
        trial = settled(&levels[count - 1], trial, UNKNOWNS);
        tilted = trial.likeness > tilted.likeness ? trial : tilted;
    }
    for (int level = count - 1; level >= 0; level--) {
        upright = settled(&levels[level], upright, TILT);
        tilted = settled(&levels[level], tilted, UNKNOWNS);
    }
    const bool leans = is_better(levels, tilted, upright);
    for (int level = 0; level < count; level++)
        g_free(levels[level].values);
    const model *best = leans ? &tilted : &upright;
    return (reflection){best->likeness > 0.5, leans, best->unknowns[COLUMN], best->unknowns[TILT]};
}
