/* Putting new datasets into a copy of an earlier HDF5 file. The copy is of its bytes, so all else
 * stays as it was: attributes, links, references, named types and a user block. */
#include "units/io/hdf5/common.h"
#include "units/io/replacing.h"

#include <fcntl.h>
#include <unistd.h>

/* ---- Looking at the earlier file */

/* Each step to a dataset must be missing or a plain group, and the last no more than a dataset. */
static bool check_place(hid_t file, const char *dataset, GError **error)
{
    for (const char *end = dataset; *end;) {
        end += 1 + strcspn(end + 1, "/");
        g_autofree char *name = g_strndup(dataset, end - dataset);
        H5L_info_t link;
        if (H5Lexists(file, name, H5P_DEFAULT) <= 0)
            return true;
        if (H5Lget_info(file, name, &link, H5P_DEFAULT) < 0)
            return hdf5_fail(error);
        const bool is_link = link.type != H5L_TYPE_HARD;
        g_auto(hdf5_handle) object = is_link ? H5I_INVALID_HID : H5Oopen(file, name, H5P_DEFAULT);
        if (H5Iget_type(object) != (*end ? H5I_GROUP : H5I_DATASET))
            return file_fail(error, "its %s is %s, and would be lost; choose another dataset", name,
                             is_link ? "a link"
                             : *end  ? "no group"
                                     : "no dataset");
    }
    return true;
}

static herr_t stop_at_foreign(G_GNUC_UNUSED hid_t object, const char *name,
                              G_GNUC_UNUSED const H5A_info_t *info, void *own)
{
    return !g_strv_contains(own, name);
}

static bool is_annotated(hid_t object)
{
    g_auto(GStrv) own = hdf5_own_attributes(object);
    return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_foreign, own) != 0 ||
           H5Oget_comment(object, NULL, 0) != 0;
}

/* Stops at the first link that is not on the way to one of the datasets, or has notes. */
static herr_t find_more(hid_t root, const char *name, G_GNUC_UNUSED const H5L_info_t *link,
                        void *datasets)
{
    const size_t length = strlen(name);
    for (const char *const *each = datasets; *each; each++) {
        const char *inside = *each + 1;
        if (g_str_has_prefix(inside, name) && (!inside[length] || inside[length] == '/')) {
            g_auto(hdf5_handle) object = H5Oopen(root, name, H5P_DEFAULT);
            return is_annotated(object);
        }
    }
    return 1;
}

static void measure(hid_t file, const char *const *datasets, file_remainder *rest)
{
    hsize_t bytes = 0;
    H5Fget_filesize(file, &bytes);
    rest->kept_bytes = rest->bytes = (int64_t)bytes;
    for (const char *const *each = datasets; *each; each++) {
        g_auto(hdf5_handle) earlier = H5Dopen2(file, *each, H5P_DEFAULT);
        if (earlier >= 0)
            rest->kept_bytes -=
                (int64_t)MIN(H5Dget_storage_size(earlier), (hsize_t)rest->kept_bytes);
    }
}

/* A link counts if it leads to a dataset, or to what cannot be opened. */
static bool list_others(hid_t file, const char *const *datasets, GPtrArray *others, GError **error)
{
    g_autoptr(GPtrArray) entries = hdf5_entries(file, error);
    for (guint place = 0; entries && place < entries->len; place++) {
        const file_entry *entry = entries->pdata[place];
        if (!g_strv_contains(datasets, entry->name))
            g_ptr_array_add(others, g_strdup(entry->name));
    }
    return entries != NULL;
}

bool hdf5_examine(const char *path, const char *const *datasets, file_remainder *rest,
                  GError **error)
{
    HDF5_LOCKED;
    if (!g_file_test(path, G_FILE_TEST_EXISTS) || H5Fis_hdf5(path) == 0)
        return true;
    g_auto(hdf5_handle) file = hdf5_open_file(path, error);
    if (file < 0) {
        g_prefix_error(error, "the file there may hold other data, and cannot be checked: ");
        return false;
    }
    for (const char *const *each = datasets; *each; each++)
        if (!check_place(file, *each, error))
            return false;
    g_auto(hdf5_handle) creation = H5Fget_create_plist(file);
    g_auto(hdf5_handle) root = H5Oopen(file, "/", H5P_DEFAULT);
    hsize_t user_block = 0;
    H5Pget_userblock(creation, &user_block);
    rest->holds_more =
        user_block > 0 || is_annotated(root) ||
        H5Lvisit(root, H5_INDEX_NAME, H5_ITER_NATIVE, find_more, (void *)datasets) != 0;
    measure(file, datasets, rest);
    return !rest->others || list_others(file, datasets, rest->others, error);
}

/* ---- Making room */

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *to)
{
    g_auto(hdf5_handle) attribute = H5Aopen(from, name, H5P_DEFAULT);
    g_auto(hdf5_handle) type = H5Aget_type(attribute);
    g_auto(hdf5_handle) space = H5Aget_space(attribute);
    g_auto(hdf5_handle) creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation, info->cset);
    if (H5Aexists(*(hid_t *)to, name) > 0)
        H5Adelete(*(hid_t *)to, name);
    g_auto(hdf5_handle) copy = H5Acreate2(*(hid_t *)to, name, type, space, creation, H5P_DEFAULT);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if (copy < 0 || count <= 0)
        return copy < 0 ? -1 : 0;
    g_autofree void *value = g_try_malloc0_n(count, H5Tget_size(type));
    if (!value || H5Aread(attribute, type, value) < 0)
        return -1;
    const herr_t status = H5Awrite(copy, type, value);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, value);
    return status;
}

static bool copy_notes(hid_t from, hid_t to, GError **error)
{
    const ssize_t length = MAX(H5Oget_comment(from, NULL, 0), 0);
    g_autofree char *comment = g_malloc0(length + 1);
    H5Oget_comment(from, comment, length + 1);
    return ((!length || H5Oset_comment(to, comment) >= 0) &&
            H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &to) >= 0) ||
           file_fail(error, "the attributes of the earlier dataset cannot be kept");
}

/* Only an object that tracks the order of its attributes can have one of over 64 KiB. */
static hid_t creation_for_notes(hid_t class)
{
    const hid_t creation = H5Pcreate(class);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

static unsigned link_count(hid_t object)
{
    H5O_info_t info = {0};
#if H5_VERSION_GE(1, 12, 0)
    H5Oget_info3(object, &info, H5O_INFO_BASIC);
#else
    H5Oget_info2(object, &info, H5O_INFO_BASIC);
#endif
    return info.rc;
}

/* Then references to it stay good. But data that has a second name stays as it is under that. */
static bool can_refill(hid_t dataset, hid_t type, hid_t space)
{
    g_auto(hdf5_handle) own_type = H5Dget_type(dataset);
    g_auto(hdf5_handle) own_space = H5Dget_space(dataset);
    g_auto(hdf5_handle) creation = H5Dget_create_plist(dataset);
    H5D_space_status_t room = H5D_SPACE_STATUS_ERROR;
    H5Dget_space_status(dataset, &room);
    return H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
           room == H5D_SPACE_STATUS_ALLOCATED && H5Tequal(own_type, type) > 0 &&
           H5Sextent_equal(own_space, space) > 0 && link_count(dataset) == 1;
}

/* They describe the data that goes. */
static void drop_own_attributes(hid_t object)
{
    g_auto(GStrv) names = hdf5_own_attributes(object);
    for (char **name = names; *name; name++)
        H5Adelete(object, *name);
}

/* The library copies them as they are stored, and needs no filter for that. */
static hid_t copy_chunks(hid_t fresh, hid_t file, const char *name, GError **error)
{
    g_auto(hdf5_handle) links = hdf5_link_creation();
    g_auto(hdf5_handle) copying = H5Pcreate(H5P_OBJECT_COPY);
    H5Pset_copy_object(copying, H5O_COPY_WITHOUT_ATTR_FLAG);
    if (H5Ocopy(fresh, ".", file, name, copying, links) >= 0)
        return H5Dopen2(file, name, H5P_DEFAULT);
    hdf5_fail(error);
    return H5I_INVALID_HID;
}

/* Gives the dataset to fill, unless it has chunks. An earlier one goes first, so that its room is
 * used again. */
static hid_t make_room(hid_t file, const char *name, hid_t fresh, bool is_chunked, GError **error)
{
    g_auto(hdf5_handle) type = H5Dget_type(fresh);
    g_auto(hdf5_handle) space = H5Dget_space(fresh);
    const bool exists = H5Lexists(file, name, H5P_DEFAULT) > 0;
    g_auto(hdf5_handle) earlier = exists ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (exists && !is_chunked && can_refill(earlier, type, space)) {
        drop_own_attributes(earlier);
        return H5Dopen2(file, name, H5P_DEFAULT);
    }
    g_auto(hdf5_handle) group = creation_for_notes(H5P_GROUP_CREATE);
    g_auto(hdf5_handle) notes = H5Gcreate_anon(file, group, H5P_DEFAULT);
    if (exists && !copy_notes(earlier, notes, error))
        return H5I_INVALID_HID;
    drop_own_attributes(notes);
    hdf5_drop(earlier);
    earlier = H5I_INVALID_HID;
    if (exists)
        H5Ldelete(file, name, H5P_DEFAULT);
    g_auto(hdf5_handle) creation = creation_for_notes(H5P_DATASET_CREATE);
    const hid_t dataset = is_chunked
                              ? copy_chunks(fresh, file, name, error)
                              : hdf5_create_dataset(file, name, type, space, creation, error);
    if (dataset < 0 || copy_notes(notes, dataset, error))
        return dataset;
    hdf5_drop(dataset);
    return H5I_INVALID_HID;
}

/* ---- Merging */

typedef struct {
    int64_t from, to, bytes;
} byte_range;

static bool place_dataset(hid_t source, hid_t file, const char *name, byte_range *range,
                          GError **error)
{
    g_auto(hdf5_handle) fresh = H5Dopen2(source, name, H5P_DEFAULT);
    if (fresh < 0)
        return hdf5_fail(error);
    g_auto(hdf5_handle) creation = H5Dget_create_plist(fresh);
    const bool is_chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    g_auto(hdf5_handle) dataset = make_room(file, name, fresh, is_chunked, error);
    if (!is_chunked)
        *range = (byte_range){(int64_t)H5Dget_offset(fresh), (int64_t)H5Dget_offset(dataset),
                              (int64_t)H5Dget_storage_size(fresh)};
    return dataset >= 0 && copy_notes(fresh, dataset, error);
}

static bool place_datasets(const char *from, int to, const char *const *datasets,
                           byte_range *ranges, GError **error)
{
    HDF5_LOCKED;
    g_auto(hdf5_handle) source = hdf5_open_file(from, error);
    const hid_t file = source < 0 ? source : hdf5_open_output(to, error);
    if (file < 0)
        return false;
    bool placed = true;
    for (int place = 0; placed && datasets[place]; place++)
        placed = place_dataset(source, file, datasets[place], &ranges[place], error);
    return hdf5_close_output(file, error) && placed;
}

bool hdf5_merge(const char *from, int to, const char *const *datasets, GError **error)
{
    const guint count = g_strv_length((char **)datasets);
    g_autofree byte_range *ranges = g_new0(byte_range, count);
    if (!place_datasets(from, to, datasets, ranges, error))
        return false;
    const int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return file_fail_errno(error);
    bool copied = true;
    for (const byte_range *range = ranges; copied && range < ranges + count; range++)
        copied = copy_bytes(source, range->from, to, range->to, range->bytes, error);
    close(source);
    return copied;
}
