/* What reading and writing TIFF files share. */
#pragma once

#include "units/io/codecs/codec.h"
#include "units/io/format.h"

#include <tiffio.h>

typedef struct {
    TIFF *library;
    char cause[256]; /* the library's first complaint */
    codec_space space;
} tiff_file;

/* `mode` is as for TIFFOpen(). The descriptor stays the caller's, and `file` must not move. */
bool tiff_attach(tiff_file *file, int descriptor, const char *mode, GError **error);
void tiff_detach(tiff_file *file);
bool tiff_fail(const tiff_file *file, GError **error);

uint16_t tiff_short_field(TIFF *library, uint32_t tag, uint16_t fallback);
/* A SAMPLEFORMAT_ value. */
uint16_t tiff_sample_format(mr_type type);

typedef struct {
    mr_type type;
    int64_t height, width, samples;
    int bits;
    bool has_planes; /* each sample is stored as an image of its own */
    bool is_tiled;
    int64_t piece_height, piece_width; /* of a strip or tile */
    int64_t offset; /* of the elements if they lie in the file as in memory, and else -1 */
} tiff_page;

/* Rows and columns, and then the samples if there are several. */
mr_shape tiff_picture_shape(const tiff_page *page);
bool tiff_pages_alike(const tiff_page *a, const tiff_page *b);

/* Looks at the library's current page. Fails if it is not all there, in a file of `size` bytes. */
bool tiff_page_survey(tiff_file *file, int64_t size, tiff_page *page, GError **error);

/* Whether the second function can decode the current page's strips or tiles. `into` gets the size.
 */
bool tiff_has_checksums(TIFF *library, const tiff_page *page);
bool tiff_decode_checked(tiff_file *file, const tiff_page *page, uint32_t piece, byte_span *into,
                         GError **error);

/* The block's axes are rows, columns and samples, or have the samples first if `planes_first`. */
bool tiff_page_decode(tiff_file *file, const tiff_page *page, bool planes_first,
                      const int64_t *origin, const mr_array *block, GError **error);

/* These are parts of the format's table. */
bool tiff_open(file_reader *reader, GError **error);
bool tiff_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
void tiff_close(file_reader *reader);
GPtrArray *tiff_list_series(const char *path, GError **error);
bool tiff_accept(const file_writer *writer, mr_shape *grain, char **warning, GError **error);
bool tiff_begin(file_writer *writer, GError **error);
bool tiff_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
bool tiff_end(file_writer *writer, GError **error);
