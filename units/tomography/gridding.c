/* Backprojection through Fourier transforms (O'Sullivan 1985).
 *
 * A row's spectrum is a line through the middle of the slice's. Its samples are spread over the
 * nearest cells of a grid, the grid is transformed, and the slice is divided by the transform of
 * the spreading weights. Rows and grid have one period: 1.5 times the slice's side or more, which
 * holds its diagonal and keeps aliases away. */
#include "units/tomography/gridding.h"

#include "units/fourier/fourier.h"
#include "units/tomography/geometry.h"

#include "kernels/gridding.h"
#include "kernels/gridding_cpu.h"
#include "kernels/gridding_lines.h"

#include <math.h>

enum {
    REACH = 2,          /* as in gridding_lines.cl */
    LEAST_PERIOD = 192, /* from which on all fast lengths are multiples of 32 */
    SECTORS_A_VIEW = 2,
    CPU_RUN = 8, /* cells that are stored together */
};

/* The weights' polynomial in gridding_lines.cl, fitted for the least aliases: at most 0.002. */
static const double terms[] = {0.08723919, -0.15492243, 1.1430865, -0.88649843, 0.81109517};

static int64_t period_for(int64_t size)
{
    return fourier_fast_length(MAX(divide_up(3 * size, 2), LEAST_PERIOD));
}

/* Both costs are in the time that a CPU takes to add one view to one pixel. A GPU would gain from
 * a few times as many views on, but should give the same slices, and loses little. Small slices
 * take less time than the further kernels do to compile. */
bool gridding_is_faster(int64_t views, int64_t size)
{
    enum { LEAST_SIZE = 256, COST_OF_A_CELL = 25 };
    const double period = (double)period_for(size);
    return size >= LEAST_SIZE && COST_OF_A_CELL * (period + (double)views) * period <
                                     (double)views * pow((double)size, 2);
}

/* ---- The views' lines, in the order of their directions */

enum { LINES, ORDER, FIRSTS, TABLES };

static float reciprocal(double number)
{
    return (float)(1 / (fabs(number) < 1e-9 ? 1e-9 : number));
}

/* A line's bearing runs from -y over +x to +y. FIRSTS counts the lines before each sector of that.
 */
static void plan_lines(mr_unit *unit, const mr_call *call)
{
    const int64_t count = call->inputs[0].shape.extent[0], sectors = SECTORS_A_VIEW * count;
    g_autofree double *angles = finite_angles(unit, &call->inputs[0]);
    if (!angles)
        return;
    g_autofree int64_t *sector_of = g_new(int64_t, count);
    int32_t *firsts = call->outputs[FIRSTS].data;
    memset(firsts, 0, mr_array_bytes(&call->outputs[FIRSTS]));
    for (int64_t i = 0; i < count; i++) {
        const double half_turns = 0.5 - angles[i] / G_PI;
        sector_of[i] =
            MIN((int64_t)((half_turns - floor(half_turns)) * (double)sectors), sectors - 1);
        firsts[sector_of[i]]++;
    }
    for (int64_t sector = 1; sector <= sectors; sector++)
        firsts[sector] += firsts[sector - 1];
    for (int64_t i = count - 1; i >= 0; i--) {
        const int64_t place = --firsts[sector_of[i]];
        const double x = cos(angles[i]), y = -sin(angles[i]);
        const float line[] = {(float)x, (float)y, reciprocal(x), reciprocal(y)};
        memcpy((float *)call->outputs[LINES].data + 4 * place, line, sizeof line);
        ((int32_t *)call->outputs[ORDER].data)[place] = (int32_t)i;
    }
}

/* ---- The grid */

static mr_kernel *kernel_for_cpu(mr_unit *unit, const mr_target *target, int64_t slices,
                                 int64_t period, int *together)
{
    enum { WIDEST = 64, BORDERS = 4 * REACH + 1 };
    int64_t tile = 64;
    while (tile > CPU_RUN && (period / 2 % tile ||
                              (tile + BORDERS) * (tile + BORDERS) * WIDEST > target->local_bytes))
        tile /= 2;
    *together = (int)CLAMP(power_of_two(slices), 2, target->vector_bytes < WIDEST ? 4 : 8);
    const int64_t tiles = period / tile * (period / tile) / 2;
    mr_kernel *kernel = mr_kernel_new(unit, "gridding", gridding_cpu_source,
                                      divide_up(slices, *together) * tiles, 1);
    mr_kernel_define(kernel, "TILE", tile);
    mr_kernel_define(kernel, "RUN", CPU_RUN);
    mr_kernel_define_text(kernel, "CELL", mr_format(unit, "float%d", 2 * *together));
    return kernel;
}

static mr_kernel *kernel_for_gpu(mr_unit *unit, const mr_target *target, int64_t slices,
                                 int64_t period, int *together)
{
    const int threads = target->max_threads >= 128 ? 128 : 64;
    *together = (int)MIN(power_of_two(slices), 8);
    mr_kernel *kernel =
        mr_kernel_new(unit, "gridding", gridding_source,
                      divide_up(slices, *together) * (period * period / 2 / threads), threads);
    /* That leaves the registers to load all the slices' samples at once. */
    mr_kernel_define(kernel, "MR_RESIDENT_GROUPS", 8);
    return kernel;
}

/* For each sum of a cell's row and column, the phase that moves the axis to [size // 2, size // 2].
 */
static mr_value *turns_for(mr_unit *unit, int64_t size, int64_t period)
{
    const int64_t count = 3 * period / 2;
    g_autofree float complex *turns = g_new(float complex, count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t power = (i - period / 2) * (size / 2) % period;
        turns[i] = (float complex)cexp(-2 * G_PI * I * (double)power / (double)period);
    }
    return mr_constant(unit, &(mr_array){MR_C64, MR_SHAPE(count), turns});
}

static void lower_grid(mr_unit *unit, const mr_lowering *job)
{
    const int64_t size = *(const int64_t *)job->data, period = period_for(size);
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    const int64_t slices = mr_shape_span(shape, 0, shape.rank - 2);
    int together = 1;
    mr_kernel *kernel = (job->target->is_cpu ? kernel_for_cpu : kernel_for_gpu)(
        unit, job->target, slices, period, &together);
    mr_kernel_define(kernel, "SLICES", together);
    mr_kernel_define(kernel, "IS_RAGGED", slices % together != 0);
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        mr_kernel_define_real(kernel, mr_format(unit, "TERM%zu", i), MR_F32, terms[i]);
    mr_kernel_include(kernel, gridding_lines_source);
    mr_kernel_load(
        kernel, "in",
        mr_reshape(unit, job->inputs[0],
                   MR_SHAPE(slices, shape.extent[shape.rank - 2], shape.extent[shape.rank - 1])));
    mr_kernel_rereads(kernel, "in", 4 * REACH * REACH);
    mr_kernel_load(kernel, "lines", job->inputs[1 + LINES]);
    mr_kernel_widen(kernel, "lines", 4);
    mr_kernel_load(kernel, "order", job->inputs[1 + ORDER]);
    mr_kernel_load(kernel, "firsts", job->inputs[1 + FIRSTS]);
    mr_kernel_load(kernel, "turns", turns_for(unit, size, period));
    job->outputs[0] = mr_kernel_store(kernel, "out", MR_C64, MR_SHAPE(slices, period / 2, period));
    if (job->target->is_cpu)
        mr_kernel_widen(kernel, "out", CPU_RUN);
}

/* Half of each slice's spectrum: [..., frequencies along its rows, all those down its columns]. */
static mr_value *grid_of(mr_unit *unit, mr_value *spectra, mr_value *angles, int64_t size)
{
    static const mr_host_functions functions = {sizeof functions, .run = plan_lines};
    const int64_t count = mr_value_shape(angles).extent[0];
    mr_task *plan = mr_host_task(unit, &functions, NULL);
    mr_task_input(plan, angles);
    mr_value *tables[TABLES];
    tables[LINES] = mr_task_output(plan, MR_F32, MR_SHAPE(count, 4));
    tables[ORDER] = mr_task_output(plan, MR_I32, MR_SHAPE(count));
    tables[FIRSTS] = mr_task_output(plan, MR_I32, MR_SHAPE(SECTORS_A_VIEW * count + 1));

    mr_shape shape = mr_value_shape(spectra);
    mr_task *task = mr_device_task(unit, lower_grid, kept(unit, &size, sizeof size));
    mr_task_input(task, spectra);
    for (int table = 0; table < TABLES; table++)
        mr_task_input(task, tables[table]);
    for (int axis = 0; axis < shape.rank - 2; axis++)
        mr_task_follow(task, 0, axis, axis, 0);
    shape.extent[shape.rank - 2] = period_for(size) / 2;
    shape.extent[shape.rank - 1] = period_for(size);
    return mr_task_output(task, MR_C64, shape);
}

/* ---- Before and after the grid */

static mr_value *table_of(mr_unit *unit, const float *numbers, mr_shape shape)
{
    return mr_constant(unit, &(mr_array){MR_F32, shape, (void *)numbers});
}

/* One period of each row, around a column. Past the slice's corners it fades, as a step would ring.
 */
static mr_value *around_axis(mr_unit *unit, mr_value *rows, mr_value *column, int64_t size)
{
    const int64_t period = period_for(size);
    const double spare = (double)period / 2 - (double)size / G_SQRT2 - 1;
    g_autofree float *fade = g_new(float, period);
    for (int64_t i = 0; i < period; i++)
        fade[i] = (float)pow(sin(G_PI_2 * fmin((double)MIN(i, period - i) / spare, 1)), 2);
    const mr_shape shape = mr_value_shape(rows);
    mr_value *index =
        MR_EXPR(unit, "i32(a) + b - c", column, mr_coordinate(unit, MR_SHAPE(period), 0),
                mr_literal_integer(unit, period / 2));
    mr_value *gains = MR_EXPR(unit, "where(0 <= a < b, c, 0)", index,
                              mr_literal_integer(unit, shape.extent[shape.rank - 1]),
                              table_of(unit, fade, MR_SHAPE(period)));
    return MR_EXPR(unit, "a * b", gather(unit, rows, shape.rank - 1, index), gains);
}

/* The rows' spectra about the axis, damped as by linear interpolation. They end where their samples
 * would reach past the grid. */
static mr_value *spectra_of(mr_unit *unit, mr_value *rows, mr_value *centre, int64_t size)
{
    const mr_shape shape = mr_value_shape(rows);
    const int64_t period = period_for(size), count = period / 2 + 1 - REACH;
    g_autofree float *gains = g_new(float, count);
    for (int64_t k = 0; k < count; k++) {
        const double x = G_PI * (double)k / (double)period;
        gains[k] = (float)((k ? pow(sin(x) / x, 2) : 1) * (k % 2 ? -1 : 1));
    }
    const mr_fourier forwards = {.axis = shape.rank - 1,
                                 .length = period,
                                 .scale = G_PI / (double)(shape.extent[shape.rank - 2] * period)};
    mr_value *column = MR_EXPR(unit, "floor(a)", centre);
    mr_value *spectra =
        fourier_task(unit, around_axis(unit, rows, column, size), forwards, false, count);
    mr_value *phase = MR_EXPR(unit, "f32(a - b) * c * d", centre, column,
                              mr_literal(unit, 2 * G_PI / (double)period),
                              mr_coordinate(unit, MR_SHAPE(count), 0));
    return MR_EXPR(unit, "complex(cos(b), sin(b)) * c * a", spectra, phase,
                   table_of(unit, gains, MR_SHAPE(count)));
}

/* The weights' transform, at a frequency in cycles a cell. */
static double spreading_gain(double frequency)
{
    enum { STEPS = 64 };
    double sum = 0;
    for (int i = 0; i < STEPS; i++) {
        const double z = (i + 0.5) / STEPS, t = 1 - z * z;
        double weight = 0;
        for (size_t term = G_N_ELEMENTS(terms); term-- > 0;)
            weight = (weight + terms[term]) * t;
        sum += weight * cos(2 * G_PI * frequency * REACH * z);
    }
    return sum * 2 * REACH / STEPS;
}

static mr_value *slices_of(mr_unit *unit, mr_value *grid, int64_t size)
{
    const int last = mr_value_shape(grid).rank - 1;
    const int64_t period = period_for(size), middle = size / 2;
    g_autofree float *across = g_new(float, size), *down = g_new(float, size);
    for (int64_t i = 0; i < size; i++) {
        across[i] = (float)(1 / spreading_gain((double)(i - middle) / (double)period));
        down[i] = i % 2 ? -across[i] : across[i]; /* since zero is in the middle of that axis */
    }
    const mr_fourier back = {.axis = last, .inverse = true, .length = period, .scale = 1};
    mr_value *columns = fourier_task(unit, grid, back, false, size);
    mr_value *slices =
        fourier_task(unit, mr_move_axis(unit, columns, last - 1, last), back, true, size);
    return MR_EXPR(unit, "a * b * c", slices, table_of(unit, across, MR_SHAPE(size)),
                   table_of(unit, down, MR_SHAPE(size, 1)));
}

mr_value *backproject_by_gridding(mr_unit *unit, mr_value *rows, mr_value *angles, mr_value *centre,
                                  int64_t size)
{
    if (mr_failed(unit))
        return NULL;
    mr_shape shape = mr_value_shape(rows), centres = mr_value_shape(centre);
    if (shape.extent[shape.rank - 2] > LARGEST_SIDE)
        mr_fail_at(unit, "angles", "there may be at most %d angles", LARGEST_SIDE);
    centres.extent[centres.rank++] = 1;
    centres.extent[centres.rank++] = 1;
    mr_shape_broadcast(shape, centres, &shape);
    centre = mr_reshape(unit, centre, with_rank(centres, shape.rank));
    mr_value *all = mr_broadcast(unit, mr_cast(unit, rows, MR_F32), shape);
    mr_value *spectra = all ? spectra_of(unit, all, centre, size) : NULL;
    mr_value *grid = spectra ? grid_of(unit, spectra, angles, size) : NULL;
    return grid ? mr_cast(unit, slices_of(unit, grid, size), mr_value_type(rows)) : NULL;
}
