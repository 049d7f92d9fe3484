/* NumPy's .npy format: a Python dictionary that gives type, order and shape, then the elements. */
#include "units/io/flat.h"

#include <inttypes.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

static const char *const codes[MR_TYPE_COUNT] = {
    [MR_BOOL] = "b1", [MR_U8] = "u1",  [MR_I8] = "i1",  [MR_U16] = "u2",   [MR_I16] = "i2",
    [MR_U32] = "u4",  [MR_I32] = "i4", [MR_U64] = "u8", [MR_I64] = "i8",   [MR_F16] = "f2",
    [MR_F32] = "f4",  [MR_F64] = "f8", [MR_C64] = "c8", [MR_C128] = "c16",
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Where the value of a key starts, or an empty text. */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    return colon ? skip_spaces(colon + 1) : "";
}

static bool parse_type(file_reader *reader, const char *text, GError **error)
{
    if (*text == '[')
        return file_fail(error, "it holds records with named fields; save each field as an array");
    if (*text != '\'' && *text != '"')
        return file_fail(error, "its header gives no type");
    g_autofree char *name = g_strndup(text + 1, MIN(strcspn(text + 1, "'\""), 16));
    reader->big_endian = *name == '>';
    for (int type = 0; type < MR_TYPE_COUNT; type++) {
        if (strcmp(name + strspn(name, "<>|="), codes[type]) == 0) {
            reader->type = (mr_type)type;
            return true;
        }
    }
    g_autofree char *shown = g_strescape(name, NULL);
    return file_fail(error, "its type, '%s', is not a bool, an integer or a float of up to 64 bits",
                     shown);
}

static bool parse_shape(mr_shape *shape, const char *text, GError **error)
{
    if (*text != '(')
        return file_fail(error, "its header gives no shape");
    for (text = skip_spaces(text + 1); g_ascii_isdigit(*text);) {
        if (shape->rank == MR_MAX_RANK)
            return file_fail(error, "it has more than %d axes", MR_MAX_RANK);
        char *end;
        shape->extent[shape->rank++] = g_ascii_strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); /* as Python 2 wrote long integers */
        if (*text != ',')
            break;
        text = skip_spaces(text + 1);
    }
    return *text == ')' || file_fail(error, "the shape in its header is damaged");
}

/* Gives the dictionary, and sets the offset of the elements. */
static char *read_header(file_reader *reader, GError **error)
{
    uint8_t start[12] = {0};
    if (!read_bytes(&reader->descriptor, start, MIN(reader->size, 12), 0, error))
        return NULL;
    const int version = start[MAGIC_BYTES], prefix = version == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, start + 8, prefix - 8);
    if (memcmp(start, MAGIC, MAGIC_BYTES) != 0) {
        file_fail(error, reader->size ? "it is not a NumPy .npy file" : "it is empty");
    } else if (version < 1 || version > 3) {
        file_fail(error, "it has version %d of the .npy format, and 1 to 3 are known", version);
    } else if (length > LONGEST_HEADER) {
        file_fail(error, "its header is damaged");
    } else {
        g_autofree char *header = g_malloc0(length + 1);
        reader->offset = prefix + length;
        if (read_bytes(&reader->descriptor, header, length, prefix, error))
            return g_steal_pointer(&header);
    }
    return NULL;
}

static bool npy_open(file_reader *reader, GError **error)
{
    g_autofree char *header = read_header(reader, error);
    if (!header || !parse_type(reader, value_of(header, "descr"), error) ||
        !parse_shape(&reader->shape, value_of(header, "shape"), error))
        return false;
    const char *order = value_of(header, "fortran_order");
    const bool fortran = g_str_has_prefix(order, "True");
    if (!fortran && !g_str_has_prefix(order, "False"))
        return file_fail(error, "its header gives no order");
    reader->state = GINT_TO_POINTER(fortran && reader->shape.rank > 1);
    return flat_check_end(reader, error);
}

static bool npy_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                     GError **error)
{
    const bool fortran = GPOINTER_TO_INT(reader->state);
    if (!fortran)
        return flat_read(reader, origin, block, error);

    g_autofree void *memory = file_allocate((int64_t)mr_array_bytes(block), error);
    flat_array stored = {read_bytes, &reader->descriptor, reader->offset, reader->shape,
                         reader->big_endian};
    mr_array reversed = {block->type, block->shape, memory};
    int64_t corner[MR_MAX_RANK];
    for (int axis = 0, other = block->shape.rank - 1; other >= 0; axis++, other--) {
        stored.shape.extent[axis] = reader->shape.extent[other];
        reversed.shape.extent[axis] = block->shape.extent[other];
        corner[axis] = origin[other];
    }
    if (!memory || !flat_read_region(&stored, corner, &reversed, error))
        return false;
    copy_from_fortran(block, memory);
    return true;
}

static bool npy_begin(file_writer *writer, GError **error)
{
    g_autoptr(GString) header = g_string_new_len(MAGIC "\1\0\0\0", 10);
    g_string_append_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                           mr_type_size(writer->type) == 1 ? '|' : '<', codes[writer->type]);
    for (int axis = 0; axis < writer->shape.rank; axis++)
        g_string_append_printf(header, "%s%" PRId64, axis ? ", " : "", writer->shape.extent[axis]);
    g_string_append(header, writer->shape.rank == 1 ? ",), }" : "), }");
    while ((header->len + 1) % ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');
    const uint16_t length = header->len - 10;
    memcpy(header->str + 8, &length, sizeof length);
    writer->offset = (int64_t)header->len;
    return write_bytes(&writer->descriptor, header->str, writer->offset, 0, error) &&
           flat_reserve(writer, error);
}

const file_format npy_format = {
    .name = "npy",
    .endings = ".npy",
    .open = npy_open,
    .read = npy_read,
    .begin = npy_begin,
    .write = flat_write,
};
