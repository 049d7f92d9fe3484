/* Reads a few rows of a few projections on the host, and turns them into absorption. */
#include "units/tomography/scan/glance.h"

#include <stdlib.h>

/* Rising places along an axis. */
typedef struct {
    int count;
    int64_t at[GLANCE_VIEWS];
} places;

typedef struct {
    const scan_files *scan;
    glance *seen;
    places rows;
} sampling;

/* Each bin's mean, by row. */
typedef double binned[GLANCE_ROWS][GLANCE_BINS];

static places spread_over(int64_t extent, int most)
{
    places found = {(int)MIN(extent, most)};
    for (int i = 0; i < found.count; i++)
        found.at[i] = (2 * i + 1) * extent / found.count / 2;
    return found;
}

/* The end of the places that share a grain with one, and so are cheapest to read together. */
static int end_of_grain(const places *all, int first, int64_t grain)
{
    int end = first + 1;
    while (end < all->count && all->at[end] / grain == all->at[first] / grain)
        end++;
    return end;
}

static void bin_line(const glance *seen, const mr_array *block, int64_t start, double *bins)
{
    for (int bin = 0; bin < seen->bins; bin++) {
        double sum = 0;
        for (int64_t i = 0; i < seen->bin_width; i++)
            sum += mr_array_real(block, start + bin * seen->bin_width + i);
        bins[bin] = sum / (double)seen->bin_width;
    }
}

/* Reads the box around the frames and rows from `first` up to `end`. */
static bool sample_box(const sampling *self, file_series *series, const places *frames,
                       const int first[2], const int end[2], binned *lines, GError **error)
{
    const int64_t origin[] = {frames->at[first[0]], self->rows.at[first[1]], 0};
    const int64_t height = self->rows.at[end[1] - 1] + 1 - origin[1], width = self->scan->columns;
    const bool is_stack = series->shape.rank == 3;
    mr_array block = {series->type,
                      is_stack ? MR_SHAPE(frames->at[end[0] - 1] + 1 - origin[0], height, width)
                               : MR_SHAPE(height, width)};
    g_autofree void *memory = block.data = file_allocate((int64_t)mr_array_bytes(&block), error);
    if (!memory || !series_read(series, origin + !is_stack, &block, error))
        return false;
    for (int frame = first[0]; frame < end[0]; frame++) {
        for (int row = first[1]; row < end[1]; row++) {
            const int64_t line =
                (frames->at[frame] - origin[0]) * height + self->rows.at[row] - origin[1];
            bin_line(self->seen, &block, line * width, lines[frame][row]);
        }
    }
    return true;
}

static bool sample(const sampling *self, file_series *series, const places *frames, binned *lines,
                   GError **error)
{
    const mr_shape grain = with_rank(series->grain, 3);
    int first[2], end[2];
    bool is_read = true;
    for (first[0] = 0; first[0] < frames->count && is_read; first[0] = end[0]) {
        end[0] = end_of_grain(frames, first[0], grain.extent[0]);
        for (first[1] = 0; first[1] < self->rows.count && is_read; first[1] = end[1]) {
            end[1] = end_of_grain(&self->rows, first[1], grain.extent[1]);
            is_read = sample_box(self, series, frames, first, end, lines, error);
        }
    }
    series_rest(series);
    return is_read;
}

/* The middle frame of the flats or darks, if there are any. */
static bool sample_one(const sampling *self, file_series *series, binned *lines, GError **error)
{
    const places middle = spread_over(series ? with_rank(series->shape, 3).extent[0] : 0, 1);
    return !series || sample(self, series, &middle, lines, error);
}

typedef struct {
    double all, lit, bright, empty; /* numbers of bins */
    double edges, middle;           /* sums of the transmission there */
} tally;

/* A bin without beam takes the value before it, or the first that there is. */
static void absorb(const double *counts, const double *flat, const double *dark, int bins,
                   double *absorption, tally *found)
{
    for (int bin = 0, filled = 0; bin < bins; bin++) {
        const double ratio = (counts[bin] - dark[bin]) / (flat ? flat[bin] - dark[bin] : 1);
        found->all++;
        if (!isfinite(ratio) || (flat && flat[bin] <= dark[bin])) {
            absorption[bin] = bin ? absorption[bin - 1] : 0;
            continue;
        }
        absorption[bin] = -log(CLAMP(ratio, 1e-3, 2));
        for (; filled < bin; filled++)
            absorption[filled] = absorption[bin];
        filled = bins;
        found->lit++;
        found->bright += ratio > 3;
        found->empty += ratio <= 0;
        found->edges += MIN(bin, bins - 1 - bin) < bins / 8 ? ratio : 0;
        found->middle += abs(bin - bins / 2) < bins / 8 ? ratio : 0;
    }
}

static void check_levels(mr_unit *unit, bool has_flats, tally found)
{
    if (has_flats && found.lit == 0)
        mr_fail_at(unit, "flats",
                   "the flats are no brighter than the darks: set `flats` to other files, or to "
                   "none if the projections are corrected already");
    else if (found.bright > found.lit / 2)
        mr_fail_at(unit, "flats", "%s",
                   has_flats ? "the projections are over 3 times as bright as the flats, which "
                               "cannot be theirs: set `flats` to other files"
                             : "without flats the projections must be transmissions, 1 in air, but "
                               "most are above 3: set `flats` to the flat frames");
    else if (!has_flats && found.empty > found.all / 50 && found.edges < found.middle / 4)
        mr_fail_at(unit, "flats",
                   "without flats the projections must be transmissions, 1 in air, but they are 0 "
                   "around the sample, as after a logarithm");
}

static int rising(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

glance *glance_take(mr_unit *unit, const scan_files *scan, const int64_t *views, int count)
{
    enum { FLAT = GLANCE_VIEWS, DARK, FRAMES };
    g_autofree glance *seen = g_malloc0(sizeof *seen + count * sizeof(binned));
    const sampling self = {scan, seen, spread_over(scan->rows, GLANCE_ROWS)};
    seen->views = count;
    seen->rows = self.rows.count;
    seen->bin_width = divide_up(scan->columns, GLANCE_BINS);
    seen->bins = (int)(scan->columns / seen->bin_width);
    places frames = {count};
    memcpy(frames.at, views, count * sizeof *views);
    qsort(frames.at, count, sizeof *views, rising);

    g_autoptr(GError) error = NULL;
    g_autofree binned *lines = g_new0(binned, FRAMES);
    if (!sample(&self, scan->projections, &frames, lines, &error) ||
        !sample_one(&self, scan->flats, &lines[FLAT], &error) ||
        !sample_one(&self, scan->darks, &lines[DARK], &error)) {
        mr_fail_at(unit, "path", "%s", error->message);
        return NULL;
    }
    tally found = {0};
    for (int i = 0; i < count; i++) {
        int frame = 0;
        while (frames.at[frame] != views[i])
            frame++;
        for (int row = 0; row < seen->rows; row++)
            absorb(lines[frame][row], scan->flats ? lines[FLAT][row] : NULL, lines[DARK][row],
                   seen->bins, seen->absorption + (int64_t)(i * seen->rows + row) * seen->bins,
                   &found);
    }
    check_levels(unit, scan->flats != NULL, found);
    return mr_failed(unit) ? NULL : g_steal_pointer(&seen);
}
