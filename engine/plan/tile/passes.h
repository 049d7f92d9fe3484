/* The length of a loop's stride. */
#pragma once

#include "engine/plan/common/stops.h"
#include "engine/plan/tile/cost.h"

/* Gives one pass if strides gain nothing. `has_scalars` if scalar work follows each pass. `lead_in`
 * gets the number of passes to run singly at first. */
tile_choice tile_choose_passes(const cell_program *program, const mr_target *target,
                               const loop_stops *stops, bool has_scalars, int *lead_in);
