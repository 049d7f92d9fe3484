/* Spline interpolation, as scipy.ndimage does it. */
#pragma once

#include "units/common.h"

#define RESAMPLE_ATTRIBUTES                                                                        \
    {"order", MR_CHOICE, "The spline's degree: the nearest element, linear, or cubic.",            \
     .fallback = "3", .choices = "0 1 3"},                                                         \
        {"mode", MR_CHOICE,                                                                        \
         "What lies beyond the edges, as in scipy.ndimage's interpolation. `constant` gives "      \
         "`cval` anywhere past the first or last element, and `grid-constant` fades to it. "       \
         "`grid-wrap` is periodic, while `wrap` lays the last element over the first.",            \
         .fallback = "constant", .choices = MR_EDGE_CHOICES " grid-wrap grid-constant"},           \
        {"cval", MR_REAL, "The value beyond the edges, in the constant modes.", .fallback = "0"},  \
        {"prefilter", MR_FLAG,                                                                     \
         "Whether a cubic spline passes through the elements. If not, they are its knots.",        \
         .fallback = "true"},                                                                      \
    {                                                                                              \
        "out", MR_OUTPUT, "In the input's float or complex type, or with order 0 in its own."      \
    }

/* The value between its elements, by the unit's attributes above. Each of `count` axes has a real
 * position, which broadcasts to `shape`. Any other axis keeps its number, and broadcasts. The unit
 * must tolerate f32. */
mr_value *resample(mr_unit *unit, mr_value *value, mr_shape shape, int count, const int *axes,
                   mr_value *const *positions);
