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

char *hdf5_label(const char *path, const char *member, const char *attribute)
{
    HDF5_LOCKED;
    g_auto(hdf5_handle) file = hdf5_open_file(path, NULL);
    g_auto(hdf5_handle) object = H5Oopen(file, member, H5P_DEFAULT);
    g_autoptr(JsonNode) value = object < 0 ? NULL : hdf5_attribute(object, attribute);
    const char *text = note_text(note_count(value) == 1 ? note_item(value, 0) : value);
    return text ? g_strstrip(g_strdup(text)) : NULL;
}
