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

void cells_join_axes(cell_program *self)
{
    while (self->rank > 1 && !has_lookups(self)) {
        const int inner = self->rank - 1, outer = inner - 1;
        const int64_t length = plain_extent(self, inner);
        if (!length ||
            (length > 1 && (!plain_extent(self, outer) || !vary_together(self, outer, inner))))
            return;
        for (int number = 0; number < cells_count(self); number++) {
            cell_step *step = cells_step(self, number);
            step->varies &= ~(1U << inner);
            step->end[outer] *= length;
        }
        self->rank--;
    }
}
