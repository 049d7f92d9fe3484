/* Finds the files of a sweep, and the names that tell their outputs apart. */
#include "stems.h"

#include <glob.h>

bool is_glob(const char *text)
{
    /* A value that starts with a bracket is a list, and a file may have brackets in its name. */
    return strpbrk(text, "*?") || (*text != '[' && strchr(text, '[') && strchr(text, '.') &&
                                   !g_file_test(text, G_FILE_TEST_EXISTS));
}

static int by_numbers(const void *first, const void *second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

/* The folders that exist are taken as they are spelt, even with brackets in their names. */
static char *escaped(const char *pattern)
{
    const char *rest = pattern;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(pattern, slash - pattern);
        rest = g_file_test(folder, G_FILE_TEST_IS_DIR) ? slash : rest;
    }
    GString *text = g_string_new(NULL);
    for (const char *at = pattern; *at; at++)
        g_string_append_printf(text, at < rest && strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    return g_string_free(text, FALSE);
}

void add_matches(GPtrArray *paths, const char *pattern)
{
    g_autofree char *own = escaped(pattern);
    glob_t found = {0};
    const size_t count = glob(own, GLOB_TILDE | GLOB_NOSORT, NULL, &found) ? 0 : found.gl_pathc;
    for (size_t place = 0; place < count; place++) {
        const char *path = found.gl_pathv[place];
        if (!g_str_has_suffix(path, "/.") && !g_str_has_suffix(path, "/..") &&
            !g_str_equal(path, ".") && !g_str_equal(path, ".."))
            g_ptr_array_add(paths, g_strdup(path));
    }
    globfree(&found);
    g_ptr_array_sort(paths, by_numbers);
}

bool names_files(const char *text)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (is_glob(text))
        add_matches(paths, text);
    return paths->len > 0 || (strchr(text, '/') && g_file_test(text, G_FILE_TEST_EXISTS));
}

static bool ends_with(const char *name, const char *end, const char *ending)
{
    const size_t length = strlen(ending);
    return (size_t)(end - name) > length && g_ascii_strncasecmp(end - length, ending, length) == 0;
}

const char *ending_of(const char *path)
{
    const char *end = path + strlen(path), *name = path;
    while (end > path + 1 && end[-1] == '/')
        end--;
    for (const char *at = path; at + 1 < end; at++)
        name = *at == '/' ? at + 1 : name;
    end -= ends_with(name, end, ".gz") ? strlen(".gz") : 0;
    const char *dot = g_strrstr_len(name, end - name, ".");
    return !dot ? end : dot - (ends_with(name, dot, ".ome") ? strlen(".ome") : 0);
}

/* In `dose_0.5` and `.hidden`, the dot starts no ending. */
static size_t stem_length(const char *path)
{
    const char *ending = ending_of(path);
    const bool is_one = ending > path && ending[-1] != '/' && *ending && g_ascii_isalpha(ending[1]);
    return is_one ? (size_t)(ending - path) : strlen(path);
}

bool look_like_paths(const GPtrArray *values)
{
    for (guint place = 0; place < values->len; place++) {
        const char *value = values->pdata[place];
        const bool has_folder = strchr(value, '/') && strpbrk(value, G_CSET_a_2_z G_CSET_A_2_Z);
        if (strpbrk(value, "*?") || *value == '[' || (!has_folder && !value[stem_length(value)]))
            return false;
    }
    return true;
}

guint find_repeat(const GPtrArray *texts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < texts->len; i++)
        if (!g_hash_table_add(seen, texts->pdata[i]))
            return i;
    return 0;
}

/* The last so many parts of a path, joined by `_`. */
static char *last_parts(const char *path, guint count, bool has_ending)
{
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    whole[has_ending ? strlen(whole) : stem_length(whole)] = '\0';
    /* An output's path would take that for the place of a number. */
    if (g_regex_match_simple("%(0[0-9]*)?d", whole, G_REGEX_RAW, 0))
        g_strdelimit(whole, "%", '_');
    g_auto(GStrv) parts = g_strsplit(whole + 1, "/", -1);
    const guint length = g_strv_length(parts);
    return g_strjoinv("_", parts + length - MIN(count, length));
}

GPtrArray *stems_of(const GPtrArray *paths)
{
    enum { MOST_PARTS = 4 };
    GPtrArray *stems = g_ptr_array_new_with_free_func(g_free);
    for (guint way = 0; way <= 2 * MOST_PARTS && (!way || find_repeat(stems)); way++) {
        g_ptr_array_set_size(stems, 0);
        for (guint place = 0; place < paths->len; place++) {
            g_autofree char *name =
                last_parts(paths->pdata[place], way % MOST_PARTS + 1, way / MOST_PARTS == 1);
            g_ptr_array_add(stems, way < 2 * MOST_PARTS
                                       ? g_steal_pointer(&name)
                                       : g_strdup_printf("%u-%s", place + 1, name));
        }
    }
    return stems;
}
