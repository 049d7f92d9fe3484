/* Morphology that reaches as far as things are connected. */
#pragma once

#include "units/imaging/frames.h"

/* `seed` dilated under `mask`, or eroded over it, without end. They have one type and shape. */
mr_value *reconstruct(mr_unit *unit, mr_value *seed, mr_value *mask, neighbourhood near,
                      bool dilates);
/* Whether each element is a number, and no neighbour is higher, or lower. If there are `labels`,
 * only the neighbours with its own count. */
mr_value *is_unbeaten(mr_unit *unit, mr_value *in, mr_value *labels, neighbourhood near,
                      bool by_higher);
/* Whether each element is on a plateau whose neighbours are all lower, or all higher. A plateau
 * that fills its frame is none, nor is one that comes within `border` of its edge. */
mr_value *local_extremes(mr_unit *unit, mr_value *in, neighbourhood near, bool are_maxima,
                         int border);
/* Whether each frame's numbers differ. NaN does not count. */
mr_value *is_varied(mr_unit *unit, mr_value *in, int leading);

/* Extremes that leave NaN out. */
#define FOLD_LEAST_NUMBER MR_ARRAY_OF(mr_folding, {1, {"MR_HIGHEST"}, "a0 = b0 < a0 ? b0 : a0;"})
#define FOLD_GREATEST_NUMBER MR_ARRAY_OF(mr_folding, {1, {"MR_LOWEST"}, "a0 = b0 > a0 ? b0 : a0;"})
