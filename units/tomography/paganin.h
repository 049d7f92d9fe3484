/* Paganin's phase retrieval. */
#pragma once

#include "units/common.h"

/* The filter is 1 / (1 + (decay k)^2), where k is in radians a pixel. The unit has `delta_beta`. */
double paganin_decay(mr_unit *unit, double pixel_size, double distance, double energy);

/* The pixels beyond which the filter's blur is lost in rounding and noise, up to `most`. */
int64_t paganin_reach(double decay, int64_t most);

/* As the unit `paganin`. */
mr_value *paganin(mr_unit *unit, mr_value *value, double decay);
