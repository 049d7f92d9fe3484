/* Describing what a data file holds. */
#include "units/io/listing.h"
#include "units/io/series.h"

#include <millrace/files.h>

static JsonNode *shape_node(const mr_shape *shape)
{
    return shape ? note_of_shape(*shape) : json_node_new(JSON_NODE_NULL);
}

static JsonObject *attributes_of(const file_listing *listing, const char *dataset)
{
    JsonObject *notes = file_attributes(listing->paths->pdata[0], listing->format, dataset, NULL);
    return notes ? notes : json_object_new();
}

static void add_dataset(JsonObject *description, const file_listing *listing,
                        const file_entry *entry, bool is_described)
{
    JsonObject *dataset = json_object_new();
    json_object_set_member(dataset, "name", note_of_text(entry->name));
    json_object_set_member(dataset, "dtype",
                           note_of_text(entry->is_array ? mr_type_name(entry->type) : NULL));
    json_object_set_member(dataset, "shape", shape_node(entry->is_array ? &entry->shape : NULL));
    json_object_set_member(dataset, "grain", shape_node(entry->is_array ? &entry->grain : NULL));
    json_object_set_member(dataset, "problem", note_of_text(entry->problem));
    json_object_set_object_member(dataset, "attributes",
                                  is_described ? attributes_of(listing, entry->name)
                                               : json_object_new());
    json_array_add_object_element(json_object_get_array_member(description, "datasets"), dataset);
}

static void add_warnings(JsonObject *description, const GPtrArray *warnings)
{
    JsonArray *list = json_array_new();
    for (guint place = 0; place < warnings->len; place++)
        json_array_add_element(list, note_of_text(warnings->pdata[place]));
    json_object_set_array_member(description, "warnings", list);
}

static bool describe(JsonObject *description, const char *path, GError **error)
{
    g_autoptr(file_listing) listing = listing_new(path, NULL, error);
    if (!listing)
        return blame_file(path, error);
    const file_format *format = listing->format;
    json_object_set_member(description, "path", note_of_text(path));
    json_object_set_string_member(description, "format", format->name);
    json_object_set_int_member(description, "files", listing->paths->len);
    json_object_set_object_member(description, "attributes", json_object_new());
    json_object_set_array_member(description, "datasets", json_array_new());

    GPtrArray *(*list)(const char *, GError **) = format->list ? format->list : format->list_series;
    g_autoptr(GPtrArray) entries = list ? list(listing->paths->pdata[0], error) : NULL;
    if (list && !entries)
        return blame_file(listing->paths->pdata[0], error);
    if (entries && entries->len > 0) {
        /* In other formats, looking at one array's attributes surveys the whole file. */
        enum { MOST_SURVEYS = 16 };
        for (guint place = 0; place < entries->len; place++) {
            const file_entry *entry = entries->pdata[place];
            add_dataset(description, listing, entry,
                        entry->is_array && (format->attributes || place < MOST_SURVEYS));
        }
        if (format->attributes)
            json_object_set_object_member(description, "attributes", attributes_of(listing, "/"));
        json_object_set_array_member(description, "warnings", json_array_new());
        return true;
    }
    g_autoptr(file_series) series = series_open(path, &(series_options){0}, error);
    if (!series)
        return false;
    add_dataset(
        description, listing,
        &(file_entry){
            .is_array = true, .type = series->type, .shape = series->shape, .grain = series->grain},
        true);
    add_warnings(description, series->warnings);
    return true;
}

char *mr_file_describe(const char *path, mr_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(JsonObject) description = json_object_new();
    if (describe(description, path, &cause))
        return notes_print_object(description);
    if (error) {
        *error = g_new(mr_error, 1);
        **error = (mr_error){MR_INVALID, g_strdup(cause->message), g_strdup(cause->message)};
    }
    return NULL;
}
