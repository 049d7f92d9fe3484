/* Gathers a CPU's steps into lane loops, and finds the values that have to outlive theirs. */
#include "engine/plan/tile/lanes.h"

#include "base/hardware.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/tile/tally.h"

/* A longer loop runs out of registers. Rows of arrays start on a multiple of so many lanes. */
enum { MAX_JOINED_STEPS = 64, ALIGNED_LANES = 8 };

bool step_vectorises(const cell_step *step)
{
    return step->kind == CELL_COMPUTE ? node_vectorises(step->value) && !step_needs_vectors(step)
                                      : !mr_type_is_complex(step->value->type);
}

bool step_is_bounded(const cell_program *program, const cell_step *step, int axis)
{
    return !program->period[axis] &&
           step->edge[axis] == (step->kind == CELL_EXTEND ? MR_CONSTANT : CELL_NO_EDGE);
}

int read_plane(const tile_kernel *self, int reader, const cell_read *read)
{
    if (!step_goes(self, read->step, WAY_SWEEP))
        return 0;
    return (int)(step_lead(self, read->step) - step_lead(self, reader) -
                 read->offset[self->tiling.axis[WAY_SWEEP]]);
}

/* Whether a read takes the very cell that its source would have just computed. */
static bool is_fresh(const tile_kernel *self, int reader, const cell_read *read)
{
    for (int way = 0; way < PLANE_WAYS; way++) {
        if (self->tiling.axis[way] >= 0 && read->offset[self->tiling.axis[way]])
            return false;
    }
    return cells_step(self->program, read->step)->kind != CELL_EXTEND &&
           read_plane(self, reader, read) == 0;
}

static void find_streams(const tile_kernel *self)
{
    const cell_program *program = self->program;
    for (guint place = 0; place < program->outputs->len && self->tiling.repeats == 1; place++) {
        const cell_output *output = cells_output(program, place);
        if (!output_is_fold(output) &&
            cells_step(program, output->steps[0])->varies == (1U << program->rank) - 1)
            self->held[output->steps[0]].stream = (int)place;
    }
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        for (int place = 0; place < step->read_count; place++)
            self->held[step->reads[place].step].stream = -1;
    }
}

/* A held step and those inside it, or several such. */
typedef struct {
    int last, size;
    int latest_awaited; /* the last holder whose loop has to end before this starts, or -1 */
    bool is_scalar, streams;
    bool is_uneven; /* its holders are wanted over different cells */
} bundle;

static bundle *find_bundles(const tile_kernel *self)
{
    bundle *bundles = g_new(bundle, cells_count(self->program));
    for (int number = 0; number < cells_count(self->program); number++)
        bundles[number] = (bundle){number, 0, -1, .streams = step_is_streamed(self, number)};
    for (int number = 0; number < cells_count(self->program); number++) {
        const cell_step *step = cells_step(self->program, number);
        bundle *own = &bundles[self->held[number].holder];
        own->size++;
        own->is_scalar |= !step_vectorises(step);
        for (int place = 0; place < step->read_count; place++) {
            const cell_read *read = &step->reads[place];
            if (!is_fresh(self, number, read) &&
                self->held[read->step].is_steady == self->held[number].is_steady)
                own->latest_awaited = MAX(own->latest_awaited, read->step);
        }
    }
    return bundles;
}

static bool stays_in_range(const tile_kernel *self, int number)
{
    bool is_bounded = true;
    for (int axis = 0; axis < self->program->rank; axis++)
        is_bounded &= step_is_bounded(self->program, cells_step(self->program, number), axis);
    return is_bounded || step_is_streamed(self, number);
}

static bool are_wanted_alike(const tile_kernel *self, int first, int second)
{
    const cell_step *a = cells_step(self->program, first), *b = cells_step(self->program, second);
    return stays_in_range(self, first) && stays_in_range(self, second) &&
           !memcmp(self->held[first].need, self->held[second].need, sizeof self->held->need) &&
           !memcmp(a->first, b->first, sizeof a->first) && !memcmp(a->end, b->end, sizeof a->end);
}

/* Adds `next` to a loop that began with the holder `first`, if it can. */
static bool join(const tile_kernel *self, bundle *loop, int first, const bundle *next)
{
    const bundle both = {
        next->last, loop->size + next->size, .streams = loop->streams || next->streams,
        .is_uneven = loop->is_uneven || !are_wanted_alike(self, first, next->last)};
    if (loop->is_scalar || next->is_scalar || next->latest_awaited >= first ||
        both.size > MAX_JOINED_STEPS || (both.streams && both.is_uneven) ||
        cells_step(self->program, first)->varies != cells_step(self->program, next->last)->varies)
        return false;
    *loop = both;
    return true;
}

/* A loop is known by its first holder. */
static void find_loops(const tile_kernel *self, const bundle *bundles, bool steady)
{
    bundle loop = {0};
    for (int number = 0, first = -1; number < cells_count(self->program); number++) {
        if (!step_is_held(self, number) || self->held[number].is_steady != steady ||
            step_is_literal(cells_step(self->program, number)) ||
            step_is_carried_round(self, number))
            continue;
        if (first < 0 || !join(self, &loop, first, &bundles[number])) {
            first = number;
            loop = bundles[number];
        }
        self->held[number].loop = first;
    }
}

/* Whether a next value can overwrite the carried one, because nothing will read that any more. */
static bool can_overwrite(const tile_kernel *self, const cell_output *output)
{
    const holding *own = &self->held[output->steps[0]];
    if (own->is_steady)
        return false;
    for (int number = 0; number < cells_count(self->program); number++) {
        const cell_step *step = cells_step(self->program, number);
        for (int place = 0; place < step->read_count; place++) {
            const cell_read *read = &step->reads[place];
            const int loop = self->held[number].loop;
            if (read->step == output->carried &&
                (loop > own->loop || (loop == own->loop && !is_fresh(self, number, read))))
                return false;
        }
    }
    return true;
}

static void find_arrays(const tile_kernel *self)
{
    const cell_program *program = self->program;
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        for (int place = 0; place < step->read_count; place++) {
            const int source = step->reads[place].step;
            if (!read_is_local(self, number, &step->reads[place]) &&
                !step_is_literal(cells_step(program, source)))
                self->held[source].array = source;
        }
        margins *halo = &self->held[number].halo[WAY_ACROSS];
        halo->before = divide_up(halo->before, ALIGNED_LANES) * ALIGNED_LANES;
        halo->after = divide_up(halo->after, ALIGNED_LANES) * ALIGNED_LANES;
    }
    for (guint place = 0; place < program->outputs->len; place++) {
        const cell_output *output = cells_output(program, place);
        for (int part = 0; part < output_step_count(output); part++) {
            if (!step_is_streamed(self, output->steps[part]))
                self->held[output->steps[part]].array = output->steps[part];
        }
        if (self->tiling.repeats > 1 && output->carried >= 0 && can_overwrite(self, output))
            self->held[output->steps[0]].array = output->carried;
    }
}

void lanes_assign(const tile_kernel *self)
{
    for (int number = 0; number < cells_count(self->program); number++) {
        self->held[number].loop = number;
        self->held[number].array = self->held[number].stream = -1;
    }
    find_streams(self);
    g_autofree bundle *bundles = find_bundles(self);
    find_loops(self, bundles, true);
    find_loops(self, bundles, false);
    for (int number = 0; number < cells_count(self->program); number++)
        self->held[number].loop = self->held[self->held[number].holder].loop;
    find_arrays(self);
}

int lanes_at_once(const tile_kernel *self, int loop, const mr_target *target)
{
    int widest = 1;
    for (int number = 0; number < cells_count(self->program); number++) {
        const cell_step *step = cells_step(self->program, number);
        /* Integers are computed in 64 bits, but compilers narrow them again. */
        const bool counts = !mr_type_is_integer(step->value->type) || step->kind != CELL_COMPUTE ||
                            step_has_array(self, number);
        if (self->held[number].loop == loop && counts)
            widest = MAX(widest, step_element_bytes(step));
    }
    /* Two vectors keep a core busy while each waits for its own last result. */
    const int wanted = step_needs_vectors(cells_step(self->program, loop))
                           ? VECTOR_CALL_LANES
                           : MIN(2 * target->vector_bytes / widest, widest < 4 ? 32 : 16);
    return (int)common_divisor(wanted, step_block(self, loop, WAY_ACROSS));
}
