/* What reading and writing TIFF files share. */
#pragma once

#include "units/io/format.h"

#include <tiffio.h>

typedef struct {
    TIFF *library;
    char cause[256]; /* the library's first complaint */
} tiff_file;

/* `mode` is as for TIFFOpen(). The descriptor stays the caller's, and `file` must not move. */
bool tiff_attach(tiff_file *file, int descriptor, const char *mode, GError **error);
void tiff_detach(tiff_file *file);
bool tiff_fail(const tiff_file *file, GError **error);

/* A SAMPLEFORMAT_ value. */
uint16_t tiff_sample_format(mr_type type);

/* The shape that an ImageJ or tifffile description gives, or one of rank -1. `page` is the shape of
 * one page. Sets `one_directory` if the pages may follow the first without directories. */
mr_shape tiff_described_shape(const char *description, mr_shape page, bool *one_directory);

/* These are parts of the format's table. */
bool tiff_open(file_reader *reader, GError **error);
bool tiff_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
void tiff_close(file_reader *reader);
bool tiff_accept(const file_writer *writer, mr_shape *grain, char **warning, GError **error);
bool tiff_begin(file_writer *writer, GError **error);
bool tiff_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
bool tiff_end(file_writer *writer, GError **error);
