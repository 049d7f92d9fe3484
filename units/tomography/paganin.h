/* Paganin's phase retrieval, by a unit's pixel_size, distance, energy and delta_beta. */
#pragma once

#include "units/common.h"

/* The pixels beyond which the filter's blur is lost in rounding and noise, up to `most`. */
int64_t paganin_reach(mr_unit *unit, int64_t most);

/* As the unit `paganin`. */
mr_value *paganin(mr_unit *unit, mr_value *value);
