/* Loops whose carried values stay in stores, and whose passes are stages. */
#pragma once

#include "engine/stream/divider.h"
#include "engine/stream/slicing.h"

/* Adds the stages of a loop, and leaves its results in stores. With `how`, each sweep takes so many
 * `passes` in its chunks. Without, a sweep is one pass, whose body is divided as any workflow is.
 */
bool produce_by_sweeps(divider *self, node *loop, const slicing *how, int64_t passes);
