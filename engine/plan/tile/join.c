/* Joins trailing axes, so that element-wise work runs along one long axis whatever its shape. */
#include "engine/plan/tile/cells.h"

/* The one extent of all that varies along an axis; 0 if there is no such thing, or the axis has
 * edges. */
static int64_t plain_extent(const cell_program *self, int axis)
{
    int64_t extent = 1;
    for (int number = 0; number < cells_count(self); number++) {
        const cell_step *step = cells_step(self, number);
        if (!step_varies(step, axis))
            continue;
        if (step->first[axis] != 0 || step->edge[axis] != CELL_NO_EDGE ||
            (extent > 1 && step->end[axis] != extent) || step->end[axis] == 1)
            return 0;
        extent = step->end[axis];
    }
    return self->period[axis] || cells_reaching_axes(self) >> axis & 1 ? 0 : extent;
}

static bool vary_together(const cell_program *self, int outer, int inner)
{
    for (int number = 0; number < cells_count(self); number++) {
        const cell_step *step = cells_step(self, number);
        if (step_varies(step, outer) != step_varies(step, inner))
            return false;
    }
    return true;
}

static bool has_lookups(const cell_program *self)
{
    for (int number = 0; number < cells_count(self); number++) {
        if (cells_step(self, number)->kind == CELL_LOOKUP && cells_step(self, number)->varies)
            return true;
    }
    return false;
}

/* Counts the outer axis in cells of the inner one, which goes. */
static void join_last(cell_program *self, int64_t length)
{
    const int inner = self->rank - 1, outer = inner - 1;
    for (int number = 0; number < cells_count(self); number++) {
        cell_step *step = cells_step(self, number);
        step->varies &= ~(1U << inner);
        step->first[outer] *= length;
        step->end[outer] *= length;
        for (int place = 0; place < step->read_count; place++) {
            cell_read *read = &step->reads[place];
            read->offset[outer] *= length;
            read->beyond[outer].before *= length;
            read->beyond[outer].after *= length;
        }
    }
    self->period[outer] *= length;
    self->rank--;
}

void cells_join_axes(cell_program *self, int64_t widest_pitch)
{
    while (self->rank > 1 && !has_lookups(self)) {
        const int inner = self->rank - 1, outer = inner - 1;
        const int64_t length = plain_extent(self, inner);
        if (!length || (length > 1 && !vary_together(self, outer, inner)))
            return;
        const bool has_pitch = length > 1 && !plain_extent(self, outer);
        if (has_pitch && length > widest_pitch)
            return;
        join_last(self, length);
        if (has_pitch) {
            self->pitch = length;
            return;
        }
    }
}
