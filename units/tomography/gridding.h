/* Backprojection through Fourier transforms. */
#pragma once

#include "units/common.h"

/* What the unit `backproject` gives, in N² log N steps a slice and to about three digits. But rows
 * are interpolated without the aliases that straight lines between their samples have. */
mr_value *backproject_by_gridding(mr_unit *unit, mr_value *rows, mr_value *angles, mr_value *centre,
                                  int64_t size);

/* Whether that is faster than summing the views for each pixel. */
bool gridding_is_faster(int64_t views, int64_t size);
