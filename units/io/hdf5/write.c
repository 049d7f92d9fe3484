/* Writing HDF5 datasets. The library only sets aside room for a contiguous dataset, which is then
 * filled without it and its lock. */
#include "units/io/hdf5/common.h"

hid_t hdf5_create_dataset(hid_t file, const char *name, hid_t type, hid_t space, hid_t creation,
                          GError **error)
{
    g_auto(hdf5_handle) links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false);
    const hid_t dataset = H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT);
    if (dataset < 0)
        hdf5_fail(error);
    return dataset;
}

static bool add_dataset(hid_t file, file_writer *writer, GError **error)
{
    hsize_t extents[MR_MAX_RANK];
    for (int axis = 0; axis < writer->shape.rank; axis++)
        extents[axis] = writer->shape.extent[axis];
    g_auto(hdf5_handle) space = H5Screate_simple(writer->shape.rank, extents, NULL);
    g_auto(hdf5_handle) type = hdf5_type(writer->type);
    g_auto(hdf5_handle) creation = H5Pcreate(H5P_DATASET_CREATE);
    /* An earlier pass of a loop wrote it, while another unit held the file back. */
    if (H5Lexists(file, writer->dataset, H5P_DEFAULT) > 0)
        H5Ldelete(file, writer->dataset, H5P_DEFAULT);
    g_auto(hdf5_handle) dataset =
        hdf5_create_dataset(file, writer->dataset, type, space, creation, error);
    if (dataset < 0 || !hdf5_write_attributes(dataset, writer, error))
        return false;
    if (mr_shape_count(writer->shape) == 0)
        return true;
    writer->offset = (int64_t)H5Dget_offset(dataset);
    return writer->offset > 0 || hdf5_fail(error);
}

bool hdf5_begin(file_writer *writer, GError **error)
{
    HDF5_LOCKED;
    const hid_t file = hdf5_open_output(writer->descriptor, error);
    if (file < 0)
        return false;
    const bool added = add_dataset(file, writer, error);
    return hdf5_close_output(file, error) && added;
}
