/* Tables in aligned columns. */
#include "table.h"
#include "output.h"
#include "progress.h"

enum { GAP = 2, NARROWEST_WRAP = 30 };

typedef struct {
    int width;
    bool right;
} column;

struct table {
    GPtrArray *cells;
    column *columns;
    guint count;
    int wrap;
};

static int letter_width(const char *text)
{
    const gunichar letter = g_utf8_get_char(text);
    return g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
}

static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += letter_width(text);
    return width;
}

table *table_new(const char *const *headings)
{
    table *self = g_new0(table, 1);
    self->cells = g_ptr_array_new_with_free_func(g_free);
    self->count = g_strv_length((char **)headings);
    self->columns = g_new0(column, self->count);
    bool named = false;
    for (guint i = 0; i < self->count; i++) {
        self->columns[i].right = headings[i][0] == '>';
        table_text(self, headings[i] + self->columns[i].right);
        named |= self->columns[i].width > 0;
    }
    if (!named)
        g_ptr_array_set_size(self->cells, 0);
    return self;
}

void table_free(table *self)
{
    g_ptr_array_unref(self->cells);
    g_free(self->columns);
    g_free(self);
}

void table_text(table *self, const char *text)
{
    char *safe = safe_text(text ? text : "", false);
    column *place = &self->columns[self->cells->len % self->count];
    place->width = MAX(place->width, text_width(safe));
    g_ptr_array_add(self->cells, safe);
}

void table_cell(table *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_text(self, text);
}

static char *on_one_line(const char *text)
{
    return g_strstrip(g_strdelimit(g_strdup(text), "\n", ' '));
}

void table_summary(table *self, const char *text)
{
    g_autofree char *line = on_one_line(text);
    char *stop = strstr(line, ". ");
    if (stop)
        stop[1] = '\0';
    table_text(self, line);
}

void table_wrap(table *self, int width)
{
    self->wrap = width;
}

/* Where a line of at most `room` columns ends: at a space if it has one. */
static const char *line_end(const char *text, int room)
{
    const char *space = NULL;
    for (; *text; text = g_utf8_next_char(text)) {
        if (*text == ' ')
            space = text;
        room -= letter_width(text);
        if (room < 0)
            return space ? space : text;
    }
    return text;
}

static void append_wrapped(GString *line, const char *text, int width)
{
    const int indent = text_width(line->str);
    while (*text) {
        const char *end = line_end(text, MAX(width - indent, NARROWEST_WRAP));
        g_string_append_len(line, text, end - text);
        text = end + strspn(end, " ");
        if (*text)
            g_string_append_printf(line, "\n%*s", indent, "");
    }
}

void table_print(const table *self, FILE *stream)
{
    progress_hide();
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < self->cells->len; i++) {
        const char *text = self->cells->pdata[i];
        const column *place = &self->columns[i % self->count];
        const bool is_last = (i + 1) % self->count == 0;
        const int spare = place->width - text_width(text);
        if (is_last && self->wrap)
            append_wrapped(line, text, self->wrap);
        else if (place->right)
            g_string_append_printf(line, "%*s%s%*s", spare, "", text, GAP, "");
        else
            g_string_append_printf(line, "%s%*s", text, is_last ? 0 : spare + GAP, "");
        if (is_last) {
            fprintf(stream, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}

void print_paragraph(const char *text)
{
    g_autofree char *line = on_one_line(text);
    g_autoptr(table) page = TABLE("");
    table_text(page, line);
    table_wrap(page, PAGE_WIDTH);
    table_print(page, stdout);
}
