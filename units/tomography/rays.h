/* What filtered backprojection does to a real scan's rows, besides the filter. */
#pragma once

#include "units/tomography/geometry.h"

/* As the unit `extend_rows`. */
mr_value *extend_rows(mr_unit *unit, mr_value *rows, int64_t margin);

/* Rows of margin + columns + margin, times the unit `ray_weights`. */
mr_value *weigh_rays(mr_unit *unit, mr_value *rows, mr_value *angles, mr_value *centre,
                     int64_t columns, int64_t margin);

/* The ramp filter with the unit's `window`, around a circle of `period` columns. */
mr_value *ramp_filter(mr_unit *unit, mr_value *rows, int64_t period);

#define RAMP_WINDOW_ATTRIBUTE                                                                      \
    {                                                                                              \
        "window", MR_CHOICE,                                                                       \
            "Damps high frequencies, trading sharpness for less noise. Each damps more than the "  \
            "one before, and all but `parzen` are scikit-image's.",                                \
            .fallback = "none", .choices = "none shepp-logan cosine hamming hann parzen"           \
    }

mr_value *backproject(mr_unit *unit, mr_value *sinograms, mr_value *angles, mr_value *centre,
                      int64_t size);
