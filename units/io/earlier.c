/* Whether an output may take the place of what is at its path, and what room that needs. */
#include "units/io/earlier.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const file_target *target;
    const file_writer *writer;
    int64_t bytes;
} expected_dataset;

static void release(void *list)
{
    g_array_unref(*(GArray **)list);
}

static GArray *expected_of(mr_unit *unit)
{
    GArray **list = mr_shared(unit, "io/datasets", sizeof(GArray *), release);
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof(expected_dataset));
    return *list;
}

void earlier_expect(mr_unit *unit, const file_target *target, const file_writer *writer,
                    int64_t bytes)
{
    g_array_append_vals(expected_of(unit), &(expected_dataset){target, writer, bytes}, 1);
}

/* The workflow's datasets for this file, with a NULL after them. Gives the first of their writers.
 */
static const file_writer *gather(mr_unit *unit, const char *path, const file_writer *writer,
                                 GPtrArray *datasets, int64_t *bytes)
{
    const GArray *all = expected_of(unit);
    const file_writer *first = NULL;
    for (guint place = 0; place < all->len; place++) {
        const expected_dataset *each = &g_array_index(all, expected_dataset, place);
        if (each->writer != writer && !target_covers(each->target, path))
            continue;
        first = first ? first : each->writer;
        /* Series that share their names may write one dataset, to different numbers. */
        if (!g_ptr_array_find_with_equal_func(datasets, each->writer->dataset, g_str_equal, NULL)) {
            g_ptr_array_add(datasets, (void *)each->writer->dataset);
            *bytes += each->bytes;
        }
    }
    g_ptr_array_add(datasets, NULL);
    return first;
}

static bool check_datasets(mr_unit *unit, const char *path, const file_writer *writer,
                           bool is_recent, int64_t *copy_bytes, GError **error)
{
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    int64_t bytes = 0;
    const file_writer *first = gather(unit, path, writer, datasets, &bytes);
    file_remainder rest = {.others = is_recent ? NULL : others};
    if (!writer->format->examine(path, (const char *const *)datasets->pdata, &rest, error))
        return false;
    if (others->len > 0)
        return file_fail(error,
                         "it holds %s, which this workflow does not write, so other work could be "
                         "lost; give the output another path",
                         (char *)others->pdata[0]);
    if (rest.holds_more && first == writer)
        *copy_bytes = MAX(rest.bytes, rest.kept_bytes + bytes);
    return true;
}

bool earlier_check(mr_unit *unit, const char *path, const file_writer *writer, bool is_recent,
                   int64_t *copy_bytes, GError **error)
{
    *copy_bytes = 0;
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || file_fail_errno(error);
    if (writer->format->may_replace)
        return (access(path, W_OK) == 0 || file_fail_errno(error)) &&
               writer->format->may_replace(path, error);
    if (!S_ISREG(status.st_mode))
        return file_fail(error,
                         S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    if (access(path, W_OK) != 0)
        return file_fail_errno(error);
    return !writer->dataset || check_datasets(unit, path, writer, is_recent, copy_bytes, error);
}
