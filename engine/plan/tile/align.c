/* Places steps on the grid. In `u[:-2] + u[2:]`, padded by one, the sum belongs between its
 * operands: there only `u` is read at an offset, so only `u` has to pass between threads. */
#include "engine/plan/tile/cells.h"

/* Along one axis. Element i of a step lies at the cell i - origin. */
typedef struct {
    bool is_wanted, is_placed;
    int64_t least, most; /* of the origins at which its readers would have it */
    int64_t origin;
} placing;

static void want(placing *step, int64_t origin)
{
    step->least = step->is_wanted ? MIN(step->least, origin) : origin;
    step->most = step->is_wanted ? MAX(step->most, origin) : origin;
    step->is_wanted = true;
}

/* The origin 0 keeps loads and stores aligned, and a carried value where its next one is. */
static void place_wanted(const cell_program *program, int axis, placing *steps)
{
    for (int number = cells_count(program) - 1; number >= 0; number--) {
        const cell_step *step = cells_step(program, number);
        placing *own = &steps[number];
        if (!own->is_wanted || own->is_placed)
            continue;
        const bool stays = step->is_carried || (own->least <= 0 && own->most >= 0);
        own->origin = stays ? 0 : own->least + (own->most - own->least) / 2;
        own->is_placed = true;
        for (int place = 0; place < step->read_count; place++)
            want(&steps[step->reads[place].step], own->origin + step->reads[place].offset[axis]);
    }
}

/* Gives each step that is left the origin at which it reads its latest operand without an offset.
 */
static void follow_operands(const cell_program *program, int axis, placing *steps)
{
    g_autofree int *leaders = g_new(int, cells_count(program));
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        const bool leads = steps[number].is_placed && step_varies(step, axis);
        leaders[number] = leads ? number : -1;
        for (int place = 0; !steps[number].is_placed && place < step->read_count; place++) {
            const cell_read *read = &step->reads[place];
            if (leaders[read->step] <= leaders[number])
                continue;
            leaders[number] = leaders[read->step];
            steps[number].origin = steps[read->step].origin - read->offset[axis];
        }
    }
}

static void want_outputs(const cell_program *program, bool folds, placing *steps)
{
    for (guint place = 0; place < program->outputs->len; place++) {
        const cell_output *output = cells_output(program, place);
        const int64_t origin = steps[output->steps[0]].origin;
        for (int part = 0; output_is_fold(output) == folds && part < output_step_count(output);
             part++)
            want(&steps[output->steps[part]], origin);
    }
}

static void align_axis(cell_program *program, int axis)
{
    g_autofree placing *steps = g_new0(placing, cells_count(program));
    want_outputs(program, false, steps);
    place_wanted(program, axis, steps);
    /* A fold may lie anywhere. */
    follow_operands(program, axis, steps);
    want_outputs(program, true, steps);
    place_wanted(program, axis, steps);
    for (int number = 0; number < cells_count(program); number++) {
        cell_step *step = cells_step(program, number);
        step->first[axis] -= steps[number].origin;
        step->end[axis] -= steps[number].origin;
        for (int place = 0; place < step->read_count; place++) {
            cell_read *read = &step->reads[place];
            if (step_varies(cells_step(program, read->step), axis))
                read->offset[axis] += steps[number].origin - steps[read->step].origin;
        }
    }
}

void cells_align(cell_program *self)
{
    for (int axis = 0; axis < self->rank; axis++)
        align_axis(self, axis);
}
