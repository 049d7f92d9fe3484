/* External storage: raw files that hold a dataset's bytes, one after the other. */
#include "units/io/flat.h"
#include "units/io/hdf5/array.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *path;
    int64_t offset;         /* in that file */
    int64_t position, size; /* in the dataset, in bytes */
    int64_t present;        /* of these */
    char *lack;             /* why not all of them, or NULL */
    int64_t element_bytes;
} raw_part;

static void clear_part(void *part)
{
    g_free(((raw_part *)part)->path);
    g_free(((raw_part *)part)->lack);
}

/* The library has one place for a relative name, and by default that is the current folder. */
static char *path_of(const char *owner, const char *name)
{
    const char *prefix = g_getenv("HDF5_EXTFILE_PREFIX");
    if (g_path_is_absolute(name) || !prefix || !*prefix)
        return g_strdup(name);
    g_autofree char *folder = hdf5_prefix_folder(prefix, owner);
    return g_build_filename(folder, name, NULL);
}

static bool measure(hdf5_array *array, raw_part *part, GError **error)
{
    struct stat status;
    if (stat(part->path, &status) != 0) {
        if (errno != ENOENT)
            return file_fail(error, "is stored in '%s': %s", part->path, g_strerror(errno));
        part->lack = g_strdup_printf(
            "the raw file '%s' is missing%s", part->path,
            g_path_is_absolute(part->path) ? "" : " (HDF5_EXTFILE_PREFIX can name its folder)");
        return true;
    }
    if (!S_ISREG(status.st_mode))
        return file_fail(error, "is stored in '%s', which is not a regular file", part->path);
    tree_add_file(array->tree, part->path);
    part->present = CLAMP(status.st_size - part->offset, 0, part->size);
    if (part->present < part->size)
        part->lack = g_strdup_printf("the raw file '%s' is too short", part->path);
    return true;
}

GArray *external_open(hdf5_array *array, hid_t creation, int64_t element_bytes, GError **error)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(raw_part));
    g_array_set_clear_func(parts, clear_part);
    int64_t total = 0, position = 0;
    const bool is_too_large =
        __builtin_mul_overflow(mr_shape_count(array->shape), element_bytes, &total);
    /* A raw file that is cut short has lost data, whatever the fill value. */
    array->has_fill = array->has_holes = false;
    while (position < total || is_too_large) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        if (is_too_large ||
            H5Pget_external(creation, parts->len, sizeof name - 1, name, &offset, &size) < 0 ||
            offset < 0) {
            file_fail(error, "is larger than the raw files that it lists");
            return NULL;
        }
        const raw_part added = {path_of(array->holder, name), offset, position,
                                (int64_t)MIN(size, (hsize_t)(total - position)),
                                .element_bytes = element_bytes};
        g_array_append_val(parts, added);
        raw_part *part = &g_array_index(parts, raw_part, parts->len - 1);
        if (!measure(array, part, error))
            return NULL;
        array->has_holes |= part->lack != NULL;
        position += part->size;
    }
    return g_steal_pointer(&parts);
}

/* The first part that ends after `position`. */
static guint find_part(const GArray *parts, int64_t position)
{
    guint low = 0;
    for (guint high = parts->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        const raw_part *part = &g_array_index(parts, raw_part, middle);
        if (part->position + part->size > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool read_part(const raw_part *part, void *memory, int64_t bytes, int64_t skipped,
                      GError **error)
{
    int descriptor = open(part->path, O_RDONLY | O_CLOEXEC);
    const bool done = descriptor < 0
                          ? file_fail_errno(error)
                          : read_bytes(&descriptor, memory, bytes, part->offset + skipped, error);
    if (descriptor >= 0)
        close(descriptor);
    if (!done)
        g_prefix_error(error, "its raw file '%s': ", part->path);
    return done;
}

bool external_read(void *file, void *memory, int64_t bytes, int64_t offset, GError **error)
{
    const GArray *parts = file;
    for (guint place = find_part(parts, offset); place < parts->len; place++) {
        const raw_part *part = &g_array_index(parts, raw_part, place);
        if (part->position >= offset + bytes)
            break;
        const int64_t first = MAX(offset, part->position);
        const int64_t end = MIN(offset + bytes, part->position + part->present);
        if (first < end && !read_part(part, (char *)memory + (first - offset), end - first,
                                      first - part->position, error))
            return false;
    }
    return true;
}

typedef struct {
    const box *region;
    const char *cause;
    const gap_search *search;
} lack_search;

static bool report(const box *lacking, void *data)
{
    const lack_search *work = data;
    const box hole = box_overlap(lacking, work->region);
    return box_is_empty(&hole) || work->search->found(&hole, work->cause, work->search->data);
}

bool external_find_holes(const GArray *parts, mr_shape shape, const box *region,
                         const gap_search *search)
{
    for (guint place = 0; place < parts->len; place++) {
        const raw_part *part = &g_array_index(parts, raw_part, place);
        const int64_t size = part->element_bytes;
        if (part->lack && !visit_range(shape, (part->position + part->present) / size,
                                       (part->position + part->size - 1) / size + 1, report,
                                       &(lack_search){region, part->lack, search}))
            return false;
    }
    return true;
}
