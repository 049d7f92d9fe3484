/* One page of a TIFF file: how it is stored, and decoding a region of it. */
#pragma once

#include "units/io/tiff_common.h"

typedef struct {
    mr_type type;
    int64_t height, width, samples;
    int bits;
    bool has_planes; /* each sample is stored as an image of its own */
    bool is_tiled;
    int64_t piece_height, piece_width; /* of a strip or tile */
    int64_t offset; /* of the elements if they lie in the file as in memory, and else -1 */
} tiff_page;

/* Looks at the library's current page. Fails if it is not all there, in a file of `size` bytes. */
bool tiff_page_survey(tiff_file *file, int64_t size, tiff_page *page, GError **error);

/* The block's axes are rows, columns and samples, or have the samples first if `planes_first`. */
bool tiff_page_decode(tiff_file *file, const tiff_page *page, bool planes_first,
                      const int64_t *origin, const mr_array *block, GError **error);
