/* Describing what a data file holds. */
#include "units/io/listing.h"
#include "units/io/series.h"

#include <json-glib/json-glib.h>
#include <millrace/files.h>

/* Names in files can be any bytes, and JSON is UTF-8. */
static JsonNode *text_node(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return text ? json_node_init_string(json_node_alloc(), valid) : json_node_new(JSON_NODE_NULL);
}

static JsonNode *shape_node(const mr_shape *shape)
{
    if (!shape)
        return json_node_new(JSON_NODE_NULL);
    g_autoptr(JsonArray) extents = json_array_new();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_add_int_element(extents, shape->extent[axis]);
    return json_node_init_array(json_node_alloc(), extents);
}

static void add_dataset(JsonObject *description, const file_entry *entry)
{
    JsonObject *dataset = json_object_new();
    json_object_set_member(dataset, "name", text_node(entry->name));
    json_object_set_member(dataset, "dtype",
                           text_node(entry->is_array ? mr_type_name(entry->type) : NULL));
    json_object_set_member(dataset, "shape", shape_node(entry->is_array ? &entry->shape : NULL));
    json_object_set_member(dataset, "grain", shape_node(entry->is_array ? &entry->grain : NULL));
    json_object_set_member(dataset, "problem", text_node(entry->problem));
    json_array_add_object_element(json_object_get_array_member(description, "datasets"), dataset);
}

static void add_warnings(JsonObject *description, const GPtrArray *warnings)
{
    JsonArray *list = json_array_new();
    for (guint place = 0; place < warnings->len; place++)
        json_array_add_element(list, text_node(warnings->pdata[place]));
    json_object_set_array_member(description, "warnings", list);
}

static bool describe(JsonObject *description, const char *path, GError **error)
{
    g_autoptr(file_listing) listing = listing_new(path, NULL, error);
    if (!listing)
        return blame_file(path, error);
    const file_format *format = listing->format;
    json_object_set_member(description, "path", text_node(path));
    json_object_set_string_member(description, "format", format->name);
    json_object_set_int_member(description, "files", listing->paths->len);
    json_object_set_array_member(description, "datasets", json_array_new());

    GPtrArray *(*list)(const char *, GError **) = format->list ? format->list : format->list_series;
    g_autoptr(GPtrArray) entries = list ? list(listing->paths->pdata[0], error) : NULL;
    if (list && !entries)
        return blame_file(listing->paths->pdata[0], error);
    if (entries && entries->len > 0) {
        for (guint place = 0; place < entries->len; place++)
            add_dataset(description, entries->pdata[place]);
        json_object_set_array_member(description, "warnings", json_array_new());
        return true;
    }
    g_autoptr(file_series) series = series_open(path, &(series_options){0}, error);
    if (!series)
        return false;
    add_dataset(description, &(file_entry){.is_array = true,
                                           .type = series->type,
                                           .shape = series->shape,
                                           .grain = series->grain});
    add_warnings(description, series->warnings);
    return true;
}

char *mr_file_describe(const char *path, mr_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(JsonObject) description = json_object_new();
    if (describe(description, path, &cause)) {
        g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), description);
        return json_to_string(root, FALSE);
    }
    if (error) {
        *error = g_new(mr_error, 1);
        **error = (mr_error){MR_INVALID, g_strdup(cause->message), g_strdup(cause->message)};
    }
    return NULL;
}
