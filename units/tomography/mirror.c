/* Finding the axis from opposite views. Their values are compared, not their slopes, so a few
 * columns of overlap will do, even in the smooth middle of a sample. Each row's level in each half
 * of the scan is left out, since the beam fades. */
#include "units/tomography/mirror.h"

#include "units/fourier/fourier.h"

#include <math.h>

enum { LEAST_OVERLAP = 6, CHANCE = 4 /* standard deviations */ };

/* All that a comparison about any centre needs. */
typedef struct {
    opposite_views views;
    int64_t blur, width, period; /* the columns in a running mean, and the number of those */
    double *levels;              /* [2, rows, width + 1]: sums up to each column */
    double *squares;             /* [width + 1]: likewise */
    double complex *products;    /* [period]: of the columns whose places add up to each number */
} sums;

static void add_line(sums *self, int half, int64_t pair, int64_t row, double complex *spectrum)
{
    const opposite_views *views = &self->views;
    const double *line =
        views->values + ((half * views->pairs + pair) * views->rows + row) * views->columns;
    double *levels = self->levels + (half * views->rows + row) * (self->width + 1);
    double running = 0, level = 0, squares = 0;
    for (int64_t i = 0; i < self->blur - 1; i++)
        running += line[i];
    memset(spectrum, 0, self->period * sizeof *spectrum);
    for (int64_t i = 0; i < self->width; i++) {
        spectrum[i] = running += line[i + self->blur - 1];
        levels[i + 1] += level += running;
        self->squares[i + 1] += squares += running * running;
        running -= line[i];
    }
    fourier_transform_table(spectrum, self->period);
}

static void add_lines(sums *self)
{
    g_autofree double complex *spectra = g_new(double complex, 2 * self->period);
    for (int64_t line = 0; line < self->views.pairs * self->views.rows; line++) {
        for (int half = 0; half < 2; half++)
            add_line(self, half, line / self->views.rows, line % self->views.rows,
                     spectra + half * self->period);
        for (int64_t k = 0; k < self->period; k++)
            self->products[k] +=
                conj(spectra[k] * spectra[self->period + k]) / (double)self->period;
    }
    fourier_transform_table(self->products, self->period);
}

/* About the centre at half of `sum`. */
static double likeness(const sums *self, int64_t sum, double floor)
{
    const int64_t first = MAX(0, sum - (self->width - 1)), end = MIN(self->width, sum + 1);
    const double count = (double)(self->views.pairs * (end - first));
    double common = creal(self->products[sum]), spread = self->squares[end] - self->squares[first];
    for (int64_t row = 0; row < self->views.rows; row++) {
        const double *a = self->levels + row * (self->width + 1);
        const double *b = a + self->views.rows * (self->width + 1);
        common -= (a[end] - a[first]) * (b[end] - b[first]) / count;
        spread -= (pow(a[end] - a[first], 2) + pow(b[end] - b[first], 2)) / count;
    }
    const double score = 2 * common / (spread + floor * self->squares[self->width] + 1e-30);
    /* Noise matches by chance, and a stripe on the axis matches itself. */
    const double blur = (double)self->blur;
    const double luck =
        CHANCE * sqrt(blur / (count * (double)self->views.rows)) + blur / (double)(end - first);
    return score > fmin(luck, 0.9) ? score : 0;
}

mirror_match match_mirrors(opposite_views views, double floor)
{
    const int64_t blur = MAX(3, views.columns / 128), width = views.columns + 1 - blur;
    mirror_match best = {0};
    if (width < LEAST_OVERLAP)
        return best;
    const int64_t period = power_of_two(2 * width);
    g_autofree double *levels = g_new0(double, 2 * views.rows * (width + 1));
    g_autofree double *squares = g_new0(double, width + 1);
    g_autofree double complex *products = g_new0(double complex, period);
    sums self = {views, blur, width, period, levels, squares, products};
    add_lines(&self);
    for (int64_t sum = LEAST_OVERLAP - 1; sum < 2 * width - LEAST_OVERLAP; sum++) {
        const double score = likeness(&self, sum, floor);
        if (score <= best.likeness)
            continue;
        const double before = likeness(&self, sum - 1, floor),
                     after = likeness(&self, sum + 1, floor);
        const double peak = (after - before) / 2 / fmax(2 * score - before - after, 1e-12);
        best = (mirror_match){score, ((double)(sum + blur - 1) + CLAMP(peak, -0.5, 0.5)) / 2};
    }
    return best;
}
