/* Reading JSON that came from a file. Every function accepts a NULL parent, and gives NULL or -1
 * for what is missing or of another kind. */
#pragma once

#include "engine/workflow/json.h"

JsonObject *field_object(JsonObject *parent, const char *name);
JsonArray *field_list(JsonObject *parent, const char *name);
const char *field_text(JsonObject *parent, const char *name);
int64_t field_integer(JsonObject *parent, const char *name);
bool field_is_true(JsonObject *parent, const char *name);
/* A list of extents. False if it is none, or too large. */
bool field_shape(JsonObject *parent, const char *name, mr_shape *shape);

guint list_length(JsonArray *list); /* 0 for NULL */
JsonObject *list_object(JsonArray *list, guint place);
/* The names of the members, to free with g_list_free(). */
GList *field_names(JsonObject *parent);

/* Sets an empty object, which its parent owns. */
JsonObject *field_put_object(JsonObject *parent, const char *name);
/* A CRC-32, as eight hexadecimal digits. */
mr_short_text checksum_text(unsigned long checksum);
