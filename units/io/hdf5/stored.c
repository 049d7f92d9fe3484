/* Datasets that store their own elements. Contiguous ones are only located through the library,
 * and then read without it and its lock. Only a few of a tree's are open at a time. */
#include "units/io/flat.h"
#include "units/io/hdf5/array.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_AWAKE = 16, SMALLEST_CACHE = 8 << 20, CACHE_SLOTS = 10007 };

/* Tells whether a file is still as it was. */
typedef struct {
    int64_t inode, size, seconds, nanoseconds;
} file_stamp;

struct stored_data {
    file_stamp stamp;
    mr_shape chunk;   /* of rank 0 if there are none */
    int64_t written;  /* chunks, or 1 for the whole of another layout */
    GArray *external; /* or NULL */
    bool is_flat;     /* the elements lie in a file as they will in memory, but for `big_endian` */
    bool big_endian;
    int64_t offset;

    int descriptor; /* the rest is set while it is awake */
    hid_t dataset, memory_type;
    hdf5_chunks chunks;
};

static file_stamp stamp_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return (file_stamp){(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec};
}

static void rest(stored_data *stored)
{
    HDF5_LOCKED;
    if (stored->descriptor >= 0)
        close(stored->descriptor);
    hdf5_chunks_close(&stored->chunks);
    hdf5_drop(stored->dataset);
    hdf5_drop(stored->memory_type);
    stored->descriptor = -1;
    stored->dataset = stored->memory_type = H5I_INVALID_HID;
}

void stored_free(stored_data *stored)
{
    rest(stored);
    g_clear_pointer(&stored->external, g_array_unref);
    g_free(stored);
}

static mr_shape grid_of(const hdf5_array *self)
{
    mr_shape grid = self->stored->chunk;
    for (int axis = 0; axis < grid.rank; axis++)
        grid.extent[axis] = (self->shape.extent[axis] + grid.extent[axis] - 1) / grid.extent[axis];
    return grid;
}

static bool count_chunks(hdf5_array *self, hid_t dataset, hid_t creation, GError **error)
{
    stored_data *stored = self->stored;
    hsize_t extents[MR_MAX_RANK], count = 0;
    g_auto(hdf5_handle) space = H5Dget_space(dataset);
    if (H5Pget_chunk(creation, MR_MAX_RANK, extents) != self->shape.rank ||
        H5Dget_num_chunks(dataset, space, &count) < 0) {
        hdf5_fail(error);
        g_prefix_error(error, "cannot be opened: ");
        return false;
    }
    stored->chunk.rank = self->shape.rank;
    for (int axis = 0; axis < self->shape.rank; axis++)
        stored->chunk.extent[axis] = (int64_t)CLAMP(extents[axis], 1, (hsize_t)MR_MAX_ELEMENTS);
    stored->written = (int64_t)count;
    self->has_holes = stored->written != mr_shape_count(grid_of(self));
    return true;
}

/* Finds out where the elements are, and whether all of them are there. */
static bool locate(hdf5_array *self, hid_t dataset, hid_t creation, GError **error)
{
    stored_data *stored = self->stored;
    stored->stamp = stamp_of(self->holder);
    stored->is_flat = false;
    stored->chunk.rank = 0;
    g_clear_pointer(&stored->external, g_array_unref);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        return count_chunks(self, dataset, creation, error);
    g_auto(hdf5_handle) type = H5Dget_type(dataset);
    const bool is_plain = hdf5_is_as_in_memory(type, &stored->big_endian);
    if (H5Pget_external_count(creation) > 0) {
        stored->is_flat = is_plain;
        stored->offset = 0;
        stored->external = external_open(self, creation, (int64_t)H5Tget_size(type), error);
        return stored->external != NULL;
    }
    stored->written = H5Dget_storage_size(dataset) > 0;
    self->has_holes = !stored->written;
    const haddr_t offset = H5Dget_offset(dataset);
    stored->is_flat = is_plain && stored->written && offset <= INT64_MAX;
    stored->offset = (int64_t)offset;
    return !stored->is_flat ||
           stored->stamp.size - stored->offset >=
               (int64_t)mr_array_bytes(&(mr_array){self->type, self->shape}) ||
           file_fail(error, "is truncated: the file ends before it does");
}

static void keep_awake(hdf5_array *self)
{
    GQueue *awake = &self->tree->awake;
    g_queue_remove(awake, self);
    g_queue_push_head(awake, self);
    if (awake->length > MOST_AWAKE)
        rest(((hdf5_array *)g_queue_pop_tail(awake))->stored);
}

/* A cache keeps the chunks that one block shares with the next. Where a part of a chunk is cheap,
 * though, it would only make the library read all of it. */
static bool attach(hdf5_array *self, hid_t file, GError **error)
{
    stored_data *stored = self->stored;
    const int64_t grain = mr_shape_count(self->grain);
    const size_t bytes = grain > 1 ? MAX(SMALLEST_CACHE, grain * mr_type_size(self->type)) : 0;
    g_auto(hdf5_handle) access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, bytes, 1);
    stored->dataset = H5Dopen2(file, self->name, access);
    if (stored->dataset < 0)
        return hdf5_fail(error);
    g_auto(hdf5_handle) type = H5Dget_type(stored->dataset);
    stored->memory_type = hdf5_memory_type(type, &self->type);
    g_auto(hdf5_handle) creation = H5Dget_create_plist(stored->dataset);
    hdf5_chunks_open(&stored->chunks, stored->dataset, creation, self->type, self->shape);
    return true;
}

static bool attach_flat(hdf5_array *self, GError **error)
{
    self->stored->descriptor = open(self->holder, O_RDONLY | O_CLOEXEC);
    return self->stored->descriptor >= 0 || file_fail_errno(error);
}

bool stored_open(hdf5_array *self, hid_t file, hid_t dataset, hid_t creation, GError **error)
{
    self->stored = g_new(stored_data, 1);
    *self->stored =
        (stored_data){.descriptor = -1, .dataset = H5I_INVALID_HID, .memory_type = H5I_INVALID_HID};
    const bool located = locate(self, dataset, creation, error);
    hdf5_drop(dataset); /* its cache is set only when it is first opened */
    if (!located || self != self->tree->top)
        return located;
    if (self->stored->is_flat ? attach_flat(self, error) : attach(self, file, error))
        return true;
    g_prefix_error(error, "cannot be opened: ");
    return false;
}

/* The file has been written to since it was checked, perhaps only elsewhere. */
static bool locate_again(hdf5_array *self, hid_t file, GError **error)
{
    g_auto(hdf5_handle) dataset = H5Dopen2(file, self->name, H5P_DEFAULT);
    g_auto(hdf5_handle) creation = H5Dget_create_plist(dataset);
    file_entry entry = {0};
    hdf5_describe(dataset, creation, &entry);
    g_autofree char *problem = entry.problem;
    const bool had_holes = self->has_holes;
    if (!problem && entry.type == self->type && mr_shape_equal(entry.shape, self->shape) &&
        H5Pget_layout(creation) != H5D_VIRTUAL && locate(self, dataset, creation, NULL) &&
        (!self->has_holes || self->tree->has_fill))
        return true;
    self->has_holes = had_holes;
    self->stored->stamp = (file_stamp){.size = -1};
    return file_fail(error, "it has changed since the workflow was loaded");
}

static bool reopen(hdf5_array *self, GError **error)
{
    const file_stamp now = stamp_of(self->holder);
    const bool is_same = memcmp(&now, &self->stored->stamp, sizeof now) == 0;
    if (is_same && self->stored->is_flat)
        return attach_flat(self, error);
    HDF5_LOCKED;
    g_auto(hdf5_handle) file = hdf5_open_file(self->path, error);
    return file >= 0 && (is_same || locate_again(self, file, error)) &&
           (self->stored->is_flat ? attach_flat(self, error) : attach(self, file, error));
}

static bool wake(hdf5_array *self, GError **error)
{
    if (self->stored->descriptor < 0 && self->stored->dataset < 0 && !reopen(self, error))
        return false;
    keep_awake(self);
    return true;
}

typedef struct {
    const stored_data *stored;
    const int64_t *origin;
    const mr_array *block;
    GError **error;
} library_read;

/* Reads a region into its place in the block. */
static bool read_with_library(const box *region, void *data)
{
    const library_read *work = data;
    const int rank = region->shape.rank;
    hsize_t start[MR_MAX_RANK], place[MR_MAX_RANK], count[MR_MAX_RANK], room[MR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        start[axis] = region->origin[axis];
        place[axis] = region->origin[axis] - work->origin[axis];
        count[axis] = region->shape.extent[axis];
        room[axis] = work->block->shape.extent[axis];
    }
    HDF5_LOCKED;
    g_auto(hdf5_handle) in_memory = H5Screate_simple(rank, room, NULL);
    g_auto(hdf5_handle) in_file = H5Dget_space(work->stored->dataset);
    if (rank > 0)
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL);
    if (!mr_shape_equal(region->shape, work->block->shape))
        H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, place, NULL, count, NULL);
    return H5Dread(work->stored->dataset, work->stored->memory_type, in_memory, in_file,
                   H5P_DEFAULT, work->block->data) >= 0 ||
           hdf5_fail(work->error);
}

/* For each chunk that one call touches, the library takes several kilobytes. */
static bool read_in_batches(const box *region, void *data)
{
    enum { MOST_CHUNKS = 1024 };
    const mr_shape chunk = ((const library_read *)data)->stored->chunk;
    const box touched = chunks_touched(chunk, region);
    if (mr_shape_count(touched.shape) <= MOST_CHUNKS)
        return read_with_library(region, data);
    int axis = 0;
    while (touched.shape.extent[axis] == 1)
        axis++;
    box first = *region, second = *region;
    second.origin[axis] =
        (touched.origin[axis] + touched.shape.extent[axis] / 2) * chunk.extent[axis];
    first.shape.extent[axis] = second.origin[axis] - first.origin[axis];
    second.shape.extent[axis] -= first.shape.extent[axis];
    return read_in_batches(&first, data) && read_in_batches(&second, data);
}

static chunk_index index_of(const stored_data *stored)
{
    return (chunk_index){stored->dataset, stored->chunk, stored->written};
}

bool stored_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error)
{
    stored_data *stored = self->stored;
    if (!wake(self, error))
        return false;
    if (!stored->external && stored->written == 0)
        return true;
    if (stored->is_flat) {
        const flat_array array = {stored->external ? external_read : read_bytes,
                                  stored->external ? (void *)stored->external : &stored->descriptor,
                                  stored->offset, self->shape, stored->big_endian};
        return flat_read_region(&array, origin, block, error);
    }
    stored->chunks.has_holes = self->has_holes;
    if (stored->chunks.array.codecs.count > 0)
        return chunked_read(&stored->chunks.array, origin, block, error);
    if (stored->chunks.is_plain && !self->has_holes)
        return plain_chunks_read(&stored->chunks, origin, block, error);
    const box region = box_at(origin, block->shape);
    library_read work = {stored, origin, block, error};
    if (self->has_holes && stored->chunk.rank > 0)
        return visit_written_chunks(index_of(stored), &region, read_in_batches, &work);
    return read_in_batches(&region, &work);
}

typedef struct {
    const char *cause;
    const gap_search *search;
} hole_search;

static bool report(const box *hole, void *data)
{
    const hole_search *work = data;
    return work->search->found(hole, work->cause, work->search->data);
}

bool stored_find_holes(hdf5_array *self, const box *region, const gap_search *search)
{
    if (self->stored->external)
        return external_find_holes(self->stored->external, self->shape, region, search);
    g_autofree char *cause =
        self == self->tree->top
            ? g_strdup("it was never written")
            : g_strdup_printf("it was never written to %s in '%s'", self->name, self->path);
    g_autoptr(GError) error = NULL;
    if (self->stored->written == 0 || !wake(self, &error))
        return search->found(region, error ? error->message : cause, search->data);
    return !self->has_holes || visit_missing_chunks(index_of(self->stored), region, report,
                                                    &(hole_search){cause, search});
}
