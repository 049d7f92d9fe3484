/* NumPy's .npz format, a ZIP file of .npy files: its table, and reading. */
#include "units/io/inflater.h"
#include "units/io/npy.h"
#include "units/io/npz/npz.h"

#include <zlib.h>

enum { MOST_LISTED = 30 };

typedef struct {
    int descriptor;
    zip_member member; /* its numbers alone */
    int64_t start;
    npy_array array;
    int64_t checked; /* the bytes from its start that `checksum` covers */
    uLong checksum;
    inflater *inflater; /* if it is compressed */
} npz_reader;

/* The checksum is tested if all of a member is read, from front to back. */
static bool check(npz_reader *self, const uint8_t *memory, int64_t bytes, int64_t offset,
                  GError **error)
{
    if (offset <= self->checked && self->checked < offset + bytes) {
        self->checksum = crc32_z(self->checksum, memory + (self->checked - offset),
                                 offset + bytes - self->checked);
        self->checked = offset + bytes;
    }
    return self->checked < self->member.size || self->checksum == self->member.checksum ||
           file_fail(error, "it is damaged: its checksum is wrong");
}

static bool read_member(void *file, void *memory, int64_t bytes, int64_t offset, GError **error)
{
    npz_reader *self = file;
    if (bytes > self->member.size - offset)
        return file_fail(error, "it is truncated");
    if (self->inflater)
        return inflater_read(self->inflater, memory, bytes, offset, error);
    return read_bytes(&self->descriptor, memory, bytes, self->start + offset, error) &&
           check(self, memory, bytes, offset, error);
}

static const zip_member *choose(const zip_archive *archive, const char *dataset, GError **error)
{
    g_autofree char *name = dataset ? npz_member_name(dataset) : NULL;
    const zip_member *all = (const zip_member *)archive->members->data;
    const zip_member *found = name                         ? zip_find(archive, name)
                              : archive->members->len == 1 ? all
                                                           : NULL;
    if (found)
        return found;
    g_autoptr(GString) names = g_string_new(archive->members->len ? "" : " no array");
    for (guint place = 0; place < MIN(archive->members->len, MOST_LISTED); place++) {
        g_autofree char *each = npz_dataset_name(&all[place]);
        g_string_append_printf(names, "%s %s", place ? "," : "", each + 1);
    }
    file_fail(error, "%s%s; it has%s",
              dataset ? "there is no dataset " : "say which dataset to read",
              dataset ? dataset : "", names->str);
    return NULL;
}

static bool open_member(file_reader *reader, zip_archive *archive, const zip_member *member,
                        GError **error)
{
    const bool is_deflated = member->method == ZIP_DEFLATED;
    if (member->is_encrypted || (!is_deflated && member->method != ZIP_STORED))
        return file_fail(error, "it is encrypted, or compressed in another way than NumPy's");
    npz_reader *self = reader->state = g_new0(npz_reader, 1);
    self->descriptor = archive->descriptor;
    self->member = *member;
    self->start = zip_locate(archive, member, error);
    self->array = (npy_array){{read_member, self}};
    if (is_deflated)
        self->inflater = inflater_new(self->descriptor, self->start, member->stored_size,
                                      member->size, member->checksum);
    if (self->start < 0 ||
        !file_check_claim(member->size, member->stored_size, is_deflated ? BEST_DEFLATE_RATIO : 1,
                          error) ||
        !npy_array_open(&self->array, member->size, error))
        return false;
    reader->type = self->array.type;
    reader->shape = self->array.stored.shape;
    reader->offset = self->array.stored.offset;
    reader->size = member->size;
    if (is_deflated) {
        reader->grain = reader->shape;
        reader->grain.extent[self->array.is_fortran ? reader->shape.rank - 1 : 0] = 1;
    }
    return flat_check_end(reader, error);
}

static bool npz_open(file_reader *reader, GError **error)
{
    g_autoptr(zip_archive) archive = zip_open(reader->descriptor, error);
    const zip_member *member = archive ? choose(archive, reader->options.dataset, error) : NULL;
    if (member && open_member(reader, archive, member, error))
        return true;
    if (member)
        g_prefix_error(error, "%s: ", member->name);
    return false;
}

static bool npz_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                     GError **error)
{
    return npy_array_read(&((npz_reader *)reader->state)->array, origin, block, error);
}

static void npz_close(file_reader *reader)
{
    g_autofree npz_reader *self = reader->state;
    if (self)
        g_clear_pointer(&self->inflater, inflater_free);
}

static GPtrArray *npz_list(const char *path, GError **error)
{
    g_auto(npz_file) file = {-1};
    if (!npz_file_open(&file, path, error))
        return NULL;
    GPtrArray *entries = g_ptr_array_new_with_free_func(file_entry_free);
    for (guint place = 0; place < file.archive->members->len; place++) {
        const zip_member *member = &g_array_index(file.archive->members, zip_member, place);
        g_autoptr(GError) cause = NULL;
        file_reader reader = {0};
        file_entry *entry = g_new0(file_entry, 1);
        if (open_member(&reader, file.archive, member, &cause))
            *entry = (file_entry){.is_array = true,
                                  .type = reader.type,
                                  .shape = reader.shape,
                                  .grain = shape_of_ones(reader.shape.rank)};
        npz_close(&reader);
        entry->name = npz_dataset_name(member);
        entry->problem = cause ? g_strdup(cause->message) : NULL;
        g_ptr_array_add(entries, entry);
    }
    return entries;
}

const file_format npz_format = {
    .name = "npz",
    .endings = ".npz",
    .is_aside = true,
    .open = npz_open,
    .read = npz_read,
    .close = npz_close,
    .begin = npz_begin,
    .write = flat_write,
    .end = npz_end,
    .list = npz_list,
    .examine = npz_examine,
    .merge = npz_merge,
};
