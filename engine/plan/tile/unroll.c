/* Writes several passes of a program out as one. */
#include "engine/plan/tile/cells.h"

static cell_program *program_like(const cell_program *other)
{
    cell_program *self = cells_new(other->rank);
    memcpy(self->period, other->period, sizeof self->period);
    self->pitch = other->pitch;
    self->windows = other->windows;
    self->window_bytes = other->window_bytes;
    g_ptr_array_extend(self->units, other->units, NULL, NULL);
    return self;
}

static int add_renumbered(cell_program *into, const cell_step *step, const int *numbers)
{
    const int number = cells_add(into, step);
    for (int place = 0; place < step->read_count; place++)
        cells_step(into, number)->reads[place].step = numbers[step->reads[place].step];
    return number;
}

static void add_output(cell_program *into, cell_output output, const int *numbers)
{
    for (int part = 0; part < output_step_count(&output); part++)
        output.steps[part] = numbers[output.steps[part]];
    g_array_append_val(into->outputs, output);
}

/* `numbers` holds the copy of each step in the pass before, and then in this one. */
static void add_pass(cell_program *into, const cell_program *self, int pass, int *numbers)
{
    g_autofree bool *changes = g_new0(bool, cells_count(self));
    for (guint place = 0; pass > 0 && place < self->outputs->len; place++) {
        const cell_output *output = cells_output(self, place);
        if (output->carried >= 0)
            numbers[output->carried] = numbers[output->steps[0]];
    }
    for (int number = 0; number < cells_count(self); number++) {
        const cell_step *step = cells_step(self, number);
        changes[number] = step->is_carried;
        for (int place = 0; place < step->read_count; place++)
            changes[number] |= changes[step->reads[place].step];
        if (pass == 0 || (changes[number] && !step->is_carried))
            numbers[number] = add_renumbered(into, step, numbers);
    }
}

static bool extends_whole(const cell_program *self, const cell_step *extension)
{
    const cell_step *source = cells_step(self, extension->reads->step);
    bool whole = source->varies == extension->varies && source->kind != CELL_EXTEND;
    for (int axis = 0; axis < self->rank; axis++) {
        /* Readers may count on what the source itself has beyond its ends. */
        const bool replaces =
            source->edge[axis] != CELL_NO_EDGE && extension->edge[axis] != CELL_NO_EDGE;
        whole &= !step_varies(source, axis) || (!replaces && extension->reads->offset[axis] == 0 &&
                                                source->first[axis] == extension->first[axis] &&
                                                source->end[axis] == extension->end[axis]);
    }
    return whole;
}

/* Gives `into` the other's edges too, unless they differ along an axis. */
static bool take_edges(cell_step *into, const cell_step *other)
{
    for (int axis = 0; axis < MR_MAX_RANK; axis++) {
        if (into->edge[axis] != other->edge[axis] && into->edge[axis] != CELL_NO_EDGE &&
            other->edge[axis] != CELL_NO_EDGE)
            return false;
    }
    for (int axis = 0; axis < MR_MAX_RANK; axis++)
        into->edge[axis] = MAX(into->edge[axis], other->edge[axis]);
    return true;
}

/* An extension holds all of its source, so neither that nor another extension of it along other
 * axes need be kept beside it. */
static void read_from_extensions(cell_program *self)
{
    g_autofree int *better = g_new0(int, cells_count(self));
    for (int number = 1; number < cells_count(self); number++) {
        const cell_step *step = cells_step(self, number);
        if (step->kind != CELL_EXTEND || !extends_whole(self, step))
            continue;
        int *first = &better[step->reads->step];
        if (!*first)
            *first = number;
        else if (take_edges(cells_step(self, *first), step))
            better[number] = *first;
    }
    for (int number = 0; number < cells_count(self); number++) {
        const cell_step *step = cells_step(self, number);
        for (int place = 0; step->kind != CELL_EXTEND && place < step->read_count; place++) {
            cell_read *read = &step->reads[place];
            read->step = better[read->step] ? better[read->step] : read->step;
        }
    }
}

static void copy_needed(cell_program *into, const cell_program *self, int root, int *numbers)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(path, root);
    while (path->len) {
        const int number = g_array_index(path, int, path->len - 1);
        const cell_step *step = cells_step(self, number);
        /* The latest operand goes first, so that the others are not kept waiting for it. */
        int waited = -1;
        for (int place = 0; place < step->read_count; place++) {
            if (numbers[step->reads[place].step] < 0)
                waited = MAX(waited, step->reads[place].step);
        }
        if (waited >= 0) {
            g_array_append_val(path, waited);
            continue;
        }
        if (numbers[number] < 0)
            numbers[number] = add_renumbered(into, step, numbers);
        g_array_set_size(path, path->len - 1);
    }
}

static cell_program *only_needed(const cell_program *self)
{
    cell_program *needed = program_like(self);
    g_autofree int *numbers = g_new(int, cells_count(self));
    memset(numbers, -1, cells_count(self) * sizeof *numbers);
    for (guint place = 0; place < self->outputs->len; place++) {
        const cell_output *output = cells_output(self, place);
        for (int part = 0; part < output_step_count(output); part++)
            copy_needed(needed, self, output->steps[part], numbers);
        add_output(needed, *output, numbers);
    }
    for (guint place = 0; place < needed->outputs->len; place++) {
        cell_output *output = cells_output(needed, place);
        output->carried = output->carried < 0 ? -1 : numbers[output->carried];
    }
    return needed;
}

cell_program *cells_unroll(const cell_program *self, int passes)
{
    g_autoptr(cell_program) all = program_like(self);
    g_autofree int *numbers = g_new0(int, cells_count(self));
    for (int pass = 0; pass < passes; pass++) {
        add_pass(all, self, pass, numbers);
        for (guint place = 0; place < self->outputs->len; place++) {
            /* The first pass keeps its numbers, so `carried` still holds. */
            cell_output output = *cells_output(self, place);
            output.pass = pass;
            if (output_recurs(&output) || pass == passes - 1)
                add_output(all, output, numbers);
        }
    }
    g_autoptr(cell_program) needed = only_needed(all);
    read_from_extensions(needed);
    return only_needed(needed);
}
