/* Cutting the text of a table into rows of cells. */
#include "units/io/csv/common.h"

#include <csv.h>
#include <inttypes.h>

enum { LONGEST_CELL = 1 << 16, SAMPLE_BYTES = 1 << 18 };

typedef struct {
    char separator;
    GPtrArray *cells;
    bool has_ended;
} row_builder;

static void add_cell(void *text, size_t length, void *data)
{
    row_builder *builder = data;
    if (length > 0 || builder->separator != ' ')
        g_ptr_array_add(builder->cells, g_strstrip(g_strndup(text ? text : "", length)));
}

static void end_row(G_GNUC_UNUSED int ending, void *data)
{
    ((row_builder *)data)->has_ended = true;
}

/* Keeps libcsv from growing a cell without end, in small steps, after a stray quote. */
static void *grow_cell(void *memory, size_t bytes)
{
    return bytes <= LONGEST_CELL ? realloc(memory, bytes) : NULL;
}

static const csv_row *finish_row(csv_row *row, const GPtrArray *cells, const char *end)
{
    row->cells = (char **)cells->pdata;
    row->count = cells->len;
    row->is_quoted = *row->start == '"' && end[-1] == '"';
    row->is_empty = true;
    for (int64_t place = 0; place < row->count; place++)
        row->is_empty = row->is_empty && !*row->cells[place];
    row->has_hash = (*row->start == '#' && g_ascii_strncasecmp(row->start, "#N/A", 4) != 0) ||
                    g_ascii_strncasecmp(row->start, "sep=", 4) == 0;
    return row;
}

bool csv_visit(const char *text, size_t length, char separator, row_visitor visit, void *data,
               GError **error)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    row_builder builder = {separator, cells, true};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, separator);
    csv_set_realloc_func(&parser, grow_cell);
    csv_row row = {0};
    bool goes_on = true;
    /* A line at a time, since libcsv does not count them. */
    for (int64_t line = 1, done = 0; goes_on && done < (int64_t)length; line++) {
        const char *start = text + done, *end = start + strcspn(start, "\r\n");
        if (builder.has_ended) {
            row = (csv_row){line, .start = start + strspn(start, " ")};
            g_ptr_array_set_size(cells, 0);
        }
        builder.has_ended = false;
        goes_on = csv_parse(&parser, start, end - start, add_cell, end_row, &builder) ==
                      (size_t)(end - start) &&
                  csv_parse(&parser, "\n", 1, add_cell, end_row, &builder) == 1 &&
                  (!builder.has_ended || visit(finish_row(&row, cells, end), data, error));
        /* Python's csv module, misused on Windows, ends its lines with \r\r\n. */
        done = end - text +
               (g_str_has_prefix(end, "\r\r\n") ? 3
                : g_str_has_prefix(end, "\r\n") ? 2
                                                : 1);
    }
    csv_free(&parser);
    return builder.has_ended
               ? goes_on
               : file_fail(error,
                           "line %" PRId64 ": a quote is not closed, or a cell is far too long",
                           row.line);
}

typedef struct {
    GString *scratch;
    const char *const *names;
    int64_t least_cells; /* in a row of numbers */
    int64_t points;
    bool cuts_text, has_header;
} score;

/* The header that was asked for outweighs all else, and a row of numbers outweighs all text. */
static bool score_row(const csv_row *row, void *data, G_GNUC_UNUSED GError **error)
{
    score *total = data;
    bool has_text = false;
    for (int64_t place = 0; place < row->count; place++) {
        const cell_kind kind = cell_kind_of(row->cells[place], total->scratch);
        has_text = has_text || (kind != CELL_EMPTY && kind < CELL_WORD);
    }
    total->has_header |= total->names && !total->names[csv_find_names(row, total->names, NULL)];
    if (!has_text && !row->is_empty && row->count >= total->least_cells)
        total->points += SAMPLE_BYTES;
    else if (total->cuts_text && row->count > 0 && !row->has_hash)
        total->points += row->count - 1;
    return true;
}

char csv_find_separator(const char *text, char usual, const read_options *options)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    char best = usual;
    int64_t most = 0;
    for (const char *separator = "\t;,| "; *separator; separator++) {
        /* Where commas are likely to be decimal, a single column competes too. */
        const bool is_single =
            *separator == '\t' && (usual == '\t' || options->decimal_mark == ',');
        score total = {scratch, options->columns, is_single ? 1 : 2,
                       .cuts_text = *separator != ' ' && *separator != options->decimal_mark};
        csv_visit(text, strnlen(text, SAMPLE_BYTES), *separator, score_row, &total, NULL);
        total.points += total.has_header ? (int64_t)SAMPLE_BYTES * SAMPLE_BYTES : 0;
        best = total.points > most ? *separator : best;
        most = MAX(most, total.points);
    }
    return best;
}
