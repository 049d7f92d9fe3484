/* The steps in writing TIFF. */
#pragma once

#include "units/io/tiff/common.h"

typedef struct {
    int row_axis; /* negative if there is none */
    int64_t pages, height, width, samples;
    int64_t row_bytes, strip_rows;
} page_layout;

page_layout tiff_layout_of(const file_writer *writer);

/* The first page's description, as tifffile, OME or ImageJ has it. Fails on an array that the
 * writer's flavour cannot hold. */
char *tiff_description(const file_writer *writer, GError **error);

/* Writes all of an ImageJ file but its elements, which lie as one array at the writer's offset. */
bool imagej_begin(file_writer *writer, const char *description, GError **error);
