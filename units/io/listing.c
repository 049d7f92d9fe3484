/* Finding the files that a path means: one file, a folder or a glob. */
#include "units/io/listing.h"

#include "units/io/names.h"

#include <glob.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define WILDCARDS "*?["

/* The folders that exist are taken as they are spelt, even with brackets in their names. */
static char *glob_pattern(const char *path)
{
    size_t literal = 0;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(path, slash + 1 - path);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            literal = strlen(folder);
    }
    GString *pattern = g_string_new(NULL);
    for (size_t place = 0; path[place]; place++) {
        if (place < literal && strchr(WILDCARDS "\\", path[place]))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, path[place]);
    }
    return g_string_free(pattern, FALSE);
}

/* The format of which a folder is a single file, by its name or by what it holds. */
static const file_format *store_format(const char *folder)
{
    const file_format *named = file_format_of(folder, NULL);
    g_autoptr(GPtrArray) known = file_formats();
    for (guint place = 0; place < known->len; place++) {
        const file_format *format = known->pdata[place];
        if (format->is_folder && (format == named || format->is_folder(folder)))
            return format;
    }
    return NULL;
}

static GPtrArray *matches(const char *path, bool with_stores)
{
    g_autofree char *pattern = glob_pattern(path);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    if (glob(pattern, GLOB_MARK, NULL, &found) == 0)
        for (size_t place = 0; place < found.gl_pathc; place++)
            if (!g_str_has_suffix(found.gl_pathv[place], "/") ||
                (with_stores && store_format(found.gl_pathv[place])))
                g_ptr_array_add(paths, without_slashes(found.gl_pathv[place]));
    globfree(&found);
    return paths;
}

GPtrArray *matching_files(const char *path)
{
    const file_format *named = file_format_of(path, NULL);
    return matches(path, named && named->is_folder);
}

/* The first few of some paths. */
static char *some_of(const GPtrArray *paths)
{
    enum { SHOWN = 3 };
    GString *text = g_string_new(NULL);
    for (guint place = 0; place < MIN(paths->len, SHOWN); place++)
        g_string_append_printf(text, "%s'%s'", place ? ", " : "", (char *)paths->pdata[place]);
    if (paths->len > SHOWN)
        g_string_append_printf(text, " and %u more", paths->len - SHOWN);
    return g_string_free(text, FALSE);
}

static const file_format *commonest_format(const GPtrArray *formats)
{
    const file_format *best = NULL;
    guint most = 0;
    g_autoptr(GPtrArray) known = file_formats();
    for (guint each = 0; each < known->len; each++) {
        guint count = 0;
        for (guint place = 0; place < formats->len; place++)
            count += formats->pdata[place] == known->pdata[each];
        if (count > most) {
            most = count;
            best = known->pdata[each];
        }
    }
    return best;
}

static char *stem_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? g_strndup(path, dot - path) : g_strdup(path);
}

/* Whether two texts differ only in their runs of digits. */
static bool differ_in_digits(const char *a, const char *b)
{
    while (*a && (*a == *b || (g_ascii_isdigit(*a) && g_ascii_isdigit(*b)))) {
        a += MAX(strspn(a, DIGITS), 1);
        b += MAX(strspn(b, DIGITS), 1);
    }
    return !*a && !*b;
}

/* Adds the files of unknown formats that would be frames: p_3.jpg after p_2.tif, but not p_2.txt.
 */
static void find_foreign_frames(const GPtrArray *frames, const GPtrArray *found, GPtrArray *others)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint place = 0; place < frames->len; place++)
        g_hash_table_add(stems, stem_of(frames->pdata[place]));
    g_autofree char *model = stem_of(frames->pdata[0]);
    for (guint place = 0; place < found->len; place++) {
        g_autofree char *stem = stem_of(found->pdata[place]);
        if (!g_hash_table_contains(stems, stem) && differ_in_digits(stem, model))
            g_ptr_array_add(others, found->pdata[place]);
    }
}

static const file_format *format_named(const char *path, const file_format *fallback,
                                       GError **error)
{
    const file_format *format = file_format_of(path, fallback ? NULL : error);
    return format && format->may_be_raw && fallback == &raw_format ? NULL : format;
}

/* NULL stands for a file that is left out. */
static GPtrArray *formats_of(const GPtrArray *found, const file_format *fallback)
{
    GPtrArray *formats = g_ptr_array_new();
    bool has_frames = false;
    for (guint place = 0; place < found->len; place++) {
        const file_format *format = format_named(found->pdata[place], fallback, NULL);
        if (!format && g_file_test(found->pdata[place], G_FILE_TEST_IS_DIR))
            format = store_format(found->pdata[place]);
        has_frames |= format && !format->is_aside;
        g_ptr_array_add(formats, (void *)format);
    }
    for (guint place = 0; has_frames && place < found->len; place++) {
        const file_format *format = formats->pdata[place];
        if (format && format->is_aside && format != fallback)
            formats->pdata[place] = NULL;
    }
    return formats;
}

/* Keeps the files of the one format. Logs and the like, of no known format, are left out. */
static bool keep_frames(file_listing *listing, const GPtrArray *found, const file_format *fallback,
                        GError **error)
{
    g_autoptr(GPtrArray) formats = formats_of(found, fallback);
    const bool guess = fallback && !g_ptr_array_find(formats, fallback, NULL);
    listing->format = fallback ? fallback : commonest_format(formats);

    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint place = 0; place < found->len; place++) {
        const file_format *format = formats->pdata[place];
        if (format ? format == listing->format : guess)
            g_ptr_array_add(listing->paths, g_strdup(found->pdata[place]));
        else if (format)
            g_ptr_array_add(others, found->pdata[place]);
    }
    if (others->len == 0 && listing->paths->len > 1)
        find_foreign_frames(listing->paths, found, others);
    if (others->len == 0 || listing->paths->len == 0)
        return true;
    g_autofree char *names = some_of(others);
    g_autofree char *folder = g_path_get_dirname(listing->paths->pdata[0]);
    g_autofree char *first = g_path_get_basename(listing->paths->pdata[0]);
    const char *ending = strrchr(first, '.');
    return file_fail(error,
                     "it has %s files, and also %s; pick one format with a glob such as '%s/*%s'",
                     listing->format->name, names, folder, ending ? ending : "[0-9]");
}

static bool list_series(file_listing *listing, const char *pattern, const file_format *fallback,
                        GError **error)
{
    g_autoptr(GPtrArray) found = matching_files(pattern);
    if (found->len == 0) {
        g_ptr_array_unref(found);
        found = matches(pattern, true);
    }
    listing->is_series = true;
    if (found->len == 0)
        return file_fail(error, "no file matches '%s'", pattern);
    if (!keep_frames(listing, found, fallback, error))
        return false;
    g_autofree char *names = some_of(found);
    if (listing->paths->len == 0)
        return file_fail(error, "it has no file of a %s format, only %s",
                         fallback ? fallback->name : "known", names);
    return sort_by_numbers(listing->paths, true, NULL);
}

static bool list_path(file_listing *listing, const char *path, const file_format *fallback,
                      GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR) && (listing->format = store_format(path))) {
        g_ptr_array_add(listing->paths, without_slashes(path));
        return true;
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *pattern = g_build_filename(path, "*", NULL);
        return access(path, R_OK | X_OK) == 0 ? list_series(listing, pattern, fallback, error)
                                              : file_fail_errno(error);
    }
    if (access(path, F_OK) != 0)
        return strpbrk(path, WILDCARDS) ? list_series(listing, path, fallback, error)
                                        : file_fail_errno(error);
    g_ptr_array_add(listing->paths, g_strdup(path));
    listing->format = format_named(path, fallback, error);
    listing->format = listing->format ? listing->format : fallback;
    return listing->format != NULL;
}

file_listing *listing_new(const char *path, const file_format *fallback, GError **error)
{
    g_autoptr(file_listing) listing = g_new0(file_listing, 1);
    g_autofree char *expanded = g_str_has_prefix(path, "~/")
                                    ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                    : g_strdup(path);
    listing->paths = g_ptr_array_new_with_free_func(g_free);
    return list_path(listing, expanded, fallback, error) ? g_steal_pointer(&listing) : NULL;
}

void listing_free(file_listing *listing)
{
    g_ptr_array_unref(listing->paths);
    g_free(listing);
}
