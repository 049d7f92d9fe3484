/* Writing HDF5 datasets. The library only sets aside room for a contiguous dataset, which is then
 * filled without it and its lock. */
#include "units/io/hdf5_common.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The library cannot recover from a failed write: it keeps a dead file, and crashes on that when
 * the program ends. So see first that the file can grow by `bytes` and the library's records. Gives
 * the present size, or -1. */
static int64_t try_growing(const char *path, int64_t bytes, bool library_fills, GError **error)
{
    enum { RECORD_BYTES = 1 << 16 };
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) {
        file_fail_errno(error);
        return -1;
    }
    const int64_t size = lseek(descriptor, 0, SEEK_END);
    const int64_t written = RECORD_BYTES + (library_fills ? bytes : 0);
    const bool has_room =
        fallocate(descriptor, 0, size, written) == 0 || (errno != ENOSPC && errno != EDQUOT);
    const bool grew = (has_room && ftruncate(descriptor, size + bytes + RECORD_BYTES) == 0) ||
                      file_fail_errno(error);
    const bool shrank = ftruncate(descriptor, size) == 0 || file_fail_errno(error);
    close(descriptor);
    return grew && shrank ? size : -1;
}

static hid_t open_for_writing(const char *path, int64_t bytes, bool library_fills, GError **error)
{
    enum { PAGE = 4096, ALIGNED_FROM = 1 << 16 };
    const int64_t size = try_growing(path, bytes, library_fills, error);
    if (size < 0)
        return H5I_INVALID_HID;
    g_auto(hdf5_handle) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    H5Pset_alignment(access, ALIGNED_FROM, PAGE);
    const hid_t file = size > 0 ? H5Fopen(path, H5F_ACC_RDWR, access)
                                : H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        hdf5_fail(error);
    return file;
}

static hid_t link_properties(void)
{
    const hid_t properties = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(properties, true);
    H5Pset_char_encoding(properties, H5T_CSET_UTF8);
    return properties;
}

static bool add_dataset(hid_t file, file_writer *writer, GError **error)
{
    hsize_t extents[MR_MAX_RANK];
    for (int axis = 0; axis < writer->shape.rank; axis++)
        extents[axis] = writer->shape.extent[axis];
    g_auto(hdf5_handle) space = H5Screate_simple(writer->shape.rank, extents, NULL);
    g_auto(hdf5_handle) type = hdf5_type(writer->type);
    g_auto(hdf5_handle) links = link_properties();
    g_auto(hdf5_handle) creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false);
    /* An earlier pass of a loop wrote it, while another unit held the file back. */
    if (H5Lexists(file, writer->dataset, H5P_DEFAULT) > 0)
        H5Ldelete(file, writer->dataset, H5P_DEFAULT);
    g_auto(hdf5_handle) dataset =
        H5Dcreate2(file, writer->dataset, type, space, links, creation, H5P_DEFAULT);
    if (dataset < 0)
        return hdf5_fail(error);
    if (mr_shape_count(writer->shape) == 0)
        return true;
    writer->offset = (int64_t)H5Dget_offset(dataset);
    return writer->offset > 0 || hdf5_fail(error);
}

bool hdf5_begin(file_writer *writer, GError **error)
{
    HDF5_LOCKED;
    const size_t bytes = mr_array_bytes(&(mr_array){writer->type, writer->shape});
    const hid_t file = open_for_writing(writer->path, (int64_t)bytes, false, error);
    if (file < 0)
        return false;
    const bool added = add_dataset(file, writer, error);
    return (H5Fclose(file) >= 0 || hdf5_fail(error)) && added;
}

static bool has_dataset(const char *path, const char *dataset)
{
    g_auto(hdf5_handle) file = hdf5_open_file(path, NULL);
    return file >= 0 && H5Lexists(file, dataset, H5P_DEFAULT) > 0;
}

bool hdf5_carry_over(const char *from, const char *to, const char *dataset, GError **error)
{
    HDF5_LOCKED;
    if (has_dataset(to, dataset) || !has_dataset(from, dataset))
        return true;
    g_auto(hdf5_handle) source = hdf5_open_file(from, error);
    g_auto(hdf5_handle) earlier = H5Dopen2(source, dataset, H5P_DEFAULT);
    g_auto(hdf5_handle) links = link_properties();
    const hid_t file = open_for_writing(to, (int64_t)H5Dget_storage_size(earlier), true, error);
    if (file < 0)
        return false;
    const bool copied =
        H5Ocopy(source, dataset, file, dataset, H5P_DEFAULT, links) >= 0 || hdf5_fail(error);
    return (H5Fclose(file) >= 0 || hdf5_fail(error)) && copied;
}
