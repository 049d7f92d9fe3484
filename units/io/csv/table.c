/* Finding the table of numbers in the text of a CSV file. One pass surveys the rows of numbers, a
 * short one finds their header, and the last gives each row its due: a row that could be data is
 * read or refused, and never left out unasked. */
#include "units/io/csv/common.h"

#include <inttypes.h>

#define DIGITS "0123456789"
#define ASK_ROWS "; say which with unclear_rows: read, or unclear_rows: skip"
#define ASK_MARK "; say which with decimal: point, or decimal: comma"

/* A row or cell to point at in a message. There is none if the line is 0. */
typedef struct {
    int64_t line;
    char text[48];
} sighting;

typedef struct {
    int64_t first, end; /* the cells that are not empty lie between these */
    const char *text;   /* the first cell that is no number */
    bool has_name, has_value;
} row_summary;

typedef struct {
    const char *text;
    const read_options *options;
    char separator, mark;
    GString *scratch;

    /* Of the rows of numbers. */
    int64_t rows, first_line, last_line, first_column, end_column, first_count;
    int64_t quoted_rows, open_rows; /* that start with a quote, and with an empty cell */
    int64_t pairs;                  /* such as 12,5: two integers, or a decimal comma */
    sighting seen[CELL_KINDS], either_comma, pair, padded_pair;

    int64_t header_line; /* 0 if there is none, or if the columns are picked by name */
    row_summary header;
    bool has_title, follows_gap;
    int64_t room, filled;
    double *values;
} table;

static void note(sighting *place, int64_t line, const char *text)
{
    if (!place->line) {
        place->line = line;
        memcpy(place->text, text, MIN(strcspn(text, "\r\n"), sizeof place->text - 1));
    }
}

static bool fail_at(int64_t line, const char *text, const char *cause, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)MIN(strcspn(text, "\r\n"), 60));
    return file_fail(error,
                     *valid ? "line %" PRId64 ": '%s' %s" : "line %" PRId64 ": %sa blank line %s",
                     line, valid, cause);
}

static row_summary summarise(const table *self, const csv_row *row)
{
    row_summary summary = {.first = row->count};
    for (int64_t place = 0; place < row->count; place++) {
        const cell_kind kind = cell_kind_of(row->cells[place], self->scratch);
        if (kind == CELL_EMPTY)
            continue;
        summary.first = MIN(summary.first, place);
        summary.end = place + 1;
        summary.text = summary.text || kind >= CELL_WORD ? summary.text : row->cells[place];
        summary.has_name |= kind == CELL_NAME;
        summary.has_value |= kind == CELL_FIGURE || kind > CELL_WORD;
    }
    return summary;
}

static bool visit(table *self, row_visitor visitor, GError **error)
{
    const char *const *names = self->options->columns;
    return names ? csv_visit_columns(self->text, self->separator, names, visitor, self, error)
                 : csv_visit(self->text, strlen(self->text), self->separator, visitor, self, error);
}

static void note_numbers(table *self, const csv_row *row)
{
    for (int64_t place = 0; place < row->count; place++) {
        const char *cell = row->cells[place];
        const cell_kind kind = strpbrk(cell, ".,") ? cell_kind_of(cell, self->scratch) : CELL_PLAIN;
        note(&self->seen[kind], row->line, cell);
        if (kind == CELL_EITHER && strchr(cell, ','))
            note(&self->either_comma, row->line, cell);
    }
    const char *whole = row->start + (*row->start == '-'), *comma = whole + strspn(whole, DIGITS);
    if (comma > whole && *comma == ',' && g_ascii_isdigit(comma[1]) && row->count == 2 &&
        strchr("\r\n", comma[1 + strspn(comma + 1, DIGITS)])) {
        self->pairs++;
        note(comma[1] == '0' && g_ascii_isdigit(comma[2]) ? &self->padded_pair : &self->pair,
             row->line, row->start);
    }
}

static bool survey_row(const csv_row *row, void *data, G_GNUC_UNUSED GError **error)
{
    table *self = data;
    const row_summary summary = summarise(self, row);
    self->room += MAX(row->count, 1);
    if (row->is_empty || summary.text ||
        (row->has_hash && self->options->unclear_rows != UNCLEAR_READ))
        return true;
    if (self->rows++ == 0) {
        self->first_line = row->line;
        self->first_count = row->count;
    }
    self->quoted_rows += *row->start == '"';
    self->open_rows += summary.first > 0;
    self->last_line = row->line;
    self->first_column = MIN(self->first_column, summary.first);
    self->end_column = MAX(self->end_column, summary.end);
    note_numbers(self, row);
    return true;
}

/* The header is the first row of names as wide as the table, in the last paragraph that has one.
 * Quotes that the rows below it lack make names of anything. */
static bool find_header(const csv_row *row, void *data, G_GNUC_UNUSED GError **error)
{
    table *self = data;
    const row_summary summary = summarise(self, row);
    const bool is_first = row->line == self->first_line;
    const bool is_marked = row->is_quoted && self->quoted_rows == is_first &&
                           (!is_first || (self->rows > 1 && !self->seen[CELL_COMMA].line));
    const int64_t width =
        is_marked ? MAX(summary.end, MIN(row->count, self->end_column)) : summary.end;
    if ((is_marked || (summary.has_name && !summary.has_value)) && !row->has_hash &&
        width >= self->end_column && (!self->header_line || (self->follows_gap && !is_first))) {
        /* One that is wider, such as "angle, deg", still shows that what came before is a title. */
        self->header_line = width <= self->first_count ? row->line : 0;
        self->header = (row_summary){is_marked ? 0 : summary.first, width};
    }
    self->has_title |= summary.text && summary.end == 1 && !row->has_hash;
    self->follows_gap = row->is_empty;
    return row->line < self->first_line;
}

/* Empty columns around the table are no part of it, unless the header names them. */
static void settle_columns(table *self)
{
    if (self->options->columns) {
        self->first_column = 0;
        self->end_column = g_strv_length((char **)self->options->columns);
        return;
    }
    visit(self, find_header, NULL);
    if (self->header_line) {
        self->first_column = MIN(self->first_column, self->header.first);
        self->end_column = self->header.end;
    }
    self->first_column = MIN(self->first_column, self->end_column);
}

static bool settle_mark(table *self, char usual, GError **error)
{
    const sighting *point = &self->seen[CELL_POINT], *comma = &self->seen[CELL_COMMA];
    const char given = self->options->decimal_mark;
    self->mark = given ? given : comma->line ? ',' : '.';
    const sighting *other = self->mark == ',' ? point : comma;
    if (other->line) {
        g_autofree char *cause =
            given ? g_strdup("has the other decimal mark")
                  : g_strdup_printf("has a decimal point, but '%s' in line %" PRId64
                                    " has a decimal comma; use one mark",
                                    comma->text, comma->line);
        return fail_at(other->line, other->text, cause, error);
    }
    const sighting *pair = self->padded_pair.line ? &self->padded_pair : &self->pair;
    if (self->separator == ',' && !given && !self->options->columns && self->rows > 0 &&
        self->pairs == self->rows &&
        (usual != ',' || (!self->header_line && (self->has_title || self->padded_pair.line))))
        return fail_at(pair->line, pair->text,
                       "may be two numbers, or one with a decimal comma" ASK_MARK, error);
    /* Semicolons come from countries that write 1.234 for a thousand and more. */
    const sighting *either =
        self->separator == ';' ? &self->seen[CELL_EITHER] : &self->either_comma;
    return given || point->line || comma->line || !either->line ||
           fail_at(either->line, either->text,
                   "may have decimals, or a mark between thousands" ASK_MARK, error);
}

typedef enum { ROW_LEFT_OUT, ROW_UNCLEAR, ROW_DATA } row_role;

/* In one column, an empty cell is a blank line, or "" from Python. Spreadsheets leave empty rows at
 * the end. */
static row_role role_of_empty(const table *self, const csv_row *row)
{
    if (row->count == 1 && row->is_quoted && self->end_column == 1)
        return ROW_DATA;
    const bool fits = row->count ? row->count >= self->end_column
                                 : self->end_column == 1 && row->line > self->first_line;
    const bool is_wanted = row->count && self->options->unclear_rows == UNCLEAR_READ;
    return fits && (row->line < self->last_line || is_wanted) ? ROW_UNCLEAR : ROW_LEFT_OUT;
}

/* A last row may be totals, and a first the header that pandas makes up: nothing, 0, 1, 2. */
static bool stands_out(const table *self, const csv_row *row, const row_summary *summary)
{
    if (self->options->columns)
        return row->line == self->last_line &&
               g_regex_match_simple("^\\W*(grand )?(totals?|sum|mean|average)\\b", row->start,
                                    G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return row->line == self->first_line && !self->header_line &&
           ((row->is_quoted && self->quoted_rows == 1) ||
            (summary->first > self->first_column && self->open_rows == 1));
}

static row_role role_of(const table *self, const csv_row *row, const row_summary *summary)
{
    const bool is_named = self->options->columns, is_wide = summary->end >= self->end_column;
    const bool is_unnamed_value = summary->has_value && !summary->has_name && !row->has_hash;
    if (row->line <= self->header_line)
        return row->line < self->header_line && is_unnamed_value ? ROW_UNCLEAR : ROW_LEFT_OUT;
    if (row->is_empty)
        return role_of_empty(self, row);
    if (row->has_hash) {
        const bool is_spaced = g_ascii_isspace(row->start[1]);
        const bool fits = is_named ? summary->has_value || (!summary->text && !is_spaced)
                                   : summary->has_value && is_wide && !is_spaced;
        return fits ? ROW_UNCLEAR : ROW_LEFT_OUT;
    }
    if (!summary->text)
        return stands_out(self, row, summary) ? ROW_UNCLEAR : ROW_DATA;
    if (row->line > self->first_line || self->rows == 0)
        return ROW_DATA;
    const bool is_title =
        !is_unnamed_value && (!is_wide || (summary->has_name && !summary->has_value));
    return is_title && !is_named && !self->header_line ? ROW_LEFT_OUT : ROW_UNCLEAR;
}

static bool take_row(const csv_row *row, void *data, GError **error)
{
    table *self = data;
    const row_summary summary = summarise(self, row);
    const row_role role = role_of(self, row, &summary);
    const unclear_rule rule = role == ROW_UNCLEAR ? self->options->unclear_rows : UNCLEAR_READ;
    if (role == ROW_LEFT_OUT || rule == UNCLEAR_SKIPPED)
        return true;
    if (rule == UNCLEAR_REFUSED && summary.text)
        return fail_at(row->line, summary.text,
                       "is not a number; if that line is no data, give unclear_rows: skip", error);
    if (rule == UNCLEAR_REFUSED)
        return fail_at(row->line, row->start,
                       row->is_empty ? "may be missing values, or a spacer" ASK_ROWS
                                     : "may be data, or a header, comment or total" ASK_ROWS,
                       error);
    if (summary.text)
        return fail_at(
            row->line, summary.text,
            "is not a number, and below its header a table holds only numbers; to leave out "
            "a column of text, name the others in columns",
            error);
    if (MAX(row->count, 1) < self->end_column)
        return file_fail(error, "line %" PRId64 " has %" PRId64 " cell%s, but others have %" PRId64,
                         row->line, row->count, row->count == 1 ? "" : "s", self->end_column);
    for (int64_t place = self->first_column; place < self->end_column; place++)
        self->values[self->filled++] =
            cell_value(row->count ? row->cells[place] : "", self->mark, self->scratch);
    return true;
}

double *csv_parse_table(const char *text, char usual, const read_options *options, mr_shape *shape,
                        GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    table self = {text,
                  options,
                  csv_find_separator(text, usual, options),
                  .scratch = scratch,
                  .first_line = INT64_MAX,
                  .first_column = INT64_MAX,
                  .first_count = INT64_MAX};
    if (!visit(&self, survey_row, error))
        return NULL;
    settle_columns(&self);
    g_autofree double *values = self.values =
        file_allocate(self.room * (int64_t)sizeof(double), error);
    if (!values || !settle_mark(&self, usual, error) || !visit(&self, take_row, error))
        return NULL;
    const int64_t width = self.end_column - self.first_column;
    if (width == 0) {
        file_fail(error, "it is empty");
        return NULL;
    }
    *shape = MR_SHAPE(self.filled / width, width);
    return g_realloc(g_steal_pointer(&values), MAX(self.filled, 1) * sizeof(double));
}
