/* Finding one's way in an HDF5 file: what a group holds, and the text of attributes. */
#include "units/io/hdf5/common.h"

typedef struct {
    const char *group;
    GPtrArray *names;
} gathering;

static herr_t add_member(G_GNUC_UNUSED hid_t group, const char *name,
                         G_GNUC_UNUSED const H5L_info_t *link, void *data)
{
    const gathering *found = data;
    g_ptr_array_add(found->names, g_build_path("/", "/", found->group, name, NULL));
    return 0;
}

GPtrArray *hdf5_members(const char *path, const char *group, GError **error)
{
    HDF5_LOCKED;
    g_auto(hdf5_handle) file = hdf5_open_file(path, error);
    if (file < 0)
        return NULL;
    gathering found = {group, g_ptr_array_new_with_free_func(g_free)};
    g_auto(hdf5_handle) opened = H5Gopen2(file, group, H5P_DEFAULT);
    if (opened >= 0 &&
        H5Literate(opened, H5_INDEX_NAME, H5_ITER_INC, NULL, add_member, &found) < 0) {
        hdf5_fail(error);
        g_clear_pointer(&found.names, g_ptr_array_unref);
    }
    return found.names;
}

static char *read_text(hid_t attribute, hid_t type)
{
    if (H5Tis_variable_str(type) > 0) {
        char *stored = NULL;
        char *text = H5Aread(attribute, type, (void *)&stored) >= 0 ? g_strdup(stored) : NULL;
        H5free_memory(stored);
        return text;
    }
    g_autofree char *text = g_try_malloc0(H5Tget_size(type) + 1);
    return text && H5Aread(attribute, type, text) >= 0 ? g_steal_pointer(&text) : NULL;
}

char *hdf5_label(const char *path, const char *member, const char *attribute)
{
    HDF5_LOCKED;
    g_auto(hdf5_handle) file = hdf5_open_file(path, NULL);
    g_auto(hdf5_handle) opened = H5Aopen_by_name(file, member, attribute, H5P_DEFAULT, H5P_DEFAULT);
    if (opened < 0)
        return NULL;
    g_auto(hdf5_handle) type = H5Aget_type(opened);
    g_auto(hdf5_handle) space = H5Aget_space(opened);
    const bool is_text =
        H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *text = is_text ? read_text(opened, type) : NULL;
    return text ? g_strstrip(text) : NULL;
}
