/* Reading and extending the directory of a ZIP file. Numbers of all ones stand for those of ZIP64.
 */
#include "units/io/npz/zip.h"

#include <unistd.h>

#define LOCAL "PK\3\4"
#define CENTRAL "PK\1\2"
#define END "PK\5\6"
#define END_64 "PK\6\6"
#define LOCATOR "PK\6\7"
enum {
    LOCAL_BYTES = 30,
    CENTRAL_BYTES = 46,
    END_BYTES = 22,
    END_64_BYTES = 56,
    LOCATOR_BYTES = 20,
    LOCAL_EXTRA_BYTES = 20,
    MOST_DIRECTORY_BYTES = 256 << 20,
    ZIP64_TAG = 1,
    ZIP64_VERSION = 45,
    UTF8_NAME = 1 << 11,
    EARLIEST_DATE = 1 << 5 | 1,
};

static uint64_t get(const uint8_t *at, size_t bytes)
{
    uint64_t number = 0;
    memcpy(&number, at, bytes);
    return number;
}

static void put(GByteArray *out, uint64_t number, guint bytes)
{
    g_byte_array_append(out, (const guint8 *)&number, bytes);
}

static void put_text(GByteArray *out, const char *text)
{
    g_byte_array_append(out, (const guint8 *)text, strlen(text));
}

static bool damaged(GError **error)
{
    return file_fail(error, "it is truncated or damaged, or no .npz file");
}

static bool find_directory(zip_archive *self, int64_t size, uint64_t *bytes, GError **error)
{
    const int64_t length = MIN(size, LOCATOR_BYTES + END_BYTES + UINT16_MAX);
    g_autofree uint8_t *tail = g_malloc(length);
    if (!read_bytes(&self->descriptor, tail, length, size - length, error))
        return false;
    int64_t at = length - END_BYTES;
    while (at >= 0 && memcmp(tail + at, END, 4) != 0)
        at--;
    if (at < 0)
        return damaged(error);
    *bytes = get(tail + at + 12, 4);
    uint64_t start = get(tail + at + 16, 4);
    if (at >= LOCATOR_BYTES && memcmp(tail + at - LOCATOR_BYTES, LOCATOR, 4) == 0) {
        uint8_t wide[END_64_BYTES];
        const uint64_t place = get(tail + at - LOCATOR_BYTES + 8, 8);
        if (place > (uint64_t)size ||
            !read_bytes(&self->descriptor, wide, sizeof wide, (int64_t)place, NULL) ||
            memcmp(wide, END_64, 4) != 0)
            return damaged(error);
        *bytes = get(wide + 40, 8);
        start = get(wide + 48, 8);
    }
    self->end = (int64_t)start;
    return (start <= (uint64_t)size && *bytes <= MIN(size - start, MOST_DIRECTORY_BYTES)) ||
           damaged(error);
}

static void widen(zip_member *member, const uint8_t *extra, size_t size)
{
    for (size_t length; size >= 4 && (length = 4 + get(extra + 2, 2)) <= size;
         extra += length, size -= length) {
        int64_t *const numbers[] = {&member->size, &member->stored_size, &member->header};
        for (size_t place = 0, at = 4; get(extra, 2) == ZIP64_TAG && place < 3; place++) {
            if (*numbers[place] == UINT32_MAX && at + 8 <= length) {
                *numbers[place] = (int64_t)MIN(get(extra + at, 8), INT64_MAX / 4);
                at += 8;
            }
        }
    }
}

/* Gives the length of its record, or 0. */
static size_t add_member(zip_archive *self, const uint8_t *at, size_t room)
{
    if (room < CENTRAL_BYTES || memcmp(at, CENTRAL, 4) != 0)
        return 0;
    const size_t name = get(at + 28, 2), extra = get(at + 30, 2);
    const size_t length = CENTRAL_BYTES + name + extra + get(at + 32, 2);
    if (length > room)
        return 0;
    zip_member member = {g_strndup((const char *)at + CENTRAL_BYTES, name),
                         (int)get(at + 10, 2),
                         at[8] & 1,
                         (uint32_t)get(at + 16, 4),
                         (int64_t)get(at + 42, 4),
                         (int64_t)get(at + 20, 4),
                         (int64_t)get(at + 24, 4),
                         g_bytes_new(at, length)};
    widen(&member, at + CENTRAL_BYTES + name, extra);
    g_array_append_val(self->members, member);
    return length;
}

static void clear_member(void *member)
{
    g_free(((zip_member *)member)->name);
    g_bytes_unref(((zip_member *)member)->record);
}

zip_archive *zip_open(int descriptor, GError **error)
{
    g_autoptr(zip_archive) self = g_new(zip_archive, 1);
    *self = (zip_archive){descriptor, 0, g_array_new(FALSE, FALSE, sizeof(zip_member))};
    g_array_set_clear_func(self->members, clear_member);
    const int64_t size = lseek(descriptor, 0, SEEK_END);
    uint64_t bytes = 0;
    if (size > 0 && !find_directory(self, size, &bytes, error))
        return NULL;
    g_autofree uint8_t *directory = g_malloc(bytes + 1);
    if (!read_bytes(&descriptor, directory, (int64_t)bytes, self->end, error))
        return NULL;
    for (size_t at = 0, length; at < bytes; at += length) {
        if (!(length = add_member(self, directory + at, bytes - at))) {
            damaged(error);
            return NULL;
        }
    }
    return g_steal_pointer(&self);
}

void zip_free(zip_archive *self)
{
    g_array_unref(self->members);
    g_free(self);
}

zip_member *zip_find(const zip_archive *self, const char *name)
{
    for (guint place = self->members->len; place-- > 0;)
        if (g_str_equal(g_array_index(self->members, zip_member, place).name, name))
            return &g_array_index(self->members, zip_member, place);
    return NULL;
}

int64_t zip_locate(zip_archive *self, const zip_member *member, GError **error)
{
    uint8_t local[LOCAL_BYTES] = {0};
    read_bytes(&self->descriptor, local, sizeof local, member->header, NULL);
    const int64_t start =
        member->header + LOCAL_BYTES + (int64_t)(get(local + 26, 2) + get(local + 28, 2));
    if (memcmp(local, LOCAL, 4) == 0 && member->stored_size <= self->end - start)
        return start;
    damaged(error);
    return -1;
}

/* A local header, or with a `header` of 0 or more the directory's record for the one there. */
static GByteArray *header_of(const char *name, int64_t size, uint32_t checksum, int64_t header)
{
    const bool is_central = header >= 0;
    GByteArray *out = g_byte_array_new();
    put_text(out, is_central ? CENTRAL : LOCAL);
    put(out, ZIP64_VERSION, is_central ? 2 : 0);
    put(out, ZIP64_VERSION, 2);
    put(out, UTF8_NAME, 2);
    put(out, ZIP_STORED, 4); /* and midnight */
    put(out, EARLIEST_DATE, 2);
    put(out, checksum, 4);
    put(out, UINT64_MAX, 8); /* both sizes */
    put(out, strlen(name), 2);
    put(out, LOCAL_EXTRA_BYTES + 8 * is_central, 2);
    if (is_central) {
        put(out, 0, 6); /* no comment, disk or inner attributes */
        put(out, 0, 4);
        put(out, UINT32_MAX, 4);
    }
    put_text(out, name);
    put(out, ZIP64_TAG, 2);
    put(out, 16 + 8 * is_central, 2);
    put(out, size, 8);
    put(out, size, 8);
    put(out, header, 8 * is_central);
    return out;
}

static bool write_directory(zip_archive *self, GError **error)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (guint place = 0; place < self->members->len; place++) {
        GBytes *record = g_array_index(self->members, zip_member, place).record;
        g_byte_array_append(out, g_bytes_get_data(record, NULL), g_bytes_get_size(record));
    }
    const uint64_t bytes = out->len;
    put_text(out, END_64);
    put(out, END_64_BYTES - 12, 8);
    put(out, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
    put(out, 0, 8); /* the first disk, twice */
    put(out, self->members->len, 8);
    put(out, self->members->len, 8);
    put(out, bytes, 8);
    put(out, self->end, 8);
    put_text(out, LOCATOR);
    put(out, 0, 4);
    put(out, self->end + bytes, 8);
    put(out, 1, 4); /* disks */
    put_text(out, END);
    put(out, 0, 4);
    put(out, UINT32_MAX, 4); /* both counts */
    put(out, UINT64_MAX, 8); /* the directory's size and place */
    put(out, 0, 2);
    return write_bytes(&self->descriptor, out->data, out->len, self->end, error) &&
           (ftruncate(self->descriptor, self->end + out->len) == 0 || file_fail_errno(error));
}

int64_t zip_put(zip_archive *self, const char *name, int64_t size, uint32_t checksum,
                GError **error)
{
    g_autoptr(GByteArray) local = header_of(name, size, checksum, -1);
    const zip_member *earlier = zip_find(self, name);
    const bool fits = earlier && earlier->stored_size == size &&
                      zip_locate(self, earlier, NULL) == earlier->header + local->len;
    const int64_t header = fits ? earlier->header : self->end;
    if (earlier)
        g_array_remove_index(self->members, earlier - (zip_member *)self->members->data);
    g_autoptr(GByteArray) record = header_of(name, size, checksum, header);
    add_member(self, record->data, record->len);
    self->end += fits ? 0 : local->len + size;
    return write_bytes(&self->descriptor, local->data, local->len, header, error) &&
                   write_directory(self, error)
               ? header + local->len
               : -1;
}
