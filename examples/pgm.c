/* A plugin that adds a file format: binary PGM pictures of 8 bits, without comments.
 *
 *   cc -shared -fPIC pgm.c -o pgm.so $(pkg-config --cflags --libs millrace)
 *   millrace inspect --plugin pgm.so picture.pgm */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include <inttypes.h>
#include <millrace/format.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The pixels come last, so they start where the rest of the file is just long enough. */
static int64_t start_of(const mr_file *file)
{
    return file->bytes - mr_shape_count(file->shape);
}

static bool pgm_open(mr_file *file)
{
    char header[64] = "", *next = header + 2;
    if (pread(file->descriptor, header, sizeof header - 1, 0) < 2 || strncmp(header, "P5", 2) != 0)
        return mr_file_fail(file, "it is not a binary PGM file");
    const int64_t width = strtoll(next, &next, 10), height = strtoll(next, &next, 10);
    const int64_t white = strtoll(next, &next, 10);
    char *attributes = file->state = malloc(sizeof header);
    if (attributes)
        snprintf(attributes, sizeof header, "{\"white\": %" PRId64 "}", white);
    file->attributes = attributes;
    file->type = MR_U8;
    file->shape = MR_SHAPE(height, width);
    return (mr_shape_count(file->shape) >= 0 && start_of(file) == next + 1 - header) ||
           mr_file_fail(file, "it is truncated, or has more than 8 bits");
}

static bool pgm_read(mr_file *file, const int64_t *origin, const mr_array *block)
{
    const int64_t width = block->shape.extent[1];
    for (int64_t row = 0; row < block->shape.extent[0]; row++) {
        const int64_t place = (origin[0] + row) * file->shape.extent[1] + origin[1];
        if (pread(file->descriptor, (char *)block->data + row * width, width,
                  start_of(file) + place) != width)
            return mr_file_fail(file, "it is truncated");
    }
    return true;
}

static bool pgm_accept(mr_file *file)
{
    file->grain.extent[1] = file->shape.extent[1];
    return (file->type == MR_U8 && file->shape.rank == 2) ||
           mr_file_fail(file, "a PGM picture has two axes of u8");
}

static bool pgm_begin(mr_file *file)
{
    return dprintf(file->descriptor, "P5\n%" PRId64 " %" PRId64 "\n255\n", file->shape.extent[1],
                   file->shape.extent[0]) > 0 ||
           mr_file_fail(file, "its header cannot be written");
}

/* Slabs are whole rows, and come in order. */
static bool pgm_write(mr_file *file, const int64_t *origin, const mr_array *slab)
{
    (void)origin;
    const char *next = slab->data, *end = next + mr_array_bytes(slab);
    for (ssize_t written; next < end; next += written)
        if ((written = write(file->descriptor, next, end - next)) <= 0)
            return mr_file_fail(file, "its pixels cannot be written");
    return true;
}

static void pgm_close(mr_file *file)
{
    free(file->state);
}

static const mr_file_format pgm = {
    .size = sizeof pgm,
    .name = "PGM",
    .endings = ".pgm",
    .open = pgm_open,
    .read = pgm_read,
    .accept = pgm_accept,
    .begin = pgm_begin,
    .write = pgm_write,
    .close = pgm_close,
};

MR_FORMAT_PLUGIN(&pgm)
