/* Windows that slide over an array: their settings, their tasks and their launches. */
#include "units/imaging/window.h"

#include "units/basic/sliding.h"

#include "kernels/window.h"
#include "kernels/window_fold.h"

enum {
    UNROLLED_TAPS = 128,  /* larger windows loop */
    UNROLLED_HEIGHT = 48, /* so do taller ones, which would leave a tile too few rows */
    PIECE = 32,           /* the most taps along an axis that one turn of such a loop takes */
    TALL = 24,            /* a window of more rows takes its tiles in strips */
    STRIP_TILES = 8,      /* a line of the cache */
    UNROLLED_STEPS = 768, /* for one tile, which bounds the size of the code */
    BUSY_THREADS = 1024,  /* for each compute unit of a GPU */
};

bool window_allowed(mr_unit *unit, const char *attribute, double count)
{
    if (count <= WINDOW_MAX_ELEMENTS)
        return true;
    mr_fail_at(unit, attribute, "the window is too large: it may hold at most %d elements",
               WINDOW_MAX_ELEMENTS);
    return false;
}

bool window_read(mr_unit *unit, const mr_value *in, window *self)
{
    double sizes[MR_MAX_RANK], count = 1;
    if (!in || !per_axis(unit, "size", mr_value_shape(in).rank, 1, sizes))
        return false;
    *self = (window){mr_value_shape(in), mr_choice(unit, "mode")};
    for (int axis = 0; axis < self->size.rank; axis++) {
        if (!window_allowed(unit, "size", count *= sizes[axis]))
            return false;
        self->size.extent[axis] = (int64_t)sizes[axis];
    }
    return true;
}

void window_follow(mr_task *task, const window *self)
{
    for (int axis = 0; axis < self->size.rank; axis++)
        (self->edge == MR_WRAP ? mr_task_follow_round
                               : mr_task_follow)(task, 0, axis, axis, self->size.extent[axis] / 2);
}

mr_value *window_pad(mr_unit *unit, mr_value *in, const window *self)
{
    for (int axis = 0; axis < self->size.rank; axis++)
        in = mr_pad(unit, in, axis, self->size.extent[axis] / 2, (self->size.extent[axis] - 1) / 2,
                    self->edge);
    return in;
}

mr_value *window_taps(mr_unit *unit, mr_value *in, const window *self)
{
    sliding how[MR_MAX_RANK];
    for (int axis = 0; axis < self->size.rank; axis++)
        how[axis] = (sliding){self->size.extent[axis], 1, 1};
    return slide_over(unit, window_pad(unit, in, self), how);
}

static void derive_pick(mr_unit *unit, const mr_backward *job)
{
    *job->equivalent =
        first_equal_tap(unit, window_taps(unit, job->inputs[0], job->data), job->output);
}

mr_value *window_filter(mr_unit *unit, mr_value *in, const window *self, const mr_folding *folding,
                        void (*lower)(mr_unit *unit, const mr_lowering *job))
{
    if (!in || mr_shape_count(self->size) == 1)
        return in;
    window *own = kept(unit, self, sizeof *self);
    mr_task *task = mr_device_task(unit, lower, own);
    mr_task_input(task, in);
    window_follow(task, self);
    if (folding)
        mr_task_window(task, self->size, self->edge, folding);
    return mr_derive(unit, mr_task_output(task, mr_value_type(in), mr_value_shape(in)), derive_pick,
                     own, MR_VALUES(in));
}

/* Where the run of axes starts that ends before `end` and can act as one axis. */
static int run_start(mr_shape size, int end)
{
    if (end > 0 && size.extent[end - 1] > 1)
        return end - 1;
    while (end > 0 && size.extent[end - 1] == 1)
        end--;
    return end;
}

static void tile_in_runs(window_tiling *tiling)
{
    const int64_t columns = MAX(tiling->shape.extent[2], 1);
    /* Equal runs waste the least, which matters only while they are few. */
    const int64_t runs = divide_up(columns, 512);
    tiling->columns = runs > 32 ? 512 : (int)divide_up(columns, runs);
    tiling->rows = (int)CLAMP(tiling->shape.extent[1], 1, 8);
    tiling->span = MIN(tiling->width, 128);
    tiling->band = tiling->height;
}

/* The size, in whole grains, of the fewest equal pieces of at most `most` that cover `size`. */
static int even_piece(int size, int most, int grain)
{
    return (int)MIN(size, grain * divide_up(size, grain * divide_up(size, most)));
}

static void tile_in_registers(window_tiling *tiling, const mr_target *target)
{
    const int height = tiling->height, width = tiling->width, taps = tiling->depth * height * width;
    const int64_t count = mr_shape_count(tiling->shape);
    tiling->columns = (int)MIN(4, power_of_two(tiling->shape.extent[2]));
    tiling->unrolled = taps <= UNROLLED_TAPS && height <= UNROLLED_HEIGHT;
    if (tiling->unrolled)
        tiling->rows = height > 3 ? 8 : height > 1 ? 4 : 2;
    else
        tiling->rows = height == 1 ? 1 : width == 1 ? 8 : 4;
    while (tiling->rows > 1 &&
           (tiling->rows > tiling->shape.extent[1] ||
            count / tiling->rows / tiling->columns < target->compute_units * BUSY_THREADS ||
            (tiling->unrolled && tiling->rows * tiling->columns * taps > UNROLLED_STEPS)))
        tiling->rows /= 2;
    tiling->span = tiling->unrolled ? MIN(width, PIECE) : even_piece(width, PIECE, 4);
    const int room = UNROLLED_STEPS / (tiling->rows * tiling->columns * tiling->span);
    tiling->band = tiling->unrolled ? height : even_piece(height, CLAMP(room, 1, PIECE), 1);
}

window_tiling window_tile(const window *self, const mr_lowering *job)
{
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    const int columns = run_start(self->size, shape.rank), rows = run_start(self->size, columns);
    window_tiling tiling = {
        .window = *self,
        .shape = MR_SHAPE(mr_shape_span(shape, 0, rows), mr_shape_span(shape, rows, columns),
                          mr_shape_span(shape, columns, shape.rank)),
        .leading_axes = rows,
        .depth = (int)mr_shape_span(self->size, 0, rows),
        .height = (int)mr_shape_span(self->size, rows, columns),
        .width = (int)mr_shape_span(self->size, columns, shape.rank),
        .is_in_registers = !job->target->is_cpu,
    };
    if (tiling.is_in_registers)
        tile_in_registers(&tiling, job->target);
    else
        tile_in_runs(&tiling);
    return tiling;
}

static void define_axes(mr_unit *unit, mr_kernel *kernel, mr_shape shape,
                        const window_tiling *tiling)
{
    const int leading = tiling->leading_axes;
    bool outreaches = false;
    for (int axis = 0; axis < shape.rank; axis++)
        outreaches |= tiling->window.size.extent[axis] / 2 >= shape.extent[axis];
    mr_kernel_define(kernel, "OUTREACHES", outreaches);
    mr_kernel_define(kernel, "LEADING_AXES", leading + 1);
    define_leading_extents(unit, kernel, shape, leading);
    mr_kernel_define_text(kernel, "LEADING_SIZES",
                          leading_text(unit, tiling->window.size, leading));
}

mr_kernel *window_kernel(mr_unit *unit, const mr_lowering *job, const window_tiling *tiling,
                         const char *name, const char *source)
{
    const int64_t *extent = tiling->shape.extent;
    const int64_t across = MAX(divide_up(extent[2], tiling->columns), 1);
    /* Under a tall window, a group whose threads lie above each other finds their lines cached. */
    const bool is_tall = tiling->is_in_registers && tiling->height > TALL;
    const int64_t strip = is_tall ? MIN(across, STRIP_TILES) : across;
    const int64_t tiles =
        extent[0] * divide_up(extent[1], tiling->rows) * divide_up(across, strip) * strip;
    const int threads = threads_in_group(job->target, 128);
    mr_kernel *kernel = mr_kernel_new(unit, name, source, divide_up(tiles, threads), threads);
    const bool is_signal = extent[0] * extent[1] == 1;
    mr_kernel_vary(kernel, "in_extent1 out_extent1 STRIP STRIPS TILES_DOWN FIRST_EXTENT");
    mr_kernel_vary(kernel, is_signal ? "in_extent2 out_extent2" : "");
    mr_kernel_define(kernel, "HAS_WHOLE_BLOCKS", !is_signal && extent[2] % tiling->columns == 0);
    mr_kernel_define(kernel, "STRIPS", divide_up(across, strip));
    mr_kernel_define(kernel, "TILES_DOWN", divide_up(extent[1], tiling->rows));
    mr_kernel_define(kernel, "DEPTH", tiling->depth);
    mr_kernel_define(kernel, "HEIGHT", tiling->height);
    mr_kernel_define(kernel, "WIDTH", tiling->width);
    mr_kernel_define(kernel, "ROWS", tiling->rows);
    mr_kernel_define(kernel, "COLUMNS", tiling->columns);
    mr_kernel_define(kernel, "SPAN", tiling->span);
    mr_kernel_define(kernel, "BAND", tiling->band);
    mr_kernel_define(kernel, "STRIP", strip);
    mr_kernel_define(kernel, "UNROLLED", tiling->unrolled);
    mr_kernel_define(kernel, "EDGE", tiling->window.edge);
    define_axes(unit, kernel, mr_value_shape(job->inputs[0]), tiling);
    mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], tiling->shape));
    mr_kernel_rereads(kernel, "in",
                      tiling->depth * (1 + (tiling->height - 1.0) / tiling->rows) *
                          (1 + (tiling->width - 1.0) / tiling->columns));
    if (tiling->is_in_registers)
        mr_kernel_widen(kernel, "in", tiling->columns);
    return kernel;
}

void window_finish(mr_kernel *kernel, const mr_lowering *job, const window_tiling *tiling)
{
    mr_kernel_include(kernel, window_source);
    job->outputs[0] = mr_kernel_store(kernel, "out", mr_value_type(job->inputs[0]), tiling->shape);
    if (tiling->is_in_registers)
        mr_kernel_widen(kernel, "out", tiling->columns);
}

mr_kernel *window_fold(mr_unit *unit, const mr_lowering *job, const window_tiling *tiling,
                       const char *name, const char *start, const char *take)
{
    mr_kernel *kernel = window_kernel(unit, job, tiling, name, window_fold_source);
    mr_kernel_may_merge(kernel, 0);
    mr_kernel_define_text(kernel, "element_type", "in_type");
    mr_kernel_define_text(kernel, "total_type", "in_type");
    mr_kernel_define_text(kernel, "TO_ELEMENT", "");
    mr_kernel_define_text(kernel, "FROM_ELEMENT", "");
    mr_kernel_define_text(kernel, "START", start);
    mr_kernel_define_text(kernel, "TAKE", take);
    return kernel;
}
