/* Views of the windows that slide over an array. Their gradients overlap and add, with no scatter.
 */
#pragma once

#include "units/common.h"

/* Along one axis. */
typedef struct {
    int64_t size, step;
    int64_t dilation; /* from one tap to the next */
} sliding;

/* Replaces an axis, which holds at least one window, with two: the windows, and their taps. */
mr_value *slide_along(mr_unit *unit, mr_value *value, int axis, sliding how);
/* The same along every axis. All taps lie along a new first axis, in C order. */
mr_value *slide_over(mr_unit *unit, mr_value *value, const sliding *how);
/* `picked` is one of each window's `taps`, such as the greatest. Gives it as the first of them that
 * is equal, which then gets its gradient. */
mr_value *first_equal_tap(mr_unit *unit, mr_value *taps, mr_value *picked);
