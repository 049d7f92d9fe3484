/* The IDX format of the MNIST data: a type code, big-endian extents, then big-endian elements. It
 * may be compressed with gzip. */
#include "units/io/flat.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

enum { STEP_BYTES = 1 << 16 };

static const struct {
    uint8_t code;
    mr_type type;
} types[] = {{0x08, MR_U8},  {0x09, MR_I8},  {0x0b, MR_I16},
             {0x0c, MR_I32}, {0x0d, MR_F32}, {0x0e, MR_F64}};

static bool fail_stream(gzFile stream, GError **error)
{
    int code;
    gzerror(stream, &code);
    if (code == Z_ERRNO)
        return file_fail_errno(error);
    return file_fail(error, code == Z_OK || code == Z_BUF_ERROR ? "it is truncated"
                                                                : "its compressed data is damaged");
}

/* zlib passes a file that is not compressed through as it is. */
static bool read_stream(void *stream, void *memory, int64_t bytes, int64_t offset, GError **error)
{
    return (gzseek(stream, offset, SEEK_SET) == offset &&
            gzfread(memory, 1, bytes, stream) == (size_t)bytes) ||
           fail_stream(stream, error);
}

/* Reading on past the array has zlib test the checksum. */
static bool check_end(gzFile stream, GError **error)
{
    int code;
    if (gzgetc(stream) >= 0)
        return file_fail(error, "it holds more than its header says");
    gzerror(stream, &code);
    return code == Z_OK || fail_stream(stream, error);
}

static bool read_header(file_reader *reader, GError **error)
{
    uint8_t start[4] = {0};
    uint32_t extents[MR_MAX_RANK] = {0};
    if (!read_stream(reader->state, start, sizeof start, 0, error))
        return false;
    size_t place = 0;
    while (place < G_N_ELEMENTS(types) && types[place].code != start[2])
        place++;
    if (start[0] || start[1] || place == G_N_ELEMENTS(types))
        return file_fail(error, "it is not an IDX file");
    if (start[3] > MR_MAX_RANK)
        return file_fail(error, "it has more than %d axes", MR_MAX_RANK);
    reader->type = types[place].type;
    reader->shape.rank = start[3];
    reader->offset = 4 + 4 * start[3];
    if (!read_stream(reader->state, extents, reader->offset - 4, 4, error))
        return false;
    for (int axis = 0; axis < reader->shape.rank; axis++)
        reader->shape.extent[axis] = GUINT32_FROM_BE(extents[axis]);
    return true;
}

static int64_t end_of_array(const file_reader *reader)
{
    return reader->offset + mr_shape_count(reader->shape) * (int64_t)mr_type_size(reader->type);
}

static bool idx_open(file_reader *reader, GError **error)
{
    const int descriptor = fcntl(reader->descriptor, F_DUPFD_CLOEXEC, 0);
    gzFile stream = reader->state = gzdopen(descriptor, "rb");
    if (!stream) {
        file_fail_errno(error);
        close(descriptor);
        return false;
    }
    gzbuffer(stream, STEP_BYTES);
    if (!read_header(reader, error))
        return false;
    if (gzdirect(stream))
        return flat_check_end(reader, error);

    if (!flat_check_size(reader, INT64_MAX, error) ||
        !file_check_claim(end_of_array(reader), reader->size, BEST_DEFLATE_RATIO, error))
        return false;
    reader->grain = reader->shape;
    reader->grain.extent[0] = 1;
    /* A whole gzip file ends with its decoded length, which saves decoding it to find out. */
    uint32_t length;
    char last;
    return read_bytes(&reader->descriptor, &length, sizeof length, reader->size - 4, error) &&
           (length == (uint32_t)end_of_array(reader) ||
            (read_stream(stream, &last, 1, end_of_array(reader) - 1, error) &&
             check_end(stream, error)));
}

static bool idx_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                     GError **error)
{
    gzFile stream = reader->state;
    const flat_array array = {read_stream, stream, reader->offset, reader->shape, true};
    return flat_read_region(&array, origin, block, error) &&
           (gztell(stream) < end_of_array(reader) || check_end(stream, error));
}

static void idx_close(file_reader *reader)
{
    if (reader->state)
        gzclose(reader->state);
}

const file_format idx_format = {
    .name = "IDX",
    .endings = ".idx -ubyte .idx.gz -ubyte.gz",
    .open = idx_open,
    .read = idx_read,
    .close = idx_close,
};
