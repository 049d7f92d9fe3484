/* Tries the tilings that suit a program and a device, and keeps the fastest. */
#include "engine/plan/tile/cost.h"

#include "base/hardware.h"

#include <math.h>

/* A fold adds up a sweep's planes one after another, so this bounds its rounding errors. */
enum { MAX_RUN = 1024, MAX_UNROLLED_PASSES = 16, MAX_TURNS = 6, MAX_CPU_LANES = 4096 };
/* Passes that reach nothing get one tiling, so that another count compiles nothing. */
enum { USUAL_REPEATS = 64 };

typedef struct {
    const mr_target *target;
    tile_kernel kernel; /* the one being tried */
    tile_choice trial, best;
    int64_t lost[PLANE_WAYS]; /* to its margins */
} search;

static tile_estimate try_tiling(search *self)
{
    if (!tile_place(&self->kernel))
        return (tile_estimate){INFINITY};
    self->trial.tiling = self->kernel.tiling;
    self->trial.estimate = tile_estimate_kernel(&self->kernel, self->target);
    if (self->trial.estimate.clocks < self->best.estimate.clocks)
        self->best = self->trial;
    return self->trial.estimate;
}

/* Runs that make the tiles fill the device once, or a few times, with none left over. Gives the
 * least time among them. */
static double try_runs(search *self)
{
    tiling *chosen = &self->kernel.tiling;
    const int axis = chosen->axis[WAY_SWEEP];
    chosen->run = MAX_RUN;
    const tile_estimate longest = try_tiling(self);
    double least = longest.clocks;
    if (axis < 0 || isinf(least))
        return least;
    const tile_axis along = self->kernel.axes[axis];
    const int64_t planes = self->kernel.tiles / along.count;
    const int64_t room = (int64_t)longest.resident * self->target->compute_units;
    for (int64_t halves = 1; halves <= 16; halves *= 2) {
        const int64_t before = chosen->run;
        chosen->run = divide_up(along.extent, MAX(MAX(room * halves / 2 / planes, 1), along.count));
        if (chosen->run != before)
            least = fmin(least, try_tiling(self).clocks);
    }
    return least;
}

/* Only NVIDIA's compilers are trusted with barriers in code that some groups skip. */
static double try_splits(search *self)
{
    tiling *chosen = &self->kernel.tiling;
    const bool has_loop = chosen->axis[WAY_SWEEP] >= 0 || chosen->repeats > 1;
    chosen->splits = false;
    const double whole = try_runs(self);
    chosen->splits = self->target->warp && has_loop && whole < 2 * self->best.estimate.clocks;
    return chosen->splits ? fmin(whole, try_runs(self)) : whole;
}

/* More turns take more registers, and gain only a little. */
static void try_turns(search *self)
{
    tiling *chosen = &self->kernel.tiling;
    const bool sweeps = chosen->axis[WAY_SWEEP] >= 0 && !self->kernel.is_in_cache;
    for (chosen->turns = 1; chosen->turns <= (sweeps ? MAX_TURNS : 1); chosen->turns++) {
        const double least = try_splits(self);
        if (isinf(least) || least > (1 + 2.0 / chosen->turns) * self->best.estimate.clocks)
            return;
    }
}

/* The cells that would take a way in one tile. */
static int64_t whole_way(search *self, tile_way way)
{
    tile_kernel roomy = self->kernel;
    self->lost[way] = 0;
    if (roomy.tiling.axis[way] < 0)
        return 1;
    roomy.tiling.run = MAX_RUN;
    for (int other = 0; other < PLANE_WAYS; other++) {
        roomy.tiling.threads[other] = 1 << 24;
        roomy.tiling.block[other] = 1;
    }
    if (!tile_place(&roomy))
        return 0;
    const tile_axis *along = &roomy.axes[roomy.tiling.axis[way]];
    self->lost[way] = along->margin.before + along->margin.after;
    return along->extent + self->lost[way];
}

static void try_threads(search *self, int64_t width, int64_t height)
{
    tiling *chosen = &self->kernel.tiling;
    const int lanes = chosen->block[WAY_ACROSS], rows = chosen->block[WAY_DOWN];
    for (int threads = 32; threads <= MIN(self->target->max_threads, 512); threads *= 2) {
        for (int across = threads; across >= (height > 1 ? 1 : threads); across /= 2) {
            /* Narrower rows would waste the lines of the cache. */
            const bool is_narrow = across * lanes < MIN(width, 32);
            const bool is_wasteful = (across > 1 && across * lanes >= 2 * (width + lanes)) ||
                                     (across < threads && threads / across * rows >= 4 * height);
            if (is_narrow || (is_wasteful && threads > 32))
                continue;
            chosen->threads[WAY_ACROSS] = across;
            chosen->threads[WAY_DOWN] = threads / across;
            try_turns(self);
        }
    }
}

static void try_gpu_blocks(search *self, int64_t width, int64_t height)
{
    tiling *chosen = &self->kernel.tiling;
    const int lanes[] = {4, 8, 2, 1, width == 3 ? 3 : 0};
    for (size_t place = 0; place < G_N_ELEMENTS(lanes) && lanes[place]; place++) {
        for (int rows = 1; rows <= MIN(height, 8) && rows * lanes[place] <= 32; rows *= 2) {
            chosen->block[WAY_ACROSS] = lanes[place];
            chosen->block[WAY_DOWN] = rows;
            try_threads(self, width, height);
        }
    }
}

/* The least block that takes a way in as many tiles as one of `size` cells does. */
static int evened(search *self, tile_way way, int size, int64_t whole, int multiple)
{
    const int64_t lost = self->lost[way], extent = whole - lost;
    if (size <= lost)
        return size;
    const int64_t kept = divide_up(extent, divide_up(extent, size - lost));
    return (int)divide_up(kept + lost, multiple) * multiple;
}

/* One thread takes a whole tile, in lane loops. */
static void try_cpu_blocks(search *self, int64_t width, int64_t height)
{
    tiling *chosen = &self->kernel.tiling;
    chosen->threads[WAY_ACROSS] = chosen->threads[WAY_DOWN] = 1;
    for (int lanes = 32; lanes <= MAX_CPU_LANES; lanes += MAX(lanes / 96 * 32, 32)) {
        chosen->block[WAY_ACROSS] = evened(self, WAY_ACROSS, lanes, width,
                                           width < 16    ? 1
                                           : width < 256 ? 16
                                                         : 32);
        for (int rows = 1; rows < 2 * MIN(height, 128); rows += MAX(rows / 3, 1)) {
            chosen->block[WAY_DOWN] = evened(self, WAY_DOWN, rows, height, 1);
            try_turns(self);
        }
        if (lanes >= width)
            return;
    }
}

static void try_axes(search *self, const cell_program *program, int sweep, int down)
{
    const tiling axes = {{program->rank - 1, down, sweep},
                         .repeats = sweep < 0 ? self->trial.passes : 1};
    self->kernel = tile_hold(program, axes, self->target);
    const int64_t width = whole_way(self, WAY_ACROSS), height = whole_way(self, WAY_DOWN);
    if (width && height)
        (self->kernel.is_in_cache ? try_cpu_blocks : try_gpu_blocks)(self, width, height);
    g_free(self->kernel.held);
}

static unsigned axis_bit(int axis)
{
    return axis < 0 ? 0 : 1U << axis % MR_MAX_RANK;
}

/* But for the last axis: those that reach, and the nearest other one that is long. */
static unsigned candidate_axes(const cell_program *program, unsigned reaching)
{
    unsigned varying = 0;
    for (int number = 0; number < cells_count(program); number++)
        varying |= cells_step(program, number)->varies;
    const unsigned outer = axis_bit(program->rank - 1) - 1;
    return (reaching & outer) | axis_bit(g_bit_nth_msf(varying & outer & ~reaching, -1));
}

static tile_choice with_repeats(const cell_program *program, tile_choice choice, int passes,
                                const mr_target *target)
{
    if (isinf(choice.estimate.clocks))
        return choice;
    choice.passes = choice.tiling.repeats = passes;
    tile_kernel kernel = tile_hold(program, choice.tiling, target);
    tile_place(&kernel);
    choice.estimate = tile_estimate_kernel(&kernel, target);
    g_free(kernel.held);
    return choice;
}

tile_choice tile_choose(const cell_program *program, int passes, const mr_target *target)
{
    const unsigned reaching = cells_reaching_axes(program);
    if (!reaching && passes > 1 && passes != USUAL_REPEATS)
        return with_repeats(program, tile_choose(program, USUAL_REPEATS, target), passes, target);
    search self = {target, .trial = {passes}, .best = {.estimate = {INFINITY}}};
    const unsigned candidates = candidate_axes(program, reaching);
    const bool may_sweep = candidates && passes <= (reaching ? MAX_UNROLLED_PASSES : 1) &&
                           passes * cells_count(program) <= CELL_MAX_STEPS;
    g_autoptr(cell_program) unrolled = may_sweep ? cells_unroll(program, passes) : NULL;
    for (int sweep = -1; sweep < (may_sweep ? program->rank : 0); sweep++) {
        for (int down = -1; down < program->rank; down++) {
            const unsigned chosen = axis_bit(sweep) | axis_bit(down);
            if ((down < 0 || down > sweep) && !(chosen & ~candidates) &&
                !(reaching & ~chosen & ~axis_bit(program->rank - 1)))
                try_axes(&self, sweep < 0 ? program : unrolled, sweep, down);
        }
    }
    return self.best;
}
