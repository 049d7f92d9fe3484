/* Small pictures of a scan's opposite views, on the host. */
#pragma once

#define BLUR 1.2 /* pixels: the deviation of a Gaussian that damps noise */
#define BLUR_AREA (4 * G_PI * BLUR * BLUR)

/* Views half a turn apart. `values` is [2, pairs, rows, columns], and NaN where nothing is known.
 */
typedef struct {
    float *values;
    int pairs, rows, columns;
    double height, width; /* of a pixel, in the detector's */
} view_pairs;

static inline int count_pixels(const view_pairs *views)
{
    return 2 * views->pairs * views->rows * views->columns;
}

/* Replaces the values. A pixel near the edge, or near unknown ones, becomes unknown. */
void blur_views(view_pairs *views);

/* The means of what is known in blocks. Their values are to be freed. */
view_pairs shrink_views(const view_pairs *views, int down, int across);
