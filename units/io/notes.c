/* Attributes as JSON values: parsing, printing, and turning them into arrays and back. */
#include "units/io/notes.h"

#include "units/io/format.h"

#include <errno.h>
#include <math.h>

enum { MOST_NESTING = 32 };

/* The length of an integer that 64 bits with a sign do not hold, at the start of a text, or 0. */
static size_t long_integer(const char *text)
{
    const size_t sign = *text == '-', length = sign + strspn(text + sign, "0123456789");
    errno = 0;
    g_ascii_strtoll(text, NULL, 10);
    return length > sign && errno == ERANGE && !(text[length] && strchr(".eE", text[length]))
               ? length
               : 0;
}

/* The library follows any nesting on its stack, knows no NaN, wraps long integers, and takes
 * comments and several values in a row. So it gets text that has none of these. */
static char *tamed(const char *text, GError **error)
{
    g_autoptr(GString) result = g_string_new("[");
    int depth = 0;
    for (const char *at = text; *at;) {
        size_t length = 1;
        const size_t sign = *at == '-';
        if (*at == '"') {
            while (at[length] && at[length] != '"')
                length += 1 + (at[length] == '\\' && at[length + 1]);
            length += at[length] != '\0';
        } else if (g_ascii_isdigit(at[sign]) && !long_integer(at)) {
            length = strspn(at, "0123456789+-.eE");
        } else if (g_ascii_isdigit(at[sign]) || strncmp(at, "NaN", 3) == 0 ||
                   strncmp(at + sign, "Infinity", 8) == 0) {
            length = *at == 'N' ? 3 : at[sign] == 'I' ? sign + 8 : long_integer(at);
            g_string_append_printf(result, "\"%.*s\"", (int)length, at);
            at += length;
            continue;
        }
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth < 0 || depth > MOST_NESTING || strchr("/#'=;", *at)) {
            file_fail(error, depth > MOST_NESTING ? "is nested too deeply" : "is not valid JSON");
            return NULL;
        }
        g_string_append_len(result, at, (gssize)length);
        at += length;
    }
    return g_string_free(g_string_append_c(g_steal_pointer(&result), ']'), FALSE);
}

JsonNode *notes_parse(const char *text, GError **error)
{
    g_autofree char *safe = tamed(text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0), error);
    g_autoptr(JsonParser) parser = json_parser_new();
    if (safe && json_parser_load_from_data(parser, safe, -1, NULL) &&
        note_count(json_parser_get_root(parser)) == 1)
        return json_node_copy(note_item(json_parser_get_root(parser), 0));
    file_fail(error, "is not valid JSON");
    return NULL;
}

JsonObject *notes_parse_object(const char *text, GError **error)
{
    g_autoptr(JsonNode) value = notes_parse(text, error);
    if (note_object(value))
        return json_node_dup_object(value);
    file_fail(error, "is no JSON object");
    return NULL;
}

static bool holds(JsonNode *value, GType type)
{
    return value && json_node_get_value_type(value) == type;
}

static void print_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree gunichar2 *codes = g_utf8_to_utf16(valid, -1, NULL, NULL, NULL);
    g_string_append_c(out, '"');
    for (const gunichar2 *code = codes; code && *code; code++) {
        if (*code == '"' || *code == '\\' || *code == '\n')
            g_string_append_printf(out, "\\%c", *code == '\n' ? 'n' : *code);
        else
            g_string_append_printf(out, *code < ' ' || *code > '~' ? "\\u%04x" : "%c", *code);
    }
    g_string_append_c(out, '"');
}

static void print_real(GString *out, double number)
{
    const mr_short_text digits = mr_array_text(&(mr_array){MR_F64, MR_SCALAR, &number}, 0);
    if (!isfinite(number))
        print_text(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    else
        g_string_append_printf(out, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
}

static void print(GString *out, JsonNode *value)
{
    if (note_object(value)) {
        g_autoptr(GList) names = json_object_get_members(note_object(value));
        g_string_append_c(out, '{');
        for (const GList *name = names; name; name = name->next) {
            print_text(g_string_append(out, name->prev ? ", " : ""), name->data);
            print(g_string_append(out, ": "), notes_get(note_object(value), name->data));
        }
        g_string_append_c(out, '}');
    } else if (holds(value, JSON_TYPE_ARRAY)) {
        g_string_append_c(out, '[');
        for (guint place = 0; place < note_count(value); place++)
            print(g_string_append(out, place ? ", " : ""), note_item(value, place));
        g_string_append_c(out, ']');
    } else if (note_text(value)) {
        print_text(out, note_text(value));
    } else if (holds(value, G_TYPE_DOUBLE)) {
        print_real(out, json_node_get_double(value));
    } else if (holds(value, G_TYPE_INT64)) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT, json_node_get_int(value));
    } else if (holds(value, G_TYPE_BOOLEAN)) {
        g_string_append(out, json_node_get_boolean(value) ? "true" : "false");
    } else {
        g_string_append(out, "null");
    }
}

char *notes_print(JsonNode *value)
{
    GString *out = g_string_new(NULL);
    print(out, value);
    return g_string_free(out, FALSE);
}

char *notes_print_object(JsonObject *object)
{
    g_autoptr(JsonNode) value = json_node_init_object(json_node_alloc(), object);
    return notes_print(value);
}

JsonNode *note_of_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return text ? json_node_init_string(json_node_alloc(), valid) : json_node_new(JSON_NODE_NULL);
}

char *note_word(JsonNode *value)
{
    char *printed = notes_print(value);
    const char *text = note_text(value);
    g_autoptr(JsonNode) other = text ? notes_parse(text, NULL) : NULL;
    if (!text || other || !*text || strchr(printed, '\\'))
        return printed;
    g_free(printed);
    return g_strdup(text);
}

JsonNode *note_of_word(const char *word)
{
    JsonNode *value = notes_parse(word, NULL);
    return value ? value : note_of_text(word);
}

static JsonNode *note_of_part(const mr_array *array, int axis, int64_t *next)
{
    if (axis < array->shape.rank) {
        g_autoptr(JsonArray) list = json_array_new();
        for (int64_t place = 0; place < array->shape.extent[axis]; place++)
            json_array_add_element(list, note_of_part(array, axis + 1, next));
        return json_node_init_array(json_node_alloc(), list);
    }
    const int64_t place = (*next)++;
    const double number = mr_array_real(array, place);
    if (array->type == MR_BOOL)
        return json_node_init_boolean(json_node_alloc(), number != 0);
    if (!mr_type_is_integer(array->type))
        return json_node_init_double(json_node_alloc(), number);
    const int64_t whole =
        mr_type_size(array->type) == 8 ? ((int64_t *)array->data)[place] : (int64_t)number;
    return whole < 0 && number > 0 ? json_node_init_double(json_node_alloc(), number)
                                   : json_node_init_int(json_node_alloc(), whole);
}

JsonNode *note_of_array(const mr_array *array)
{
    return note_of_part(array, 0, &(int64_t){0});
}

JsonNode *note_of_shape(mr_shape shape)
{
    return note_of_array(&(mr_array){MR_I64, MR_SHAPE(shape.rank), shape.extent});
}

static bool is_number(JsonNode *value)
{
    return note_number(value, 0) != 0 || note_number(value, 1) != 1;
}

static bool gather_numbers(JsonNode *value, mr_shape shape, int axis, GPtrArray *numbers)
{
    if (axis == shape.rank) {
        g_ptr_array_add(numbers, value);
        return is_number(value);
    }
    bool is_even = holds(value, JSON_TYPE_ARRAY) && note_count(value) == shape.extent[axis];
    for (guint place = 0; is_even && place < note_count(value); place++)
        is_even = gather_numbers(note_item(value, place), shape, axis + 1, numbers);
    return is_even;
}

bool note_to_array(JsonNode *value, mr_array *array)
{
    *array = (mr_array){MR_BOOL};
    for (JsonNode *list = value; holds(list, JSON_TYPE_ARRAY) && array->shape.rank < MR_MAX_RANK;
         list = note_item(list, 0))
        array->shape.extent[array->shape.rank++] = note_count(list);
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    if (!gather_numbers(value, array->shape, 0, numbers))
        return false;
    for (guint place = 0; place < numbers->len && array->type != MR_F64; place++)
        if (!holds(numbers->pdata[place], G_TYPE_BOOLEAN))
            array->type = holds(numbers->pdata[place], G_TYPE_INT64) ? MR_I64 : MR_F64;
    array->data = g_new(int64_t, numbers->len + 1);
    for (guint place = 0; place < numbers->len; place++) {
        if (array->type == MR_F64)
            ((double *)array->data)[place] = note_number(numbers->pdata[place], 0);
        else if (array->type == MR_I64)
            ((int64_t *)array->data)[place] = json_node_get_int(numbers->pdata[place]);
        else
            ((bool *)array->data)[place] = json_node_get_boolean(numbers->pdata[place]);
    }
    return true;
}

bool note_to_shape(JsonNode *value, mr_shape *shape)
{
    if (!holds(value, JSON_TYPE_ARRAY) || note_count(value) > MR_MAX_RANK)
        return false;
    *shape = (mr_shape){(int)note_count(value)};
    for (int axis = 0; axis < shape->rank; axis++) {
        JsonNode *extent = note_item(value, axis);
        shape->extent[axis] = holds(extent, G_TYPE_INT64) ? json_node_get_int(extent) : -1;
        if (shape->extent[axis] < 0 || shape->extent[axis] > MR_MAX_ELEMENTS)
            return false;
    }
    return true;
}

JsonObject *note_object(JsonNode *value)
{
    return holds(value, JSON_TYPE_OBJECT) ? json_node_get_object(value) : NULL;
}

const char *note_text(JsonNode *value)
{
    return holds(value, G_TYPE_STRING) ? json_node_get_string(value) : NULL;
}

double note_number(JsonNode *value, double fallback)
{
    const char *text = note_text(value);
    if (text && (g_strv_contains((const char *[]){"NaN", "Infinity", "-Infinity", NULL}, text) ||
                 (*text && long_integer(text) == strlen(text))))
        return g_ascii_strtod(text, NULL);
    return holds(value, G_TYPE_DOUBLE) || holds(value, G_TYPE_INT64) || holds(value, G_TYPE_BOOLEAN)
               ? json_node_get_double(value)
               : fallback;
}

guint note_count(JsonNode *list)
{
    return holds(list, JSON_TYPE_ARRAY) ? json_array_get_length(json_node_get_array(list)) : 0;
}

JsonNode *note_item(JsonNode *list, guint place)
{
    return place < note_count(list) ? json_array_get_element(json_node_get_array(list), place)
                                    : NULL;
}

JsonNode *notes_get(JsonObject *object, const char *name)
{
    return object ? json_object_get_member(object, name) : NULL;
}

JsonNode *notes_find(JsonObject *object, const char *path)
{
    if (!*path || notes_get(object, path))
        return notes_get(object, path);
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    JsonNode *value = notes_get(object, *steps);
    for (char **step = steps + 1; *step; step++) {
        guint64 place;
        value =
            note_count(value) && g_ascii_string_to_unsigned(*step, 10, 0, G_MAXUINT, &place, NULL)
                ? note_item(value, (guint)place)
                : notes_get(note_object(value), *step);
    }
    return value;
}

void notes_add(JsonObject *to, JsonObject *from)
{
    g_autoptr(GList) names = from ? json_object_get_members(from) : NULL;
    for (const GList *name = names; name; name = name->next)
        json_object_set_member(to, name->data, json_node_copy(notes_get(from, name->data)));
}
