/* What a tiled kernel does and holds, counted from its schedule. */
#pragma once

#include "engine/plan/tile/tiling.h"

/* How long a GPU's thread waits for memory, for another thread's value, and at a barrier. */
/* Memory takes longer to answer while a sweep keeps it busy. */
enum { BUSY_MEMORY_CLOCKS = 2000 };
enum { MEMORY_CLOCKS = 900, TRADE_CLOCKS = 30, BARRIER_CLOCKS = 40 };

/* What one thread does in one turn of the kernel's loop, or outside it. */
typedef struct {
    double instructions;
    double transfers; /* of a warp, through the cache or shared memory */
    double waits;     /* clocks */
} effort;

typedef struct {
    effort each, once;
    effort edges; /* what a turn takes besides, in the copy of the loop that minds them */
    double registers, passing; /* that stay in use; the most that one step uses for a moment */
    double bytes, held_bytes;
} tally;

tally tile_tally(const tile_kernel *self, const mr_target *target);
/* The shared memory of one turn of its loop, and the shared memory that it needs besides. */
int64_t tile_shared_bytes(const tile_kernel *self, const mr_target *target, int64_t *besides);

/* Of one cell: its bytes and its registers, and the instructions that compute it. */
int step_element_bytes(const cell_step *step);
int step_words(const cell_step *step);
double step_work(const cell_step *step);
/* Of its whole value in memory. */
double step_bytes_moved(const cell_program *program, const cell_step *step);
