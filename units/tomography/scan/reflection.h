/* Finding a leaning axis from opposite views, which are each other's reflections in it. */
#pragma once

#include "units/tomography/scan/view_pairs.h"

#include <stdbool.h>

typedef struct {
    bool is_found; /* the views are reflections of each other */
    bool leans;    /* an upright axis fits clearly worse */
    double column; /* where it crosses the middle row, in the detector's pixels */
    double tilt;   /* in radians, above zero if the column grows with the row */
} reflection;

reflection find_reflection(const view_pairs *views);
