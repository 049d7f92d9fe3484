/* Short forms for the JSON that describes workflows. */
#pragma once

#include <json-glib/json-glib.h>
#include <millrace/types.h>

/* Sets null for NULL. Bytes that are not UTF-8 are replaced. */
void json_put_text(JsonObject *object, const char *name, const char *text);
JsonNode *json_of_text(const char *text);
JsonNode *json_of_shape(mr_shape shape);
/* Each adds an empty one, which its parent owns. */
JsonArray *json_put_array(JsonObject *object, const char *name);
JsonObject *json_add_object(JsonArray *array);
/* Takes over `root`. */
char *json_finish(JsonNode *root);
JsonNode *json_of_array(JsonArray *taken);
JsonNode *json_of_object(JsonObject *taken);
