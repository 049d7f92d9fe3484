/* Reads a scan's frames, bins them, and divides them by one flat frame. */
#include "units/tomography/scan/pictures.h"

enum { LEAST_ROWS = 24, MOST_ROWS = 256, MOST_COLUMNS = 512, PIXELS_A_THREAD = 1 << 17 };
#define MOST_DECODED 5e8 /* bytes, of a file whose chunks hold many projections */

static int area_of(const pictures *self)
{
    return self->views.rows * self->views.columns;
}

typedef struct {
    const view_pairs *views;
    const mr_array *frame;
    float *means;
} binning;

static bool bin_row(int64_t row, G_GNUC_UNUSED int thread, void *data)
{
    const binning *self = data;
    const int64_t height = (int64_t)self->views->height, width = (int64_t)self->views->width;
    const int64_t columns = self->frame->shape.extent[self->frame->shape.rank - 1];
    float *line = self->means + row * self->views->columns;
    for (int64_t down = 0; down < height; down++)
        for (int64_t bin = 0, at = (row * height + down) * columns; bin < self->views->columns;
             bin++)
            for (int64_t i = 0; i < width; i++)
                line[bin] += (float)mr_array_real(self->frame, at++);
    for (int bin = 0; bin < self->views->columns; bin++)
        line[bin] /= (float)(height * width);
    return true;
}

/* A frame's means in the views' pixels, to be freed. Zeros if there is no such series. */
static float *read_frame(pictures *self, file_series *series, int64_t frame)
{
    const int64_t rows = self->views.rows * (int64_t)self->views.height,
                  columns = self->scan->columns;
    float *means = g_new0(float, area_of(self));
    if (!series || mr_failed(self->unit))
        return means;
    g_autoptr(GError) error = NULL;
    const bool is_stack = series->shape.rank == 3;
    const int64_t origin[] = {frame, self->top, 0};
    mr_array block = {series->type, with_rank(MR_SHAPE(rows, columns), series->shape.rank)};
    g_autofree void *memory = block.data = file_allocate((int64_t)mr_array_bytes(&block), &error);
    const bool is_read = memory && series_read(series, origin + !is_stack, &block, &error);
    series_rest(series);
    if (error)
        mr_fail_at(self->unit, "path", "%s", error->message);
    const int threads = (int)MIN(divide_up(rows * columns, PIXELS_A_THREAD), mr_core_count());
    if (is_read)
        mr_parallel(self->views.rows, threads, bin_row, &(binning){&self->views, &block, means});
    return means;
}

static float *read_middle_frame(pictures *self, file_series *series)
{
    return read_frame(self, series, series ? with_rank(series->shape, 3).extent[0] / 2 : 0);
}

/* Leaves the counts of the open beam in `flat`, and NaN where there are few. */
static void read_beam(pictures *self)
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

void pictures_add(pictures *self, int64_t frame, double share, float *image)
{
    g_autofree float *counts = read_frame(self, self->scan->projections, frame);
    for (int i = 0; i < area_of(self); i++) {
        const float ratio = (counts[i] - self->dark[i]) / self->flat[i];
        image[i] -= (float)share * (ratio < 2 ? logf(fmaxf(ratio, 0.005F)) : NAN);
    }
}

static double row_bytes(const scan_files *scan)
{
    return (double)scan->columns * (double)mr_type_size(scan->projections->type);
}

/* The rows around the middle that a first few frames can afford. */
static int64_t rows_to_read(const scan_files *scan)
{
    const double frames = (double)MIN(4 * scan->projections->grain.extent[0], scan->count);
    return MIN(scan->rows, MAX((int64_t)(MOST_DECODED / frames / row_bytes(scan)), LEAST_ROWS));
}

bool pictures_are_cheap(const scan_files *scan, int frames)
{
    const int64_t decoded = frames * MIN(scan->projections->grain.extent[0], scan->count);
    return (double)(decoded * rows_to_read(scan)) * row_bytes(scan) <= 4 * MOST_DECODED;
}

pictures pictures_open(mr_unit *unit, const scan_files *scan, int pairs)
{
    const int64_t rows = rows_to_read(scan), height = divide_up(rows, MOST_ROWS);
    const int64_t width = divide_up(scan->columns, MOST_COLUMNS);
    pictures self = {unit,
                     scan,
                     (scan->rows - rows / height * height) / 2,
                     {NULL, pairs, (int)(rows / height), (int)(scan->columns / width),
                      (double)height, (double)width}};
    self.views.values = g_new0(float, count_pixels(&self.views));
    read_beam(&self);
    return self;
}

void pictures_close(pictures *self)
{
    g_free(self->views.values);
    g_free(self->flat);
    g_free(self->dark);
}

float *pictures_at(const pictures *self, int number)
{
    return self->views.values + (ptrdiff_t)number * area_of(self);
}
