/* Counts what a thread of a tiled kernel does and holds, for the cost model to price. */
#include "engine/plan/tile/tally.h"

#include "engine/plan/common/operations.h"

int step_element_bytes(const cell_step *step)
{
    return (int)mr_type_size(register_type(step->value->type));
}

int step_words(const cell_step *step)
{
    return (step_element_bytes(step) + 3) / 4;
}

double step_bytes_moved(const cell_program *program, const cell_step *step)
{
    return (double)mr_shape_count(step_shape(program, step)) *
           (double)mr_type_size(step->value->type);
}

double step_work(const cell_step *step)
{
    const node *value = step->value;
    if (step->kind == CELL_LOOKUP)
        return 4 + 4 * step->read_count;
    if (step->kind != CELL_COMPUTE || value->kind == NODE_CONSTANT)
        return 0;
    /* About every other sum or product contracts with its neighbour. */
    const double cost = node_cost(value);
    return cost == 1 && value->kind == NODE_OPERATION ? 0.8 * step_words(step) : cost;
}

static int step_block_cells(const tile_kernel *self, int number)
{
    return step_block(self, number, WAY_ACROSS) * step_block(self, number, WAY_DOWN);
}

/* The cells of a step's halo that come by shuffles, and through shared memory. */
static void count_halo(const tile_kernel *self, const mr_target *target, int number,
                       int64_t counts[2])
{
    const holding *held = &self->held[number];
    const int64_t beside = held->halo[WAY_ACROSS].before + held->halo[WAY_ACROSS].after;
    const int64_t above = held->halo[WAY_DOWN].before + held->halo[WAY_DOWN].after;
    counts[0] = counts[1] = 0;
    counts[!halo_is_shuffled(self, target, number, 0)] +=
        beside * step_block(self, number, WAY_DOWN);
    counts[!halo_is_shuffled(self, target, number, -1)] +=
        above * (step_block(self, number, WAY_ACROSS) + held->has_corners * beside);
}

static bool echoes_in_plane(const tile_kernel *self, int number)
{
    return step_echoes(self, number, WAY_ACROSS) || step_echoes(self, number, WAY_DOWN);
}

int64_t tile_shared_bytes(const tile_kernel *self, const mr_target *target, int64_t *besides)
{
    const int threads = tile_threads(&self->tiling);
    int64_t bytes = 0, scratch[MR_TYPE_COUNT] = {0};
    *besides = 0;
    for (int number = 0; number < cells_count(self->program); number++) {
        const cell_step *step = cells_step(self->program, number);
        const holding *held = &self->held[number];
        const int64_t cells = step_block_cells(self, number);
        int64_t counts[2];
        count_halo(self, target, number, counts);
        /* Threads at the rim read past the others' cells. */
        const margins *halo = held->halo;
        const int64_t rim = 2 * (MAX(halo[WAY_DOWN].before, halo[WAY_DOWN].after) *
                                     self->tiling.threads[WAY_ACROSS] +
                                 MAX(halo[WAY_ACROSS].before, halo[WAY_ACROSS].after));
        if (counts[1])
            *(held->is_steady ? besides : &bytes) +=
                (MIN(counts[1], cells) * threads + rim) * step_element_bytes(step);
        if (echoes_in_plane(self, number))
            scratch[step->value->type] = (int64_t)self->tiling.block[WAY_ACROSS] *
                                         self->tiling.block[WAY_DOWN] * threads *
                                         step_element_bytes(step);
    }
    for (size_t type = 0; type < G_N_ELEMENTS(scratch); type++)
        *besides += scratch[type];
    for (guint place = 0; place < self->program->outputs->len && !target->warp; place++) {
        const cell_output *output = cells_output(self->program, place);
        for (int part = 0; output_is_fold(output) && !output->pass && part < 2; part++)
            *besides += threads * (int64_t)MAX(mr_type_size(output->value->results[0]->type), 8);
    }
    return bytes;
}

/* A warp whose threads each move a run of elements one by one touches every line many times. */
static void add_access(const tile_kernel *self, int number, bool stores, effort *into)
{
    const cell_step *step = cells_step(self->program, number);
    const int axis = self->tiling.axis[WAY_ACROSS];
    const int lanes = step_block(self, number, WAY_ACROSS);
    const double size = (double)mr_type_size(step->value->type);
    const int64_t length = step->varies == 1U << axis ? lanes : step->end[axis] - step->first[axis];
    const double packed =
        step_is_aligned(self, number) ? MIN((double)common_divisor(length, lanes), 16 / size) : 1;
    const double moves = lanes / MAX(packed, 1), rows = step_block(self, number, WAY_DOWN);
    into->instructions += rows * (6 + moves);
    into->transfers += rows * moves * MAX(lanes * size / 4, 1) * (stores ? 3 : 1);
}

static void add_trade(const tile_kernel *self, const mr_target *target, int number, tally *into)
{
    const holding *held = &self->held[number];
    effort *when = held->is_steady ? &into->once : &into->each;
    const int size = step_words(cells_step(self->program, number)),
              cells = step_block_cells(self, number);
    int64_t counts[2];
    count_halo(self, target, number, counts);
    const double halo = (double)(counts[0] + counts[1]) * size;
    const double moves = halo + (double)MIN(counts[1], cells) * size;
    when->instructions += moves;
    when->transfers += moves;
    if (held->first_halo == 0)
        when->waits += TRADE_CLOCKS + (counts[1] ? BARRIER_CLOCKS : 0);
    into->registers += halo * (held->is_steady ? 1 : held->last_halo - held->first_halo);
    into->passing = MAX(into->passing, MIN(halo, 2.0 * cells + 8) + cells * size);
}

static void add_edges(const tile_kernel *self, int number, tally *into)
{
    const cell_step *step = cells_step(self->program, number);
    const holding *held = &self->held[number];
    effort *when = held->is_steady ? &into->once : &into->edges;
    const double size = step_block_cells(self, number) * step_words(step);
    const int across = self->tiling.axis[WAY_ACROSS], lanes = step_block(self, number, WAY_ACROSS);
    const bool is_ragged =
        step_goes(self, number, WAY_ACROSS) &&
        (!step_is_aligned(self, number) || (step->end[across] - step->first[across]) % lanes);
    bool has_zeros = false;
    for (int axis = 0; axis < self->program->rank; axis++)
        has_zeros |= step->edge[axis] == MR_CONSTANT;
    /* A test for each lane outnumbers the predicates, and is made again each time. */
    if (has_zeros)
        when->instructions += 3 + size * (is_ragged && lanes > 1 ? 2 : 1);
    if (step->kind == CELL_LOAD && (is_ragged || step->edge[across] != CELL_NO_EDGE)) {
        when->instructions += 4 * step_block(self, number, WAY_DOWN);
        into->registers += 2 * lanes;
    }
    if (echoes_in_plane(self, number)) {
        when->instructions += 4 + 3 * size;
        when->transfers += 2 * size;
        when->waits += 2 * BARRIER_CLOCKS;
    }
    /* Planes that a branch may replace cannot stay in their registers. */
    if (step_echoes(self, number, WAY_SWEEP))
        when->instructions += 4 + size * (held->planes - 1);
    into->registers += step->kind == CELL_EXTEND;
}

static void add_held(const tile_kernel *self, const mr_target *target, int number, tally *into)
{
    const cell_step *step = cells_step(self->program, number);
    const holding *held = &self->held[number];
    effort *when = held->is_steady ? &into->once : &into->each;
    const double size = step_block_cells(self, number) * step_words(step);
    const bool repeats = self->tiling.repeats > 1;
    if (step->kind == CELL_LOAD) {
        add_access(self, number, false, repeats ? &into->once : when);
        into->registers += size * (held->is_steady || repeats ? 1 : self->tiling.turns);
    }
    into->registers += size * (held->planes - 1);
    into->passing = MAX(into->passing, 2 * size);
    /* Planes move down their registers, unless the turns bring them back to where they were. */
    if (held->planes > 2 && self->tiling.turns % held->planes &&
        self->tiling.turns % (held->planes - 1))
        when->instructions += size * (held->planes - 1) / self->tiling.turns;
    if (holding_has_halo(held))
        add_trade(self, target, number, into);
    add_edges(self, number, into);
    into->held_bytes +=
        (double)held->planes * step_block_cells(self, number) * step_element_bytes(step);
}

/* Neighbouring tiles load each other's margins, of which the cache saves about half. */
static double overlap(const tile_kernel *self)
{
    double share = 1;
    for (int axis = 0; axis < self->program->rank; axis++) {
        const tile_axis *along = &self->axes[axis];
        const double lost = (double)(along->margin.before + along->margin.after);
        const double missed = axis == self->tiling.axis[WAY_SWEEP] ? 1 : 0.4;
        share *= 1 + missed * lost * (double)(along->count - 1) / (double)along->extent;
    }
    return share;
}

tally tile_tally(const tile_kernel *self, const mr_target *target)
{
    const cell_program *program = self->program;
    const double reloads = overlap(self);
    tally all = {.once = {40, 0, MEMORY_CLOCKS}, .each = {4}};
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        const holding *held = &self->held[number];
        (held->is_steady ? &all.once : &all.each)->instructions +=
            step_work(step) * step_block_cells(self, number);
        if (step->kind == CELL_LOAD)
            all.bytes += step_bytes_moved(program, step) * reloads;
        if (step->kind == CELL_LOOKUP)
            all.bytes +=
                MIN(step_bytes_moved(program, step), (double)node_bytes(step->value->operands[0])) *
                reloads * (held->is_steady ? 1 : self->tiling.repeats);
        if (step_is_held(self, number))
            add_held(self, target, number, &all);
    }
    for (guint place = 0; place < program->outputs->len; place++) {
        const cell_output *output = cells_output(program, place);
        const int number = output->steps[0];
        effort *when = self->held[number].is_steady ? &all.once : &all.each;
        if (output_is_fold(output)) {
            when->instructions += 3 * step_block_cells(self, number) * output_step_count(output);
            (self->tiling.repeats > 1 ? when : &all.once)->instructions += 25;
            (self->tiling.repeats > 1 ? when : &all.once)->waits += 5 * TRADE_CLOCKS;
            all.registers += 2 * output_step_count(output);
        } else {
            const int times = output_recurs(output) ? self->tiling.repeats : 1;
            add_access(self, number, true, self->tiling.repeats > times ? &all.once : when);
            all.bytes += times * step_bytes_moved(program, cells_step(program, number));
        }
    }
    return all;
}
