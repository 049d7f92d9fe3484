/* Selection networks: medians by a fixed series of minima and maxima. */
#pragma once

enum { NETWORK_MAX_TAPS = 128 };

/* Statements for the medians of `rows` by `columns` neighbouring windows, as the body of a macro.
 * They read AT(layer, down, across) and set MEDIAN(down, across). The block of windows is no larger
 * than one window. Free the text with g_free(). */
char *median_network(int depth, int height, int width, int rows, int columns);
