/* Tables of numbers as text, parted by commas or tabs. A table is read whole, when it is opened. */
#include "units/io/csv/common.h"
#include "units/io/flat.h"

#include <csv.h>
#include <inttypes.h>
#include <unistd.h>

enum { FLUSH_BYTES = 1 << 18, MOST_GIB = 4 };

static char separator_of(const file_format *format)
{
    return format == &tsv_format ? '\t' : ',';
}

/* Only numbers count, so every encoding that agrees with ASCII can stay as it is. */
static char *read_text(file_reader *reader, GError **error)
{
    gsize length = reader->size;
    g_autofree char *text = file_allocate(reader->size + 1, error);
    if (!text || !read_bytes(&reader->descriptor, text, reader->size, 0, error))
        return NULL;
    text[length] = '\0';
    if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff")) {
        g_autofree char *wide = text;
        text = g_convert(wide, reader->size, "UTF-8", "UTF-16", NULL, &length, error);
    }
    if (text && strlen(text) == length)
        return g_steal_pointer(&text);
    file_fail(error, "it is not text; save it as CSV, in UTF-8");
    return NULL;
}

static bool open_table(file_reader *reader, GError **error)
{
    if (reader->size > (int64_t)MOST_GIB << 30)
        return file_fail(
            error, "a table is read whole, and may have at most %d GiB; save it as .npy or .h5",
            MOST_GIB);
    g_autofree char *text = read_text(reader, error);
    if (!text)
        return false;
    const char *start = text + (g_str_has_prefix(text, "\ufeff") ? strlen("\ufeff") : 0);
    reader->type = MR_F64;
    reader->state = csv_parse_table(start, separator_of(reader->format), &reader->options,
                                    &reader->shape, error);
    return reader->state != NULL;
}

static bool read_table(file_reader *reader, const int64_t *origin, const mr_array *block,
                       G_GNUC_UNUSED GError **error)
{
    copy_overlap(block, origin, &(mr_array){MR_F64, reader->shape, reader->state},
                 (const int64_t[2]){0});
    return true;
}

static void close_table(file_reader *reader)
{
    g_free(reader->state);
}

static int64_t name_count(const file_writer *writer)
{
    return writer->columns ? g_strv_length((char **)writer->columns) : 0;
}

/* One axis makes a column, unless the header has a name for each element. */
static int64_t column_count(const file_writer *writer)
{
    const mr_shape shape = writer->shape;
    if (shape.rank == 1 && name_count(writer) == shape.extent[0] && writer->columns)
        return shape.extent[0];
    return shape.rank == 2 ? shape.extent[1] : 1;
}

static bool accept_table(const file_writer *writer, mr_shape *grain, G_GNUC_UNUSED char **warning,
                         GError **error)
{
    if (mr_type_is_complex(writer->type))
        return file_fail(error,
                         "a table cannot hold complex numbers; write real(...) and imag(...)");
    if (writer->shape.rank > 2)
        return file_fail(error, "a table has at most two axes, and this is %s; reshape it",
                         mr_shape_text(writer->shape).text);
    if (writer->columns && name_count(writer) != column_count(writer))
        return file_fail(error, "columns has %" PRId64 " name%s, and the table, %s, has %" PRId64,
                         name_count(writer), name_count(writer) == 1 ? "" : "s",
                         mr_shape_text(writer->shape).text, column_count(writer));
    if (writer->shape.rank > 0)
        grain->extent[writer->shape.rank - 1] = column_count(writer);
    return true;
}

static bool flush(file_writer *writer, GString *text, GError **error)
{
    if (!write_bytes(&writer->descriptor, text->str, (int64_t)text->len, writer->offset, error))
        return false;
    writer->offset += (int64_t)text->len;
    g_string_truncate(text, 0);
    return true;
}

/* Names such as 400 would read back as data. A row in quotes, above rows without, is a header. */
static bool write_header(file_writer *writer, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool quote_all = false;
    for (const char *const *name = writer->columns; name && *name; name++)
        quote_all = quote_all || cell_kind_of(*name, text) != CELL_NAME || strchr("# ", **name) ||
                    g_str_has_suffix(*name, " ");
    g_string_truncate(text, 0);
    for (const char *const *name = writer->columns; name && *name; name++) {
        const size_t start = text->len, length = strlen(*name);
        if (quote_all || strpbrk(*name, ",;|\t\"\r\n")) {
            g_string_set_size(text, start + csv_write(NULL, 0, *name, length));
            csv_write(text->str + start, text->len - start, *name, length);
        } else {
            g_string_append(text, *name);
        }
        g_string_append_c(text, name[1] ? separator_of(writer->format) : '\n');
    }
    return flush(writer, text, error);
}

static bool write_rows(file_writer *writer, G_GNUC_UNUSED const int64_t *origin,
                       const mr_array *slab, GError **error)
{
    const int64_t count = mr_shape_count(slab->shape), columns = column_count(writer);
    const mr_array numbers = {slab->type == MR_BOOL ? MR_U8 : slab->type, slab->shape, slab->data};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t place = 0; place < count; place++) {
        g_string_append(text, mr_array_text(&numbers, place).text);
        g_string_append_c(text, (place + 1) % columns ? separator_of(writer->format) : '\n');
        if (text->len >= FLUSH_BYTES && !flush(writer, text, error))
            return false;
    }
    return flush(writer, text, error);
}

static bool reopen_table(file_writer *writer, GError **error)
{
    return ftruncate(writer->descriptor, writer->offset) == 0 || file_fail_errno(error);
}

#define TABLE_FUNCTIONS                                                                            \
    .open = open_table, .read = read_table, .close = close_table, .accept = accept_table,          \
    .begin = write_header, .reopen = reopen_table, .write = write_rows, .size_varies = true,       \
    .has_columns = true

const file_format csv_format = {.name = "CSV", .endings = ".csv", TABLE_FUNCTIONS};
const file_format tsv_format = {.name = "TSV", .endings = ".tsv", TABLE_FUNCTIONS};
