/* Putting a scheduled cell program in the graph, as a kernel. */
#pragma once

#include "engine/plan/tile/cost.h"

/* The node that the kernel is to load in place of one that the program names. */
typedef node *load_finder(mr_unit *unit, node *value, void *data);

/* Two nodes for each output: its value, or each scalar of a fold as [passes, 1]. To be freed. */
node **tile_launch(mr_unit *unit, const cell_program *program, const tile_choice *choice,
                   load_finder *find, void *data);
/* Whether a kernel can take so many loads and stores. */
bool tile_has_room(const cell_program *program);
