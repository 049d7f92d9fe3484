/* The files of a Zarr array. A shard holds several chunks, and an index of where each lies. */
#include "units/io/zarr/zarr.h"

#include "units/io/flat.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEPT_INDEX_BYTES = 16 << 20 };

/* Both are all ones for a chunk that is not there. */
typedef struct {
    uint64_t offset, size;
} index_entry;

/* Of the file that holds a chunk. `number` gets the chunk's place in it. */
static char *key_of(const zarr_array *self, const int64_t *place, int64_t *number)
{
    GString *key = g_string_new(self->has_prefix ? "c" : self->shard.rank ? "" : "0");
    *number = 0;
    for (int axis = 0; axis < self->shard.rank; axis++) {
        if (key->len)
            g_string_append_c(key, self->separator);
        g_string_append_printf(key, "%" PRId64, place[axis] / self->shard.extent[axis]);
        *number = *number * self->shard.extent[axis] + place[axis] % self->shard.extent[axis];
    }
    return g_string_free(key, FALSE);
}

static char *name_chunk(void *user, const int64_t *place)
{
    const zarr_array *self = user;
    int64_t number;
    g_autofree char *key = key_of(self, place, &number);
    return self->has_shards ? g_strdup_printf("%" PRId64 " of '%s/%s'", number, self->folder, key)
                            : g_strdup_printf("'%s/%s'", self->folder, key);
}

static size_t index_bytes(const zarr_array *self)
{
    return mr_shape_count(self->shard) * sizeof(index_entry);
}

static bool cannot_read(GError **error)
{
    g_prefix_error(error, "cannot be read: ");
    return false;
}

static index_entry *read_index(const zarr_array *self, int descriptor, int64_t size, GError **error)
{
    const size_t bytes = index_bytes(self);
    const int64_t stored = (int64_t)(bytes + (self->index_has_checksum ? sizeof(uint32_t) : 0));
    g_autofree uint8_t *index = size >= stored ? file_allocate(stored, error) : NULL;
    if (!index ||
        !read_bytes(&descriptor, index, stored, self->index_is_first ? 0 : size - stored, error)) {
        file_fail(error, "the shard is truncated");
        return NULL;
    }
    if (!self->index_has_checksum ||
        memcmp(index + bytes, &(uint32_t){checksum_crc32c((byte_span){index, bytes})}, 4) == 0)
        return (index_entry *)g_steal_pointer(&index);
    file_fail(error, "the shard's index is truncated or damaged");
    return NULL;
}

static bool look_up(zarr_array *self, const char *key, int64_t number, int descriptor, int64_t size,
                    index_entry *entry, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    index_entry *index = g_hash_table_lookup(self->indices, key);
    if (!index && (index = read_index(self, descriptor, size, error))) {
        if (g_hash_table_size(self->indices) * (index_bytes(self) + 256) > KEPT_INDEX_BYTES)
            g_hash_table_remove_all(self->indices);
        g_hash_table_insert(self->indices, g_strdup(key), index);
    }
    if (index)
        *entry = index[number];
    return index || cannot_read(error);
}

static bool read_entry(const zarr_array *self, int descriptor, uint64_t size, index_entry entry,
                       stored_chunk *chunk, GError **error)
{
    const size_t plain = mr_array_bytes(&(mr_array){self->chunks.type, self->chunks.chunk});
    if (entry.offset > size || entry.size > size - entry.offset)
        return file_fail(error, "is truncated or damaged: it lies past the end of its shard");
    if (entry.size > 2 * codec_bound(plain))
        return file_fail(error, "is damaged: it is far larger than its elements");
    return (span_reserve(&chunk->memory, chunk->size = entry.size, error) &&
            read_bytes(&descriptor, chunk->memory.data, (int64_t)entry.size, (int64_t)entry.offset,
                       error)) ||
           cannot_read(error);
}

/* A link that leads nowhere stands for data that is lost, or not fetched yet. */
static bool is_absent(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 && errno == ENOENT;
}

static bool fetch(void *user, const int64_t *place, stored_chunk *chunk, GError **error)
{
    zarr_array *self = user;
    int64_t number, size = 0;
    int descriptor;
    g_autofree char *key = key_of(self, place, &number);
    g_autofree char *path = g_build_filename(self->folder, key, NULL);
    g_autoptr(GError) cause = NULL;
    bool is_read = file_open_descriptor(path, &descriptor, &size, &cause);
    index_entry entry = {0, size};
    chunk->is_missing = !is_read && is_absent(path);
    if (!is_read && !chunk->is_missing)
        file_fail(error, "cannot be read: %s", cause->message);
    if (is_read && self->has_shards) {
        is_read = look_up(self, key, number, descriptor, size, &entry, error);
        chunk->is_missing = is_read && (entry.offset & entry.size) == UINT64_MAX;
    }
    is_read =
        is_read && (chunk->is_missing || read_entry(self, descriptor, size, entry, chunk, error));
    if (descriptor >= 0)
        close(descriptor);
    if (chunk->is_missing && !zarr_is_node(self->folder))
        return file_fail(error, "has gone, with the rest of the store");
    return chunk->is_missing ? self->chunks.fill ||
                                   file_fail(error, "is missing, and the store has no fill value; "
                                                    "give `read` one, such as `fill: 0`")
                             : is_read;
}

void zarr_attach(zarr_array *array, const char *folder)
{
    array->folder = folder;
    array->chunks.user = array;
    array->chunks.fetch = fetch;
    array->chunks.name = name_chunk;
    array->indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&array->lock);
}

void zarr_detach(zarr_array *array)
{
    chunked_rest(&array->chunks);
    if (array->indices)
        g_mutex_clear(&array->lock);
    g_clear_pointer(&array->indices, g_hash_table_unref);
}

mr_shape zarr_file_shape(const zarr_array *array)
{
    mr_shape shape = array->chunks.chunk;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] *= array->shard.extent[axis];
    return shape;
}

bool zarr_save(const char *folder, const char *key, const byte_span *parts, size_t count,
               GError **error)
{
    g_autofree char *path = g_build_filename(folder, key, NULL);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == ENOENT) {
        g_autofree char *parent = g_path_get_dirname(path);
        if (g_mkdir_with_parents(parent, 0777) == 0)
            descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    }
    if (descriptor < 0)
        return file_fail_errno(error);
    bool is_written = true;
    int64_t offset = 0;
    for (const byte_span *part = parts; is_written && part < parts + count; offset += part++->size)
        is_written = write_bytes(&descriptor, part->data, (int64_t)part->size, offset, error);
    return (close(descriptor) == 0 || file_fail_errno(error)) && is_written;
}

static bool save_chunk(void *user, G_GNUC_UNUSED int64_t number, const int64_t *place,
                       byte_span bytes, GError **error)
{
    const zarr_array *self = user;
    g_autofree char *key = key_of(self, place, &(int64_t){0});
    return zarr_save(self->folder, key, &bytes, 1, error);
}

/* The encoded chunks of a slab. */
typedef struct {
    const zarr_array *array;
    const GPtrArray *encoded;
    int64_t first[MR_MAX_RANK];
    mr_shape chunks, shards;
} shard_job;

static bool save_shard(int64_t number, G_GNUC_UNUSED int thread, void *data, GError **error)
{
    const shard_job *job = data;
    const zarr_array *self = job->array;
    const int64_t count = mr_shape_count(self->shard);
    g_autofree index_entry *index = g_new(index_entry, count);
    g_autofree byte_span *parts = g_new0(byte_span, count + 2);
    int64_t shard[MR_MAX_RANK] = {0}, corner[MR_MAX_RANK] = {0};
    grid_step(job->shards, number, shard);
    uint64_t offset = 0;
    for (int64_t inner = 0; inner < count; offset += parts[inner++].size) {
        int64_t place[MR_MAX_RANK] = {0}, in_slab = 0;
        bool is_inside = true;
        grid_step(self->shard, inner, place);
        for (int axis = 0; axis < self->shard.rank; axis++) {
            const int64_t start = shard[axis] * self->shard.extent[axis];
            corner[axis] = job->first[axis] + start;
            is_inside &= start + place[axis] < job->chunks.extent[axis];
            in_slab = in_slab * job->chunks.extent[axis] + start + place[axis];
        }
        if (is_inside)
            parts[inner].data =
                (uint8_t *)g_bytes_get_data(job->encoded->pdata[in_slab], &parts[inner].size);
        index[inner] = is_inside ? (index_entry){offset, parts[inner].size}
                                 : (index_entry){UINT64_MAX, UINT64_MAX};
    }
    parts[count] = (byte_span){(uint8_t *)index, index_bytes(self)};
    uint32_t checksum = checksum_crc32c(parts[count]);
    parts[count + 1] = (byte_span){(uint8_t *)&checksum, sizeof checksum};
    g_autofree char *key = key_of(self, corner, &(int64_t){0});
    return zarr_save(self->folder, key, parts, count + 2, error);
}

bool zarr_store(zarr_array *array, const int64_t *origin, const mr_array *slab, GError **error)
{
    if (!array->has_shards)
        return chunked_encode(&array->chunks, origin, slab, save_chunk, array, error);
    g_autoptr(GPtrArray) encoded = chunked_encode_all(&array->chunks, origin, slab, error);
    shard_job job = {array, encoded};
    job.shards = chunk_grid(zarr_file_shape(array), origin, slab->shape, job.first);
    job.chunks = chunk_grid(array->chunks.chunk, origin, slab->shape, job.first);
    return encoded &&
           work_on_items(mr_shape_count(job.shards), mr_core_count(), save_shard, &job, error);
}
