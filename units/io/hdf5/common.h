/* What reading, listing and writing HDF5 files share. All of it needs HDF5_LOCKED. */
#pragma once

#include "units/io/chunked.h"

#include <hdf5.h>

/* HDF5 is not thread-safe, and prints its errors unless told not to. HDF5_LOCKED deals with both
 * until the end of the block, so it goes before any handle. A thread may nest it. */
typedef struct {
    H5E_auto2_t report;
    void *report_data;
} hdf5_lock;
hdf5_lock hdf5_acquire(void);
void hdf5_release(hdf5_lock *lock);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hdf5_lock, hdf5_release)
#define HDF5_LOCKED G_GNUC_UNUSED g_auto(hdf5_lock) lock = hdf5_acquire()

/* Any identifier, as in `g_auto(hdf5_handle) space = H5Dget_space(dataset)`. */
typedef hid_t hdf5_handle;
void hdf5_drop(hid_t handle);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(hdf5_handle, hdf5_drop, H5I_INVALID_HID)

/* Fails with the cause of the last call's failure. */
bool hdf5_fail(GError **error);
/* Whether a dataset has just failed to open because its name leads to none. */
bool hdf5_found_nothing(void);

hid_t hdf5_open_file(const char *path, GError **error);
/* How a writer has marked the file, which superblocks of version 3 record. The library calls such a
 * file truncated if the writer is ahead of the disk. */
enum { MARK_WRITING = 1, MARK_SWMR = 4 };
int hdf5_writer_marks(const char *path);
/* The name of the one array in a file, or NULL. */
char *hdf5_only_dataset(hid_t file, GError **error);
/* Opens a file to write, or makes one if it is empty. A failed write sets `error`, which must not
 * be NULL, at any time until the file is closed. The descriptor stays the caller's. */
hid_t hdf5_open_output(int descriptor, GError **error);
bool hdf5_close_output(hid_t file, GError **error);
/* How to link to a dataset, so that the groups that lead to it are made too. */
hid_t hdf5_link_creation(void);
/* A contiguous one has its room set aside. */
hid_t hdf5_create_dataset(hid_t file, const char *name, hid_t type, hid_t space, hid_t creation,
                          GError **error);
/* How h5py stores an element type. */
hid_t hdf5_type(mr_type type);
/* Finds the element type for a stored one, and gives the HDF5 type in which to read it. */
hid_t hdf5_memory_type(hid_t stored, mr_type *type);

/* Fills in all of an entry but its name. Like hdf5_entries(), it does not look for the data, so a
 * virtual dataset has the shape that it was saved with. */
void hdf5_describe(hid_t dataset, hid_t creation, file_entry *entry);
GPtrArray *hdf5_entries(hid_t file, GError **error);
/* The path of the file that an object is in. */
char *hdf5_file_name(hid_t object);
/* The folder for a prefix from the environment, in which ${ORIGIN} is that of the file `owner`. */
char *hdf5_prefix_folder(const char *prefix, const char *owner);

/* NULL if there is none, or it holds neither texts nor real numbers. */
JsonNode *hdf5_attribute(hid_t object, const char *name);
void hdf5_add_attributes(hid_t object, JsonObject *notes);
void hdf5_read_axes(hid_t dataset, int rank, mr_axis *axes);
bool hdf5_write_attributes(hid_t dataset, const file_writer *writer, GError **error);
/* The names of those that the last function set. */
char **hdf5_own_attributes(hid_t object);

/* Whether stored elements need no conversion, other than of their byte order. */
bool hdf5_is_as_in_memory(hid_t in_file, bool *big_endian);

/* A dataset whose filters are run here. Read it without the lock. */
typedef struct {
    chunked_array array;
    hid_t dataset;
    bool has_holes;
    int descriptor;     /* or -1 */
    bool is_plain;      /* it has no filters, and the descriptor */
    int64_t *addresses; /* of each plain chunk, or 0 until it is read */
} hdf5_chunks;

/* False, and no codecs, if the dataset is for the library to read. `self` must not move. */
bool hdf5_chunks_open(hdf5_chunks *self, hid_t dataset, hid_t creation, mr_type type,
                      mr_shape shape);
void hdf5_chunks_close(hdf5_chunks *self);
/* Of a plain one that has no holes. */
bool plain_chunks_read(hdf5_chunks *self, const int64_t *origin, const mr_array *block,
                       GError **error);
/* The chunks and codecs that a writer asks for, and the same as properties of a new dataset. */
bool hdf5_choose_chunks(const file_writer *writer, chunked_array *array, GError **error);
void hdf5_set_chunks(hid_t creation, const chunked_array *array);

extern const file_format hdf5_growing_format;

/* These are parts of the format's table, and take the lock themselves. */
bool hdf5_open(file_reader *reader, GError **error);
bool hdf5_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
void hdf5_close(file_reader *reader);
GPtrArray *hdf5_list(const char *path, GError **error);
bool hdf5_attributes(const char *path, const char *dataset, JsonObject *notes, GError **error);
GPtrArray *hdf5_members(const char *path, const char *group, GError **error);
char *hdf5_label(const char *path, const char *member, const char *attribute);
bool hdf5_accept(const file_writer *writer, mr_shape *grain, char **warning, GError **error);
bool hdf5_reopen(file_writer *writer, GError **error);
bool hdf5_can_share(const file_writer *writer);
bool hdf5_begin(file_writer *writer, GError **error);
bool hdf5_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
bool hdf5_end(file_writer *writer, GError **error);
bool hdf5_examine(const char *path, const char *const *datasets, file_remainder *rest,
                  GError **error);
bool hdf5_merge(const char *from, int to, const char *const *datasets, GError **error);
