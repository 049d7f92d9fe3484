/* Reading any part of one long deflated stream: a member of a ZIP file, or a whole gzip file. */
#pragma once

#include "units/io/flat.h"

typedef struct inflater inflater;

/* Of the `stored` bytes from `start` on, which give `size` bytes with that CRC-32. */
inflater *inflater_new(int descriptor, int64_t start, int64_t stored, int64_t size,
                       uint32_t checksum);
void inflater_free(inflater *self);
/* A byte_mover. The checksum is tested when the last byte is read. */
bool inflater_read(void *inflater, void *memory, int64_t bytes, int64_t offset, GError **error);

/* For a format whose flat file may be compressed with gzip. These keep the reader's `state`. Call
 * the first to read the header, and the second once the reader has its type, shape and offset. */
bool gzipped_read_header(file_reader *reader, void *memory, int64_t bytes, int64_t offset,
                         GError **error);
bool gzipped_check_end(file_reader *reader, GError **error);
bool gzipped_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                  GError **error);
void gzipped_close(file_reader *reader);
