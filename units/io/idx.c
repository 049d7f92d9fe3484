/* The IDX format of the MNIST data: a type code, big-endian extents, then big-endian elements. It
 * may be compressed with gzip. */
#include "units/io/inflater.h"

static const struct {
    uint8_t code;
    mr_type type;
} types[] = {{0x08, MR_U8},  {0x09, MR_I8},  {0x0b, MR_I16},
             {0x0c, MR_I32}, {0x0d, MR_F32}, {0x0e, MR_F64}};

static bool idx_open(file_reader *reader, GError **error)
{
    uint8_t start[4] = {0};
    uint32_t extents[MR_MAX_RANK] = {0};
    if (!gzipped_read_header(reader, start, sizeof start, 0, error))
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
    reader->big_endian = true;
    reader->offset = 4 + 4 * start[3];
    if (!gzipped_read_header(reader, extents, reader->offset - 4, 4, error))
        return false;
    for (int axis = 0; axis < reader->shape.rank; axis++)
        reader->shape.extent[axis] = GUINT32_FROM_BE(extents[axis]);
    return gzipped_check_end(reader, error);
}

const file_format idx_format = {
    .name = "IDX",
    .endings = ".idx -ubyte .idx.gz -ubyte.gz",
    .open = idx_open,
    .read = gzipped_read,
    .close = gzipped_close,
};
