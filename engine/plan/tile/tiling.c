/* Infers from a tiling what each step keeps, and where the tiles lie. */
#include "engine/plan/tile/tiling.h"

#include "base/hardware.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/tile/lanes.h"

enum { NO_HOLDER = -1 };
/* Far enough to refuse any tiling, and near enough to count in an int. */
enum { FAR = 1 << 20 };

static void widen(margins *self, margins other)
{
    *self = (margins){MAX(self->before, other.before), MAX(self->after, other.after)};
}

static void infer_needs(const cell_program *program, holding *held)
{
    g_autofree bool *is_read = g_new0(bool, cells_count(program));
    for (int number = cells_count(program) - 1; number >= 0; number--) {
        const cell_step *step = cells_step(program, number);
        for (int place = 0; place < step->read_count; place++) {
            const cell_read *read = &step->reads[place];
            holding *source = &held[read->step];
            for (int axis = 0; axis < program->rank; axis++) {
                const margins own = held[number].need[axis];
                const margins reach = read_reach(program, read, axis);
                const margins need = {CLAMP(own.before + reach.before, -FAR, FAR),
                                      CLAMP(own.after + reach.after, -FAR, FAR)};
                if (!step_varies(cells_step(program, read->step), axis))
                    continue;
                if (!is_read[read->step] && source->holder == NO_HOLDER)
                    source->need[axis] = need;
                widen(&source->need[axis], need);
                widen(&source->beyond[axis], read->beyond[axis]);
            }
            is_read[read->step] = true;
        }
    }
}

static void find_steady(const cell_program *program, const tiling *chosen, holding *held)
{
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        bool changes =
            chosen->repeats > 1 ? step->is_carried : step_varies(step, chosen->axis[WAY_SWEEP]);
        for (int place = 0; place < step->read_count; place++)
            changes |= !held[step->reads[place].step].is_steady;
        held[number].is_steady = !changes;
    }
}

bool step_needs_vectors(const cell_step *step)
{
    return step->kind == CELL_COMPUTE && step->value->kind == NODE_OPERATION &&
           operation_function(step->value) && !operation_is_inlined(step->value);
}

static bool has_offset(const cell_program *program, const cell_read *read)
{
    for (int axis = 0; axis < program->rank; axis++) {
        if (read->offset[axis])
            return true;
    }
    return false;
}

static void choose_holders(const cell_program *program, bool is_in_cache, bool repeats,
                           holding *held)
{
    for (int number = cells_count(program) - 1; number >= 0; number--) {
        const cell_step *step = cells_step(program, number);
        const bool is_vector = is_in_cache && step_needs_vectors(step);
        const bool is_loaded_apart =
            step->kind == CELL_LOAD && (!is_in_cache || (repeats && step->is_carried));
        if (is_loaded_apart || step->kind == CELL_EXTEND || is_vector)
            held[number].holder = number;
        for (int place = 0; place < step->read_count; place++) {
            const cell_read *read = &step->reads[place];
            holding *source = &held[read->step];
            const bool joins =
                (source->holder == NO_HOLDER || source->holder == held[number].holder) &&
                !has_offset(program, read) && !is_vector &&
                cells_step(program, read->step)->varies == step->varies &&
                source->is_steady == held[number].is_steady;
            source->holder = joins ? held[number].holder : read->step;
        }
    }
}

static void note_read(const tile_kernel *self, int reader, const cell_read *read)
{
    const int *axes = self->tiling.axis;
    holding *source = &self->held[read->step];
    int plane = 0;
    bool is_beyond = false;
    if (step_goes(self, read->step, WAY_SWEEP)) {
        const int64_t lag = step_lead(self, read->step) - step_lead(self, reader);
        const margins reach = read_reach(self->program, read, axes[WAY_SWEEP]);
        plane = (int)CLAMP(lag - read->offset[axes[WAY_SWEEP]], 0, FAR);
        source->planes = (int)MAX(source->planes, MIN(lag + reach.before, FAR) + 1);
        is_beyond = read->beyond[axes[WAY_SWEEP]].before || read->beyond[axes[WAY_SWEEP]].after;
    }
    int ways = 0;
    for (int way = 0; way < PLANE_WAYS; way++) {
        const int64_t offset = axes[way] < 0 ? 0 : CLAMP(read->offset[axes[way]], -FAR, FAR);
        widen(&source->halo[way], (margins){-offset, offset});
        ways += offset != 0;
    }
    if (ways == 0)
        return;
    source->has_corners |= ways == PLANE_WAYS;
    /* A plane that stands in for one beyond the end brings its halo with it. */
    source->first_halo = MIN(source->first_halo, is_beyond ? 0 : plane);
    source->last_halo = MAX(source->last_halo, plane);
}

tile_kernel tile_hold(const cell_program *program, tiling chosen, const mr_target *target)
{
    holding *held = g_new(holding, cells_count(program));
    for (int number = 0; number < cells_count(program); number++)
        held[number] = (holding){NO_HOLDER, .planes = 1, .first_halo = INT_MAX, .last_halo = -1};
    for (guint place = 0; place < program->outputs->len; place++) {
        const cell_output *output = cells_output(program, place);
        for (int part = 0; part < output_step_count(output); part++)
            held[output->steps[part]].holder = output->steps[part];
    }
    infer_needs(program, held);
    find_steady(program, &chosen, held);
    const bool is_in_cache = hardware_of(target)->is_serial;
    choose_holders(program, is_in_cache, chosen.repeats > 1, held);
    const tile_kernel kernel = {program, chosen, held, is_in_cache, .aligns_margins = !is_in_cache};
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        for (int place = 0; place < step->read_count; place++)
            note_read(&kernel, number, &step->reads[place]);
    }
    if (is_in_cache)
        lanes_assign(&kernel);
    return kernel;
}

static int64_t round_down(int64_t number, int64_t multiple)
{
    return number - (number % multiple + multiple) % multiple;
}

static tile_axis span_outputs(const cell_program *program, int axis)
{
    int64_t first = INT64_MAX, end = INT64_MIN;
    for (guint place = 0; place < program->outputs->len; place++) {
        const cell_step *step = cells_step(program, cells_output(program, place)->steps[0]);
        if (step_varies(step, axis)) {
            first = MIN(first, step->first[axis]);
            end = MAX(end, step->end[axis]);
        }
    }
    return first < end ? (tile_axis){first, end - first, 1} : (tile_axis){0, 1, 1};
}

static void find_margins(const tile_kernel *self, int axis, tile_axis *along)
{
    for (int number = 0; number < cells_count(self->program); number++) {
        widen(&along->margin, self->held[number].need[axis]);
        if (cells_step(self->program, number)->is_carried)
            widen(&along->growth, self->held[number].need[axis]);
    }
    along->margin.before += (self->tiling.repeats - 1) * along->growth.before;
    along->margin.after += (self->tiling.repeats - 1) * along->growth.after;
}

bool tile_place(tile_kernel *self)
{
    const tiling *chosen = &self->tiling;
    double tiles = 1;
    for (int axis = 0; axis < self->program->rank; axis++) {
        tile_axis along = span_outputs(self->program, axis);
        find_margins(self, axis, &along);
        if (axis == chosen->axis[WAY_ACROSS] && self->aligns_margins) {
            const int lanes = chosen->block[WAY_ACROSS];
            along.extent += along.first - round_down(along.first, lanes);
            along.first = round_down(along.first, lanes);
            along.margin = (margins){-round_down(-along.margin.before, lanes),
                                     -round_down(-along.margin.after, lanes)};
        }
        const int64_t lost = along.margin.before + along.margin.after;
        along.kept = axis == chosen->axis[WAY_SWEEP] ? chosen->run : 1 - lost;
        for (int way = 0; way < PLANE_WAYS; way++) {
            if (axis == chosen->axis[way])
                along.kept = (int64_t)chosen->threads[way] * chosen->block[way] - lost;
        }
        if (along.kept < 1 || lost >= FAR)
            return false;
        along.count = divide_up(along.extent, along.kept);
        tiles *= (double)along.count;
        self->axes[axis] = along;
    }
    self->tiles = (int64_t)MIN(tiles, INT32_MAX);
    return tiles < INT32_MAX;
}

bool step_is_aligned(const tile_kernel *self, int number)
{
    const int lanes = step_block(self, number, WAY_ACROSS);
    return self->aligns_margins && lanes > 1 && lanes <= 16 && (lanes & (lanes - 1)) == 0 &&
           cells_step(self->program, number)->first[self->tiling.axis[WAY_ACROSS]] % lanes == 0;
}

bool halo_has(const tile_kernel *self, int number, int row, int lane)
{
    const bool is_beside = lane < 0 || lane >= step_block(self, number, WAY_ACROSS);
    const bool is_above = row < 0 || row >= step_block(self, number, WAY_DOWN);
    return is_beside && is_above ? self->held[number].has_corners : is_beside || is_above;
}

bool halo_is_shuffled(const tile_kernel *self, const mr_target *target, int number, int row)
{
    const bool is_level = row >= 0 && row < step_block(self, number, WAY_DOWN);
    return (is_level ? self->tiling.threads[WAY_ACROSS] : tile_threads(&self->tiling)) <=
           target->warp;
}

bool step_echoes(const tile_kernel *self, int number, tile_way way)
{
    const int axis = self->tiling.axis[way];
    return axis >= 0 &&
           (self->held[number].beyond[axis].before || self->held[number].beyond[axis].after);
}
