/* What a file says about its array, beside the elements. Attributes of every format are held as
 * JSON values, whose numbers may also be NaN or infinite. */
#pragma once

#include <json-glib/json-glib.h>
#include <millrace/unit.h>

/* The attribute that says which workflow made an array. */
#define RECORD_NAME "millrace"

/* Takes Python's NaN and Infinity too. `text` ends with a zero. */
JsonNode *notes_parse(const char *text, GError **error);
/* The same for an object. */
JsonObject *notes_parse_object(const char *text, GError **error);
/* On one line, in ASCII, and with the fewest digits. What is not finite becomes text. */
char *notes_print(JsonNode *value);
char *notes_print_object(JsonObject *object);

/* Bytes that are not UTF-8 are replaced. */
JsonNode *note_of_text(const char *text);
JsonNode *note_of_array(const mr_array *array);
JsonNode *note_of_shape(mr_shape shape);
/* For formats whose attributes are all text: JSON, but plain text stays as it is. */
char *note_word(JsonNode *value);
JsonNode *note_of_word(const char *word);
/* Gives bool, i64 or f64 elements, which the caller frees. False if it holds anything else. */
bool note_to_array(JsonNode *value, mr_array *array);
bool note_to_shape(JsonNode *value, mr_shape *shape);

/* These accept NULL, and give NULL or the fallback for what is missing or of another kind. */
JsonObject *note_object(JsonNode *value);
const char *note_text(JsonNode *value);
double note_number(JsonNode *value, double fallback);
guint note_count(JsonNode *list);
JsonNode *note_item(JsonNode *list, guint place);
JsonNode *notes_get(JsonObject *object, const char *name);
/* The same, but slashes may lead into objects and lists, as in "axes/0/name". */
JsonNode *notes_find(JsonObject *object, const char *path);

/* Sets all of `from`, which may be NULL, in `to`. */
void notes_add(JsonObject *to, JsonObject *from);

/* Between what axes mean and the attributes `axis_names`, `voxel_size` and `voxel_unit`. Axes and
 * attributes that are not mentioned stay as they are. */
void axes_from_notes(JsonObject *notes, int rank, mr_axis *axes);
void axes_to_notes(JsonObject *notes, int rank, const mr_axis *axes);
mr_axis axis_of(const char *name, double spacing, const char *unit);
/* "micrometer" for "um". */
const char *unit_in_full(const char *unit);
/* Without the noise of a spacing that follows from numbers of single precision. */
double single_digits(double number);
/* Its spacing, or 0 if that is no known length. */
double axis_micrometres(const mr_axis *axis);
/* Gives each axis of an image one of the letters t, c, z, y and x. Unnamed ones are z, y and x. */
bool microscope_letters(const mr_axis *axes, int rank, char *letters, GError **error);
bool letters_follow(const char *letters, const char *order);
