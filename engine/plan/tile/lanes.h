/* A CPU's lane loops. One thread takes a whole tile, in loops that run along its rows and that the
 * compiler vectorises. Steps share a loop where they can, so that values stay in registers and
 * memory is read and written while other work goes on. */
#pragma once

#include "engine/plan/tile/tiling.h"

/* The lanes that a maths function for vectors takes. */
enum { VECTOR_CALL_LANES = 16 };

/* Fills in each step's `loop` and `array`, once its holder and its planes are known. */
void lanes_assign(const tile_kernel *self);
/* The lanes that a loop computes at once. They divide its block. */
int lanes_at_once(const tile_kernel *self, int loop, const mr_target *target);

/* Whether a compiler can be expected to vectorise it. */
bool step_vectorises(const cell_step *step);
/* Whether its cells beyond an axis's ends need not be computed. */
bool step_is_bounded(const cell_program *program, const cell_step *step, int axis);
/* The plane of its source that a read takes, counted back from the latest. */
int read_plane(const tile_kernel *self, int reader, const cell_read *read);

static inline bool step_has_array(const tile_kernel *self, int number)
{
    return self->held[number].array >= 0;
}

/* Whether it is an output that goes from its loop straight to memory. */
static inline bool step_is_streamed(const tile_kernel *self, int number)
{
    return self->held[number].stream >= 0;
}

/* Whether a read finds its value in a variable of the same loop. */
static inline bool read_is_local(const tile_kernel *self, int reader, const cell_read *read)
{
    return self->held[read->step].loop == self->held[reader].loop;
}
