/* The attributes of HDF5 objects, as JSON values. Those that `write` sets are listed in its record,
 * so that they go when their data is replaced, and others stay. */
#include "units/io/hdf5/common.h"

enum { MOST_ELEMENTS = 1 << 16, MOST_BYTES = 1 << 24 };

static JsonNode *read_texts(hid_t attribute, hid_t type, hid_t space, mr_shape shape)
{
    const bool is_variable = H5Tis_variable_str(type) > 0;
    const size_t count = mr_shape_count(shape);
    const size_t size = is_variable ? sizeof(char *) : H5Tget_size(type);
    g_autofree char *stored =
        size <= MOST_BYTES / MAX(count, 1) ? g_malloc0(count * size + 1) : NULL;
    if (!stored || H5Aread(attribute, type, stored) < 0)
        return NULL;
    g_autoptr(JsonArray) list = json_array_new();
    for (size_t place = 0; place < count; place++) {
        g_autofree char *text = is_variable ? g_strdup(((char **)stored)[place])
                                            : g_strndup(stored + place * size, size);
        json_array_add_element(list, note_of_text(text ? text : ""));
    }
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, stored);
    return shape.rank ? json_node_init_array(json_node_alloc(), list)
                      : json_node_copy(json_array_get_element(list, 0));
}

JsonNode *hdf5_attribute(hid_t object, const char *name)
{
    if (H5Aexists(object, name) <= 0)
        return NULL;
    g_auto(hdf5_handle) attribute = H5Aopen(object, name, H5P_DEFAULT);
    g_auto(hdf5_handle) type = H5Aget_type(attribute);
    g_auto(hdf5_handle) space = H5Aget_space(attribute);
    mr_array array = {.shape.rank = H5Sget_simple_extent_ndims(space)};
    if (array.shape.rank < 0 || array.shape.rank > MR_MAX_RANK ||
        H5Sget_simple_extent_npoints(space) <= 0 ||
        H5Sget_simple_extent_npoints(space) > MOST_ELEMENTS)
        return NULL;
    H5Sget_simple_extent_dims(space, (hsize_t *)array.shape.extent, NULL);
    if (mr_shape_count(array.shape) != H5Sget_simple_extent_npoints(space))
        return NULL;
    if (H5Tget_class(type) == H5T_STRING)
        return read_texts(attribute, type, space, array.shape);
    g_auto(hdf5_handle) in_memory = hdf5_memory_type(type, &array.type);
    if (in_memory < 0 || mr_type_is_complex(array.type))
        return NULL;
    g_autofree void *memory = array.data = g_malloc(mr_array_bytes(&array));
    return H5Aread(attribute, in_memory, memory) < 0 ? NULL : note_of_array(&array);
}

static herr_t add_attribute(hid_t object, const char *name, G_GNUC_UNUSED const H5A_info_t *info,
                            void *notes)
{
    JsonNode *value = hdf5_attribute(object, name);
    JsonNode *record = note_text(value) && g_str_equal(name, RECORD_NAME)
                           ? notes_parse(note_text(value), NULL)
                           : NULL;
    if (record)
        json_node_unref(value);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    if (value)
        json_object_set_member(notes, valid, record ? record : value);
    return 0;
}

void hdf5_add_attributes(hid_t object, JsonObject *notes)
{
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, notes);
}

void hdf5_read_axes(hid_t dataset, int rank, mr_axis *axes)
{
    /* First what h5py and Fiji call them, and then our own. */
    static const char *const names[][3] = {{"DIMENSION_LABELS", "element_size_um"},
                                           {"axis_names", "voxel_size", "voxel_unit"}};
    for (int turn = 0; turn < 2; turn++) {
        g_autoptr(JsonObject) notes = json_object_new();
        for (int place = 0; place < 3 && names[turn][place]; place++) {
            JsonNode *value = hdf5_attribute(dataset, names[turn][place]);
            if (value)
                json_object_set_member(notes, names[1][place], value);
        }
        if (turn == 0 && notes_get(notes, "voxel_size"))
            json_object_set_string_member(notes, "voxel_unit", "um");
        axes_from_notes(notes, rank, axes);
    }
}

char **hdf5_own_attributes(hid_t object)
{
    g_autoptr(JsonNode) text = hdf5_attribute(object, RECORD_NAME);
    g_autoptr(JsonObject) record =
        note_text(text) ? notes_parse_object(note_text(text), NULL) : NULL;
    JsonNode *list = notes_get(record, "attributes");
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    if (record)
        g_strv_builder_add(names, RECORD_NAME);
    for (guint place = 0; place < note_count(list); place++)
        if (note_text(note_item(list, place)))
            g_strv_builder_add(names, note_text(note_item(list, place)));
    return g_strv_builder_end(names);
}

static hid_t text_type(void)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* `value` is a text, a list of texts, or numbers. */
static bool write_attribute(hid_t object, const char *name, JsonNode *value)
{
    mr_array array = {.shape = note_count(value) ? MR_SHAPE(note_count(value)) : MR_SCALAR};
    const bool is_text = note_text(value) || note_text(note_item(value, 0));
    if (is_text) {
        const char **texts = array.data = g_new(const char *, note_count(value) + 1);
        for (int64_t place = 0; place < mr_shape_count(array.shape); place++)
            texts[place] = note_text(array.shape.rank ? note_item(value, place) : value);
    } else if (!note_to_array(value, &array)) {
        return false;
    }
    g_autofree void *memory = array.data;
    g_auto(hdf5_handle) type = is_text ? text_type() : hdf5_type(array.type);
    g_auto(hdf5_handle) space =
        H5Screate_simple(array.shape.rank, (hsize_t *)array.shape.extent, NULL);
    g_auto(hdf5_handle) creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation, H5T_CSET_UTF8);
    g_auto(hdf5_handle) made = H5Acreate2(object, name, type, space, creation, H5P_DEFAULT);
    return made >= 0 && H5Awrite(made, type, memory) >= 0;
}

bool hdf5_write_attributes(hid_t dataset, const file_writer *writer, GError **error)
{
    g_autoptr(JsonObject) notes = json_object_new();
    notes_add(notes, writer->attributes);
    axes_to_notes(notes, writer->shape.rank, writer->axes);
    if (notes_get(notes, "axis_names"))
        json_object_set_member(notes, "DIMENSION_LABELS",
                               json_object_dup_member(notes, "axis_names"));
    g_autoptr(GList) names = json_object_get_members(notes);
    g_autoptr(JsonObject) record = json_object_new();
    notes_add(record, writer->record);
    if (names)
        json_object_set_array_member(record, "attributes", json_array_new());
    for (const GList *name = names; name; name = name->next) {
        json_array_add_string_element(json_object_get_array_member(record, "attributes"),
                                      name->data);
        if (!write_attribute(dataset, name->data, notes_get(notes, name->data)))
            return file_fail(error, "the attribute '%s' cannot be stored", (char *)name->data);
    }
    g_autofree char *text = notes_print_object(record);
    g_autoptr(JsonNode) value = note_of_text(text);
    return json_object_get_size(record) == 0 || write_attribute(dataset, RECORD_NAME, value) ||
           hdf5_fail(error);
}
