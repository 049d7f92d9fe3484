/* A snapshot's folder. */
#include "engine/snapshot/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

/* No file with another name is ever changed or removed. */
#define STEM "millrace-snapshot"
#define INDEX STEM ".json"
#define NEXT_INDEX STEM ".next"
#define ARRAY_PATTERN "^" STEM "-[0-9]{1,18}\\.npy\\z"

/* The index's checksum is of its own text, with these digits in the checksum's place. */
#define BLANK_CHECKSUM "00000000"

enum { FORMAT = 1, NPY_PREFIX = 10, NPY_ALIGNMENT = 64 };

struct archive {
    char *folder;
    int descriptor;
    mr_claims *claims;
    GRegex *array_pattern;
    GMutex lock; /* for the rest */
    int64_t next_number;
    GHashTable *settled; /* names of arrays that go once an index does not name them */
    GHashTable *fresh;   /* and of those that wait for their first index */
};

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool is_array_name(const archive *self, const char *name)
{
    return name && g_regex_match(self->array_pattern, name, 0, NULL);
}

static bool claim(const archive *self, const char *name, mr_error **error)
{
    g_autofree char *path = g_build_filename(self->folder, name, NULL);
    return mr_claims_write(self->claims, path, "the snapshot", error);
}

static bool find_arrays(archive *self, mr_error **error)
{
    g_autoptr(GDir) listing = g_dir_open(self->folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!is_array_name(self, name))
            continue;
        if (!claim(self, name, error))
            return false;
        g_hash_table_add(self->settled, g_strdup(name));
        const int64_t number = g_ascii_strtoll(name + strlen(STEM "-"), NULL, 10);
        self->next_number = MAX(self->next_number, number + 1);
    }
    return true;
}

archive *archive_open(const char *folder, mr_claims *claims, mr_error **error)
{
    const bool exists = g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK) == 0;
    const int descriptor = exists ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        error_set(error, MR_INVALID, "%s", g_strerror(errno));
        return NULL;
    }
    /* Some network file systems cannot lock a folder, which is no reason to refuse them. */
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(descriptor);
        error_set(error, MR_INVALID, "another run is using it");
        return NULL;
    }
    archive *self = g_new(archive, 1);
    *self = (archive){g_strdup(folder),
                      descriptor,
                      claims,
                      g_regex_new(ARRAY_PATTERN, G_REGEX_RAW, 0, NULL),
                      .settled = new_names(),
                      .fresh = new_names()};
    g_mutex_init(&self->lock);
    if (claim(self, ".", error) && claim(self, INDEX, error) && claim(self, NEXT_INDEX, error) &&
        find_arrays(self, error))
        return self;
    archive_close(self);
    return NULL;
}

static void remove_arrays(const archive *self, GHashTable *names)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        unlinkat(self->descriptor, name, 0);
    g_hash_table_unref(names);
}

void archive_close(archive *self)
{
    if (!self)
        return;
    remove_arrays(self, self->fresh);
    g_hash_table_unref(self->settled);
    g_regex_unref(self->array_pattern);
    g_mutex_clear(&self->lock);
    close(self->descriptor);
    g_free(self->folder);
    g_free(self);
}

bool archive_has_index(const archive *self)
{
    return faccessat(self->descriptor, INDEX, F_OK, 0) == 0;
}

/* A new file of two parts, which is on the disk when this returns. */
static bool write_file(const archive *self, const char *name, const GString *head,
                       const mr_array *body, mr_error **error)
{
    g_autofree char *path = g_build_filename(self->folder, name, NULL);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return error_set(error, MR_FAILED, "%s: %s", name, g_strerror(errno));
    const size_t bytes = body ? mr_array_bytes(body) : 0;
    const bool written = fwrite(head->str, head->len, 1, file) == 1 &&
                         (!bytes || fwrite(body->data, bytes, 1, file) == 1) && fflush(file) == 0 &&
                         fsync(fileno(file)) == 0;
    const int cause = errno;
    if (fclose(file) == 0 && written)
        return true;
    error_set(error, MR_FAILED, "%s: %s", name, g_strerror(written ? errno : cause));
    unlink(path);
    return false;
}

static GMappedFile *map_file(const archive *self, const char *name, mr_error **error)
{
    const int descriptor = openat(self->descriptor, name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, MR_INVALID, "it is damaged: %s: %s", name, g_strerror(errno));
        return NULL;
    }
    GError *cause = NULL;
    GMappedFile *mapping = g_mapped_file_new_from_fd(descriptor, TRUE, &cause);
    close(descriptor);
    if (!mapping)
        error_from_glib(error, MR_INVALID, cause);
    return mapping;
}

static GString *npy_header(const mr_array *array)
{
    const size_t size = mr_type_size(array->type);
    GString *header = g_string_new_len("\x93NUMPY\1\0\0\0", NPY_PREFIX);
    /* NumPy's letters for the kinds are the first letters of our names. */
    g_string_append_printf(header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                           size == 1 ? '|' : '<', *mr_type_name(array->type), size);
    for (int axis = 0; axis < array->shape.rank; axis++)
        g_string_append_printf(header, "%" PRId64 ",", array->shape.extent[axis]);
    g_string_append(header, ")}");
    g_string_append_printf(header, "%*c", (int)(NPY_ALIGNMENT - header->len % NPY_ALIGNMENT), '\n');
    const uint16_t length = GUINT16_TO_LE(header->len - NPY_PREFIX);
    memcpy(header->str + NPY_PREFIX - sizeof length, &length, sizeof length);
    return header;
}

mr_short_text checksum_text(unsigned long checksum)
{
    mr_short_text digits;
    g_snprintf(digits.text, sizeof digits.text, "%08lx", checksum);
    return digits;
}

static unsigned long checksum_add(unsigned long checksum, const void *bytes, size_t count)
{
    return count ? crc32_z(checksum, bytes, count) : checksum;
}

bool archive_put(archive *self, const mr_array *array, JsonObject *entry, mr_error **error)
{
    g_mutex_lock(&self->lock);
    char *name = g_strdup_printf(STEM "-%" PRId64 ".npy", self->next_number++);
    if (!claim(self, name, error)) {
        g_mutex_unlock(&self->lock);
        g_free(name);
        return false;
    }
    g_hash_table_add(self->fresh, name);
    g_mutex_unlock(&self->lock);

    g_autoptr(GString) header = npy_header(array);
    const unsigned long checksum =
        checksum_add(checksum_add(0, header->str, header->len), array->data, mr_array_bytes(array));
    json_put_text(entry, "array", name);
    json_put_text(entry, "dtype", mr_type_name(array->type));
    json_object_set_member(entry, "shape", json_of_shape(array->shape));
    json_put_text(entry, "crc32", checksum_text(checksum).text);
    return write_file(self, name, header, array, error);
}

GMappedFile *archive_get(const archive *self, JsonObject *entry, mr_array *array, mr_error **error)
{
    const char *name = field_text(entry, "array"), *type = field_text(entry, "dtype");
    if (!is_array_name(self, name) || !type || !mr_type_parse(type, &array->type) ||
        !field_shape(entry, "shape", &array->shape)) {
        error_set(error, MR_INVALID, "it is damaged: " INDEX " lacks an array");
        return NULL;
    }
    g_autoptr(GMappedFile) mapping = map_file(self, name, error);
    if (!mapping)
        return NULL;
    g_autoptr(GString) header = npy_header(array);
    if (g_mapped_file_get_length(mapping) != header->len + mr_array_bytes(array)) {
        error_set(error, MR_INVALID, "it is damaged: %s has the wrong size", name);
        return NULL;
    }
    array->data = g_mapped_file_get_contents(mapping) + header->len;
    return g_steal_pointer(&mapping);
}

static void find_entries(JsonNode *within, GPtrArray *entries)
{
    JsonObject *object = JSON_NODE_HOLDS_OBJECT(within) ? json_node_get_object(within) : NULL;
    if (field_text(object, "array") && field_list(object, "shape")) {
        g_ptr_array_add(entries, object);
        return;
    }
    g_autoptr(GList) parts = object ? json_object_get_values(object)
                             : JSON_NODE_HOLDS_ARRAY(within)
                                 ? json_array_get_elements(json_node_get_array(within))
                                 : NULL;
    for (const GList *part = parts; part; part = part->next)
        find_entries(part->data, entries);
}

static bool check_array(const archive *self, JsonObject *entry, mr_error **error)
{
    mr_array array;
    g_autoptr(GMappedFile) mapping = archive_get(self, entry, &array, error);
    if (!mapping)
        return false;
    const unsigned long checksum =
        checksum_add(0, g_mapped_file_get_contents(mapping), g_mapped_file_get_length(mapping));
    return g_strcmp0(field_text(entry, "crc32"), checksum_text(checksum).text) == 0 ||
           error_set(error, MR_INVALID, "it is damaged: %s does not match its checksum",
                     field_text(entry, "array"));
}

static GString *read_index(const archive *self, mr_error **error)
{
    g_autoptr(GMappedFile) mapping = map_file(self, INDEX, error);
    return mapping ? g_string_new_len(g_mapped_file_get_contents(mapping),
                                      (gssize)g_mapped_file_get_length(mapping))
                   : NULL;
}

static bool check_format(JsonObject *index, mr_error **error)
{
    const int64_t format = field_integer(index, "format");
    return format <= FORMAT ||
           error_set(error, MR_INVALID,
                     "it has format %" PRId64 ", and this version of Millrace reads up to %d",
                     format, FORMAT);
}

bool archive_peek(const archive *self, JsonObject **contents, mr_error **error)
{
    g_autoptr(GString) text = read_index(self, NULL);
    g_autoptr(JsonObject) index = text ? object_parse(text->str, (gssize)text->len, NULL) : NULL;
    JsonObject *found = field_object(index, "contents");
    *contents = found ? json_object_ref(found) : NULL;
    return check_format(index, error);
}

static bool check_index(JsonObject *index, GString *text, mr_error **error)
{
    const char *stated = field_text(index, "crc32");
    return (stated && *stated && g_string_replace(text, stated, BLANK_CHECKSUM, 1) &&
            g_str_equal(stated, checksum_text(checksum_add(0, text->str, text->len)).text) &&
            field_integer(index, "format") == FORMAT && field_object(index, "contents")) ||
           error_set(error, MR_INVALID, "it is damaged: " INDEX " does not match its checksum");
}

JsonObject *archive_read(archive *self, mr_error **error)
{
    g_autoptr(GString) text = read_index(self, error);
    g_autoptr(JsonObject) index = text ? object_parse(text->str, (gssize)text->len, NULL) : NULL;
    if (!text || !check_format(index, error) || !check_index(index, text, error))
        return NULL;
    g_autoptr(JsonNode) root = json_of_object(json_object_ref(index));
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    find_entries(root, entries);
    for (guint place = 0; place < entries->len; place++) {
        if (!check_array(self, entries->pdata[place], error))
            return NULL;
    }
    return json_object_ref(field_object(index, "contents"));
}

/* Gives the names of the arrays that the new index has no use for. */
static GHashTable *settle(archive *self, JsonNode *root)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    find_entries(root, entries);
    g_mutex_lock(&self->lock);
    GHashTable *unused = self->settled;
    self->settled = new_names();
    for (guint place = 0; place < entries->len; place++) {
        const char *name = field_text(entries->pdata[place], "array");
        g_hash_table_add(self->settled, g_strdup(name));
        g_hash_table_remove(self->fresh, name);
        g_hash_table_remove(unused, name);
    }
    g_mutex_unlock(&self->lock);
    return unused;
}

bool archive_commit(archive *self, JsonObject *contents, mr_error **error)
{
    JsonObject *index = json_object_new();
    g_autoptr(JsonNode) root = json_of_object(index);
    json_object_set_int_member(index, "format", FORMAT);
    json_put_text(index, "crc32", BLANK_CHECKSUM);
    json_object_set_object_member(index, "contents", json_object_ref(contents));
    g_autofree char *printed = json_to_string(root, TRUE);
    g_autoptr(GString) text = g_string_append_c(g_string_new(printed), '\n');
    g_string_replace(text, BLANK_CHECKSUM,
                     checksum_text(checksum_add(0, text->str, text->len)).text, 1);

    unlinkat(self->descriptor, NEXT_INDEX, 0);
    if (!write_file(self, NEXT_INDEX, text, NULL, error))
        return false;
    /* Against a power cut: the new names reach the disk before the index, and it before the old
     * files go. Not every file system can sync a folder. */
    fsync(self->descriptor);
    if (renameat(self->descriptor, NEXT_INDEX, self->descriptor, INDEX) != 0) {
        error_set(error, MR_FAILED, INDEX ": %s", g_strerror(errno));
        unlinkat(self->descriptor, NEXT_INDEX, 0);
        return false;
    }
    fsync(self->descriptor);
    remove_arrays(self, settle(self, root));
    return true;
}
