/* The names of output files: one name, or a series with a number in it. */
#include "units/io/target.h"

#include <inttypes.h>
#include <millrace/files.h>

/* Finds %d, or %0 with one or two digits and a d. Any other % is a letter like the rest. */
static const char *find_placeholder(const char *text, const char **end)
{
    for (const char *sign = strchr(text, '%'); sign; sign = strchr(sign + 1, '%')) {
        const size_t digits = sign[1] == '0' ? strspn(sign + 1, "0123456789") : 0;
        if (digits <= 3 && sign[1 + digits] == 'd') {
            *end = sign + digits + 2;
            return sign;
        }
    }
    return NULL;
}

bool target_parse(file_target *target, const char *path, GError **error)
{
    g_autofree char *given_folder = g_path_get_dirname(path);
    g_autofree char *folder = mr_path_resolve(given_folder), *name = g_path_get_basename(path);
    g_autofree char *full = g_build_filename(folder, name, NULL);
    const char *slash = strrchr(full, '/'), *end = NULL;
    const char *sign = find_placeholder(slash ? slash : full, &end);
    *target = (file_target){0};
    if (!sign) {
        target->head = mr_path_resolve(full);
        return true;
    }
    target->head = g_strndup(full, sign - full);
    target->tail = g_strdup(end);
    target->width = (int)g_ascii_strtoll(sign + 1, NULL, 10);
    return !find_placeholder(end, &end) || file_fail(error, "the name has room for two numbers");
}

static char *numbered_name(const file_target *target, int64_t number)
{
    return g_strdup_printf("%s%0*" PRId64 "%s", target->head, target->width, number, target->tail);
}

char *target_path(const file_target *target, int64_t number)
{
    if (!target->tail)
        return g_strdup(target->head);
    g_autofree char *name = numbered_name(target, number);
    return g_file_test(name, G_FILE_TEST_IS_SYMLINK) ? mr_path_resolve(name)
                                                     : g_steal_pointer(&name);
}

/* Whether the series has a file of this name, and which. */
static bool find_number(const file_target *target, const char *path, int64_t *number)
{
    if (!g_str_has_prefix(path, target->head))
        return false;
    *number = g_ascii_strtoll(path + strlen(target->head), NULL, 10);
    g_autofree char *name = numbered_name(target, *number);
    return g_str_equal(name, path);
}

bool target_covers(const file_target *target, const char *path)
{
    return target->tail ? find_number(target, path, &(int64_t){0})
                        : g_str_equal(target->head, path);
}

GHashTable *target_existing(const file_target *target)
{
    g_autofree char *folder = target_folder(target);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing)
        return NULL;
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        int64_t number;
        if (find_number(target, path, &number))
            g_hash_table_add(paths, target_path(target, number));
    }
    return paths;
}

void target_fix(file_target *target, int64_t number)
{
    char *path = target_path(target, number);
    target_clear(target);
    target->head = path;
}

char *target_folder(const file_target *target)
{
    return g_path_get_dirname(target->head);
}

void target_clear(file_target *target)
{
    g_clear_pointer(&target->head, g_free);
    g_clear_pointer(&target->tail, g_free);
}
