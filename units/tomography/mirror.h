/* Finding the axis from opposite views, which are each other's mirror images about it. */
#pragma once

#include <stdint.h>

/* Views half a turn apart. `values` is [2, pairs, rows, columns]. */
typedef struct {
    const double *values;
    int64_t pairs, rows, columns;
} opposite_views;

typedef struct {
    double likeness; /* 1 for mirror images, and 0 if no match is better than chance */
    double centre;
} mirror_match;

/* The column about which the views match best where they overlap. Variations that are small beside
 * `floor`, a share of the views' whole sum of squares, do not count. */
mirror_match match_mirrors(opposite_views views, double floor);
