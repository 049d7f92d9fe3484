/* Gathers a workflow's device code, and the files that it includes, into one text. */
#include "user_code.h"

#include <errno.h>
#include <glib.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 32, MAX_MIB = 4 };

typedef struct {
    mr_unit *unit;
    const char *attribute;
    GString *text;
    GHashTable *included; /* real paths */
    int depth;
} gathering;

static void add_text(gathering *self, const char *text, const char *file, int line);

static void add_file(gathering *self, const char *path)
{
    mr_unit *unit = self->unit;
    g_autofree char *real = realpath(path, NULL), *bytes = NULL;
    g_autoptr(GError) error = NULL;
    struct stat status;
    gsize size;
    if (!real || stat(real, &status) != 0)
        mr_fail_at(unit, self->attribute, "cannot read '%s': %s", path, g_strerror(errno));
    else if (!g_hash_table_add(self->included, g_strdup(real)))
        return;
    else if (!S_ISREG(status.st_mode))
        mr_fail_at(unit, self->attribute, "'%s' is not an ordinary file", path);
    else if (self->text->len + (size_t)status.st_size > MAX_MIB << 20 || self->depth == MAX_DEPTH)
        mr_fail_at(unit, self->attribute, "with '%s', the code passes %d MiB or %d nested files",
                   path, MAX_MIB, MAX_DEPTH);
    else if (!g_file_get_contents(real, &bytes, &size, &error))
        mr_fail_at(unit, self->attribute, "%s", error->message);
    else if (strlen(bytes) != size)
        mr_fail_at(unit, self->attribute, "'%s' is not plain text: save it as UTF-8", path);
    if (!bytes || mr_failed(unit))
        return;

    mr_depend_on_file(unit, path);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    self->depth++;
    add_text(self, text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), path, 1);
    self->depth--;
}

/* Gives the number of the line on which the piece ends. Blank pieces leave no trace, so that two
 * units that only include one file have the same text, which a fused kernel then holds once. */
static int add_piece(gathering *self, const char *start, int length, const char *file, int line)
{
    if (strspn(start, " \t\r\n") < (size_t)length) {
        g_autofree char *escaped = g_strescape(file, NULL);
        g_autoptr(GString) name = g_string_new(escaped);
        g_string_replace(name, "?", "\\?", 0); /* lest it be part of a trigraph */
        g_string_append_printf(self->text, "\n#line %d \"%s\"\n%.*s\n", line, name->str, length,
                               start);
    }
    for (int i = 0; i < length; i++)
        line += start[i] == '\n';
    return line;
}

static const char *past(const char *text, const char *ending)
{
    const char *found = strstr(text, ending);
    return found ? found + strlen(ending) : text + strlen(text);
}

/* Past a comment, a quoted text, a word, or else one character. */
static const char *next_item(const char *text)
{
    if (text[0] == '/' && text[1] == '/')
        return text + strcspn(text, "\n");
    if (text[0] == '/' && text[1] == '*')
        return past(text + 2, "*/");
    const char *end = text + 1;
    if (*text == '"' || *text == '\'') {
        while (*end && *end != '\n' && *end != *text)
            end += *end == '\\' && end[1] ? 2 : 1;
        return end + (*end == *text);
    }
    while ((g_ascii_isalnum(*text) || *text == '_') && (g_ascii_isalnum(*end) || *end == '_'))
        end++;
    return end;
}

/* The start of the next line, where a comment belongs to the line on which it starts. */
static const char *next_line(const char *text)
{
    while (*text && *text != '\n')
        text = next_item(text);
    return text + (*text == '\n');
}

bool user_code_has_word(const char *code, const char *word)
{
    while (*code &&
           !(strncmp(code, word, strlen(word)) == 0 && next_item(code) == code + strlen(word)))
        code = next_item(code);
    return *code;
}

/* Where the name starts, if the line is `#include "name"`. */
static const char *included_name(const char *line)
{
    for (const char *const *word = (const char *[]){"#", "include", "\"", NULL}; *word; word++) {
        line += strspn(line, " \t");
        if (strncmp(line, *word, strlen(*word)) != 0)
            return NULL;
        line += strlen(*word);
    }
    return line[strcspn(line, "\"\n")] == '"' ? line : NULL;
}

static void add_text(gathering *self, const char *text, const char *file, int line)
{
    g_autofree char *folder = g_path_get_dirname(file);
    for (const char *rest = text; *rest && !mr_failed(self->unit); rest = next_line(rest)) {
        const char *start = included_name(rest);
        if (!start)
            continue;
        line = add_piece(self, text, (int)(rest - text), file, line);
        rest = text = past(start, "\"");
        g_autofree char *name = g_strndup(start, rest - 1 - start);
        g_autofree char *beside = g_build_filename(folder, name, NULL);
        add_file(self, g_path_is_absolute(name) ? name : beside);
    }
    add_piece(self, text, (int)strlen(text), file, line);
}

static const char *gather(mr_unit *unit, const char *attribute, bool is_path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) included = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gathering self = {unit, attribute, text, included};
    int line;
    const char *workflow = mr_position(unit, attribute, &line);
    if (is_path)
        add_file(&self, mr_text(unit, attribute));
    else
        add_text(&self, mr_text(unit, attribute), workflow, line);
    return mr_format(unit, "%s#line 1 \"generated\"\n", text->str);
}

const char *user_code_in(mr_unit *unit, const char *attribute)
{
    return gather(unit, attribute, false);
}

const char *user_code_from_file(mr_unit *unit, const char *attribute)
{
    return gather(unit, attribute, true);
}
