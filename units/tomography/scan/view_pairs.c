/* Smooths and shrinks views in which some pixels are unknown. */
#include "units/tomography/scan/view_pairs.h"

#include <glib.h>
#include <math.h>

enum { BLUR_REACH = 3 };

static void blur_along(view_pairs *views, int stride, int extent)
{
    float weights[2 * BLUR_REACH + 1], *blurred = g_new0(float, count_pixels(views));
    for (int k = -BLUR_REACH; k <= BLUR_REACH; k++)
        weights[BLUR_REACH + k] = (float)(exp(-k * k / (2 * BLUR * BLUR)) / sqrt(BLUR_AREA / 2));
    for (int i = 0; i < count_pixels(views); i++) {
        const int at = i / stride % extent;
        float sum = 0, known = 0;
        for (int k = MAX(-BLUR_REACH, -at); k <= MIN(BLUR_REACH, extent - 1 - at); k++) {
            const float value = views->values[i + k * stride];
            sum += isnan(value) ? 0 : weights[BLUR_REACH + k] * value;
            known += isnan(value) ? 0 : weights[BLUR_REACH + k];
        }
        blurred[i] = known > 0.95F ? sum / known : NAN;
    }
    g_free(views->values);
    views->values = blurred;
}

void blur_views(view_pairs *views)
{
    blur_along(views, 1, views->columns);
    blur_along(views, views->columns, views->rows);
}

view_pairs shrink_views(const view_pairs *views, int down, int across)
{
    view_pairs small = {NULL,
                        views->pairs,
                        views->rows / down,
                        views->columns / across,
                        views->height * down,
                        views->width * across};
    small.values = g_new0(float, count_pixels(&small));
    for (int i = 0; i < count_pixels(&small); i++) {
        const int line = i / small.columns,
                  row = line / small.rows * views->rows + line % small.rows * down;
        float sum = 0, known = 0;
        for (int k = 0; k < down * across; k++) {
            const float value = views->values[(row + k / across) * views->columns +
                                              i % small.columns * across + k % across];
            sum += isnan(value) ? 0 : value;
            known += isnan(value) ? 0 : 1;
        }
        small.values[i] = known > 0 ? sum / known : NAN;
    }
    return small;
}
