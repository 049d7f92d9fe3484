/* Reading JSON that came from a file. */
#include "engine/snapshot/fields.h"

static JsonNode *typed(JsonNode *found, GType type)
{
    return found && json_node_get_value_type(found) == type ? found : NULL;
}

static JsonNode *field(JsonObject *parent, const char *name, GType type)
{
    return parent ? typed(json_object_get_member(parent, name), type) : NULL;
}

JsonObject *field_object(JsonObject *parent, const char *name)
{
    JsonNode *found = field(parent, name, JSON_TYPE_OBJECT);
    return found ? json_node_get_object(found) : NULL;
}

JsonArray *field_list(JsonObject *parent, const char *name)
{
    JsonNode *found = field(parent, name, JSON_TYPE_ARRAY);
    return found ? json_node_get_array(found) : NULL;
}

const char *field_text(JsonObject *parent, const char *name)
{
    JsonNode *found = field(parent, name, G_TYPE_STRING);
    return found ? json_node_get_string(found) : NULL;
}

int64_t field_integer(JsonObject *parent, const char *name)
{
    JsonNode *found = field(parent, name, G_TYPE_INT64);
    return found ? json_node_get_int(found) : -1;
}

bool field_is_true(JsonObject *parent, const char *name)
{
    JsonNode *found = field(parent, name, G_TYPE_BOOLEAN);
    return found && json_node_get_boolean(found);
}

bool field_shape(JsonObject *parent, const char *name, mr_shape *shape)
{
    JsonArray *extents = field_list(parent, name);
    if (!extents || list_length(extents) > MR_MAX_RANK)
        return false;
    *shape = (mr_shape){(int)list_length(extents)};
    for (int axis = 0; axis < shape->rank; axis++) {
        JsonNode *extent = typed(json_array_get_element(extents, axis), G_TYPE_INT64);
        shape->extent[axis] = extent ? json_node_get_int(extent) : -1;
    }
    return mr_shape_count(*shape) >= 0;
}

guint list_length(JsonArray *list)
{
    return list ? json_array_get_length(list) : 0;
}

JsonObject *list_object(JsonArray *list, guint place)
{
    JsonNode *found = place < list_length(list)
                          ? typed(json_array_get_element(list, place), JSON_TYPE_OBJECT)
                          : NULL;
    return found ? json_node_get_object(found) : NULL;
}

GList *field_names(JsonObject *parent)
{
    return parent ? json_object_get_members(parent) : NULL;
}

JsonObject *field_put_object(JsonObject *parent, const char *name)
{
    JsonObject *object = json_object_new();
    json_object_set_object_member(parent, name, object);
    return object;
}

mr_short_text checksum_text(unsigned long checksum)
{
    mr_short_text digits;
    g_snprintf(digits.text, sizeof digits.text, "%08lx", checksum);
    return digits;
}
