/* Picking the columns of a table by the names in its header. */
#include "units/io/csv/common.h"

#include <inttypes.h>

typedef struct {
    const char *const *names;
    char separator;
    row_visitor visit;
    void *data;
    int64_t *places; /* of the names, in the header */
    char **picked;
    int64_t width;    /* of the header, or 0 until it is found */
    GString *nearest; /* the line that is most like the header */
    int most_found;
} picker;

/* Letter case counts only where it tells cells apart. */
int csv_find_names(const csv_row *row, const char *const *names, int64_t *places)
{
    int found = 0;
    for (int name = 0; names[name]; name++) {
        int count = 0;
        for (int round = 0; round < 2 && count == 0; round++)
            for (int64_t cell = 0; cell < row->count; cell++)
                if ((round ? g_ascii_strcasecmp : strcmp)(row->cells[cell], names[name]) == 0 &&
                    ++count && places)
                    places[name] = count == 1 ? cell : -1;
        found += count > 0;
    }
    return found;
}

static bool try_as_header(picker *self, const csv_row *row, GError **error)
{
    const int found = csv_find_names(row, self->names, self->places);
    if (found > self->most_found && !row->is_empty) {
        self->most_found = found;
        g_string_printf(self->nearest, "; line %" PRId64 " has", row->line);
        for (int64_t cell = 0; cell < MIN(row->count, 12); cell++)
            g_string_append_printf(self->nearest, "%s '%.40s'", cell ? "," : "", row->cells[cell]);
    }
    self->width = self->names[found] ? 0 : row->count;
    for (int name = 0; self->width && name < found; name++)
        if (self->places[name] < 0)
            return file_fail(error, "line %" PRId64 " has the name '%s' twice", row->line,
                             self->names[name]);
    return true;
}

static bool pick(const csv_row *row, void *data, GError **error)
{
    picker *self = data;
    if (!self->width)
        return try_as_header(self, row, error);
    /* Among spaces, nothing shows which cell a short row lacks. */
    bool fits = self->separator != ' ' || row->count == self->width;
    for (int64_t place = self->width; place < row->count; place++)
        fits = fits && !*row->cells[place];
    csv_row picked = *row;
    picked.cells = self->picked;
    for (picked.count = 0; fits && self->names[picked.count]; picked.count++) {
        fits = self->places[picked.count] < row->count;
        picked.cells[picked.count] = fits ? row->cells[self->places[picked.count]] : NULL;
    }
    if (fits || (row->count == 0 && self->width == 1))
        return self->visit(fits ? &picked : row, self->data, error);
    return row->has_hash || row->is_empty ||
           file_fail(error, "line %" PRId64 " has %" PRId64 " cell%s, but the header has %" PRId64,
                     row->line, row->count, row->count == 1 ? "" : "s", self->width);
}

bool csv_visit_columns(const char *text, char separator, const char *const *names,
                       row_visitor visit, void *data, GError **error)
{
    g_autofree int64_t *places = g_new(int64_t, g_strv_length((char **)names));
    g_autofree char **picked = g_new(char *, g_strv_length((char **)names));
    g_autoptr(GString) nearest = g_string_new(NULL);
    picker self = {names, separator, visit, data, places, picked, 0, nearest, -1};
    if (!csv_visit(text, strlen(text), separator, pick, &self, error))
        return false;
    g_autofree char *shown = g_utf8_make_valid(nearest->str, -1);
    return self.width || file_fail(error, "no header has all the names in columns%s", shown);
}
