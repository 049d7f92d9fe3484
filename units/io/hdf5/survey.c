/* Finding out what an HDF5 file holds. */
#include "units/io/hdf5/common.h"

/* How deep to follow links into other files, which may well lead in a circle. */
enum { MOST_LINK_DEPTH = 2 };

static const struct {
    H5Z_filter_t number;
    const char *name, *package;
} known_filters[] = {
    {307, "bzip2", "hdf5-filter-plugin"},
    {32000, "LZF", "hdf5-plugin-lzf"},
    {32001, "Blosc", "hdf5-filter-plugin-blosc-serial"},
    {32004, "LZ4", "hdf5-filter-plugin"},
    {32008, "bitshuffle", "bitshuffle"},
    {32013, "ZFP", "hdf5-filter-plugin-zfp-serial"},
    {32015, "Zstandard", NULL},
    {32026, "Blosc2", NULL},
};

static char *missing_filter(H5Z_filter_t number, const char *name)
{
    const char *package = NULL;
    for (size_t place = 0; place < G_N_ELEMENTS(known_filters); place++) {
        if (known_filters[place].number == number) {
            name = known_filters[place].name;
            package = known_filters[place].package;
        }
    }
    return g_strdup_printf("needs the HDF5 filter %s (%d), which is not installed: install %s%s",
                           *name ? name : "without a name", number,
                           package ? "the Debian or Ubuntu package " : "",
                           package ? package
                                   : "a plugin for it, such as those of Python's hdf5plugin, and "
                                     "set HDF5_PLUGIN_PATH to its folder");
}

static void describe_chunks(hid_t dataset, hid_t creation, file_entry *entry)
{
    const int rank = entry->shape.rank, filters = H5Pget_nfilters(creation);
    const bool is_own =
        hdf5_chunks_open(&(hdf5_chunks){0}, dataset, creation, entry->type, entry->shape);
    for (int place = 0; place < filters && !is_own && !entry->problem; place++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, place, NULL, NULL, NULL, sizeof name - 1, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            entry->problem = missing_filter(filter, name);
    }
    hsize_t chunk[MR_MAX_RANK];
    if (rank == 0 || H5Pget_chunk(creation, MR_MAX_RANK, chunk) != rank)
        return;
    /* Plain chunks of whole rows can be read in part as cheaply as a contiguous dataset. */
    if (filters == 0 && (int64_t)chunk[rank - 1] >= entry->shape.extent[rank - 1])
        return;
    for (int axis = 0; axis < rank; axis++)
        entry->grain.extent[axis] = (int64_t)chunk[axis];
}

/* Asked for the space of a virtual dataset that can grow, the library opens all its sources. */
static hid_t saved_space(hid_t dataset, hid_t creation)
{
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    return count > 0 ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(dataset);
}

void hdf5_describe(hid_t dataset, hid_t creation, file_entry *entry)
{
    g_auto(hdf5_handle) stored = H5Dget_type(dataset);
    g_auto(hdf5_handle) memory = hdf5_memory_type(stored, &entry->type);
    g_auto(hdf5_handle) space = saved_space(dataset, creation);
    const int rank = H5Sget_simple_extent_ndims(space);
    if (memory < 0 || rank < 0 || H5Sget_simple_extent_type(space) == H5S_NULL) {
        entry->is_other = true;
        entry->problem = g_strdup(H5Tget_class(stored) == H5T_STRING ? "holds text, not numbers"
                                                                     : "is no array of numbers");
        return;
    }
    if (rank > MR_MAX_RANK) {
        entry->problem = g_strdup_printf("has more than %d axes", MR_MAX_RANK);
        return;
    }
    hsize_t extents[MR_MAX_RANK];
    H5Sget_simple_extent_dims(space, extents, NULL);
    entry->is_array = true;
    entry->shape = entry->grain = shape_of_ones(rank);
    for (int axis = 0; axis < rank; axis++)
        entry->shape.extent[axis] = (int64_t)MIN(extents[axis], INT64_MAX);
    if (mr_shape_count(entry->shape) < 0)
        entry->problem = g_strdup_printf("is too large: %s", mr_shape_text(entry->shape).text);
    else if (H5Pget_layout(creation) == H5D_CHUNKED)
        describe_chunks(dataset, creation, entry);
}

/* Follows the failure to open an object. */
static char *broken_link(hid_t group, const char *name, const H5L_info_t *link)
{
    if (link->type == H5L_TYPE_HARD) {
        g_autoptr(GError) cause = NULL;
        hdf5_fail(&cause);
        return g_strdup_printf("cannot be opened: %s", cause->message);
    }
    g_autofree char *value = g_malloc0(link->u.val_size + 1);
    const char *file = NULL, *object = value;
    H5Lget_val(group, name, value, link->u.val_size, H5P_DEFAULT);
    if (link->type == H5L_TYPE_EXTERNAL &&
        H5Lunpack_elink_val(value, link->u.val_size, NULL, &file, &object) >= 0)
        return g_strdup_printf("is a link to %s in '%s', which cannot be opened", object, file);
    return g_strdup_printf("is a link to %s, which cannot be opened", object);
}

typedef struct {
    GPtrArray *entries;
    const char *prefix;
    int depth;
} survey;

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    const survey *found = data;
    g_autofree char *full_name = g_strconcat(found->prefix, "/", name, NULL);
    g_auto(hdf5_handle) object = H5Oopen(group, name, H5P_DEFAULT);
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET) {
        if (link->type != H5L_TYPE_EXTERNAL || H5Iget_type(object) != H5I_GROUP ||
            found->depth == MOST_LINK_DEPTH)
            return 0;
        survey inner = {found->entries, full_name, found->depth + 1};
        return H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, visit_link, &inner);
    }
    file_entry *entry = g_new0(file_entry, 1);
    entry->name = g_steal_pointer(&full_name);
    g_auto(hdf5_handle) creation = object >= 0 ? H5Dget_create_plist(object) : H5I_INVALID_HID;
    if (object >= 0)
        hdf5_describe(object, creation, entry);
    else
        entry->problem = broken_link(group, name, link);
    g_ptr_array_add(found->entries, entry);
    return 0;
}

GPtrArray *hdf5_entries(hid_t file, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(file_entry_free);
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &(survey){entries, ""}) >= 0)
        return g_steal_pointer(&entries);
    hdf5_fail(error);
    return NULL;
}
