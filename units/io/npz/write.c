/* Writing arrays into a .npz file, as numpy.savez() does: without compression. */
#include "units/io/npy.h"
#include "units/io/npz/npz.h"
#include "units/io/replacing.h"

#include <unistd.h>
#include <zlib.h>

/* Units that share a file each add to its directory. */
G_LOCK_DEFINE_STATIC(directories);

char *npz_member_name(const char *dataset)
{
    return g_strconcat(dataset + (*dataset == '/'), ".npy", NULL);
}

char *npz_dataset_name(const zip_member *member)
{
    const size_t length = strlen(member->name) - (g_str_has_suffix(member->name, ".npy") ? 4 : 0);
    return g_strdup_printf("/%.*s", (int)length, member->name);
}

bool npz_file_open(npz_file *file, const char *path, GError **error)
{
    return file_open_descriptor(path, &file->descriptor, &file->size, error) &&
           (file->archive = zip_open(file->descriptor, error));
}

void npz_file_close(npz_file *file)
{
    g_clear_pointer(&file->archive, zip_free);
    if (file->descriptor >= 0)
        close(file->descriptor);
}

static int64_t list_member(int descriptor, const char *dataset, int64_t size, uint32_t checksum,
                           GError **error)
{
    g_autofree char *name = npz_member_name(dataset);
    if (strlen(name) > UINT16_MAX)
        return file_fail(error, "the dataset's name is too long") - 1;
    G_LOCK(directories);
    g_autoptr(zip_archive) archive = zip_open(descriptor, error);
    const int64_t start = archive ? zip_put(archive, name, size, checksum, error) : -1;
    G_UNLOCK(directories);
    return start;
}

static int64_t element_bytes(const file_writer *writer)
{
    return (int64_t)mr_array_bytes(&(mr_array){writer->type, writer->shape});
}

bool npz_begin(file_writer *writer, GError **error)
{
    g_autoptr(GString) header = npy_header(writer->type, writer->shape);
    const int64_t length = (int64_t)header->len;
    const int64_t start =
        list_member(writer->descriptor, writer->dataset, length + element_bytes(writer), 0, error);
    writer->offset = start + length;
    return start >= 0 && write_bytes(&writer->descriptor, header->str, length, start, error);
}

/* Slabs may lie along any axis, so the checksum is of what is read back. */
bool npz_end(file_writer *writer, GError **error)
{
    enum { STEP_BYTES = 1 << 20 };
    g_autoptr(GString) header = npy_header(writer->type, writer->shape);
    g_autofree uint8_t *memory = g_malloc(STEP_BYTES);
    const int64_t size = element_bytes(writer);
    uLong checksum = crc32_z(0, (const uint8_t *)header->str, header->len);
    for (int64_t done = 0; error && done < size; done += STEP_BYTES) {
        const int64_t bytes = MIN(size - done, STEP_BYTES);
        if (!read_bytes(&writer->descriptor, memory, bytes, writer->offset + done, error))
            return false;
        checksum = crc32_z(checksum, memory, bytes);
    }
    return error && list_member(writer->descriptor, writer->dataset, (int64_t)header->len + size,
                                (uint32_t)checksum, error) >= 0;
}

bool npz_examine(const char *path, const char *const *datasets, file_remainder *rest,
                 G_GNUC_UNUSED GError **error)
{
    g_auto(npz_file) file = {-1};
    if (!npz_file_open(&file, path, NULL))
        return true;
    rest->kept_bytes = rest->bytes = file.size;
    for (guint place = 0; place < file.archive->members->len; place++) {
        g_autofree char *name =
            npz_dataset_name(&g_array_index(file.archive->members, zip_member, place));
        const bool is_other = !g_strv_contains(datasets, name);
        rest->holds_more |= is_other;
        if (is_other && rest->others)
            g_ptr_array_add(rest->others, g_steal_pointer(&name));
    }
    return true;
}

bool npz_merge(const char *from, int to, const char *const *datasets, GError **error)
{
    g_auto(npz_file) file = {-1};
    G_LOCK(directories);
    bool is_merged = npz_file_open(&file, from, error);
    G_UNLOCK(directories);
    for (; is_merged && *datasets; datasets++) {
        g_autofree char *name = npz_member_name(*datasets);
        const zip_member *member = zip_find(file.archive, name);
        const int64_t source = zip_locate(file.archive, member, error);
        const int64_t start =
            source < 0 ? -1 : list_member(to, *datasets, member->size, member->checksum, error);
        is_merged =
            start >= 0 && copy_bytes(file.descriptor, source, to, start, member->size, error);
    }
    return is_merged;
}
