/* millrace units: the unit reference. */
#include "json.h"
#include "options.h"
#include "output.h"
#include "table.h"

static void print_list(JsonArray *types)
{
    g_autoptr(table) rows = TABLE("type", "summary");
    for (guint i = 0; i < json_array_get_length(types); i++) {
        JsonObject *type = json_array_get_object_element(types, i);
        table_text(rows, member_text(type, "type"));
        table_summary(rows, member_text(type, "help"));
    }
    table_wrap(rows, PAGE_WIDTH);
    table_print(rows, stdout);
}

static char *attribute_help(JsonObject *attribute)
{
    GString *text = g_string_new(member_text(attribute, "help"));
    g_autofree char *choices = member_shown(attribute, "choices");
    g_autofree char *range = member_shown(attribute, "range");
    if (text->len && !g_str_has_suffix(text->str, "."))
        g_string_append_c(text, '.');
    /* For other kinds, the choices are words that stand for the default, which the help explains.
     */
    const char *kind = member_text(attribute, "kind");
    if (g_str_equal(kind, "choice") || g_str_equal(kind, "dtype"))
        g_string_append_printf(text, " One of: %s.", choices);
    if (*range)
        g_string_append_printf(text, " Range: %s", range);
    return g_string_free(text, FALSE);
}

static void print_type(JsonObject *type)
{
    g_autofree char *call = member_shown(type, "call"), *names = member_shown(type, "other_names");
    if (*call) {
        print_paragraph(call);
        printf("\n");
    }
    print_paragraph(member_text(type, "help"));
    if (*names) {
        g_autofree char *text = g_strdup_printf("Also called as in NumPy or SciPy: %s.", names);
        print_paragraph(text);
    }
    g_autoptr(table) rows = TABLE("attribute", "kind", "default", "meaning");
    for (guint i = 0; i < member_count(type, "attributes"); i++) {
        JsonObject *attribute = member_at(type, "attributes", i);
        g_autofree char *fallback = member_shown(attribute, "default");
        g_autofree char *help = attribute_help(attribute);
        table_text(rows, member_text(attribute, "name"));
        table_text(rows, member_text(attribute, "kind"));
        table_text(rows, member_flag(attribute, "required") ? "required" : fallback);
        table_text(rows, help);
    }
    printf("\n");
    table_wrap(rows, PAGE_WIDTH);
    table_print(rows, stdout);
}

/* A type's own name comes before another's other name, as for `median`. */
static char *type_called(JsonArray *types, const char *name)
{
    const char *found = name;
    for (guint i = 0; i < json_array_get_length(types); i++) {
        JsonObject *type = json_array_get_object_element(types, i);
        if (g_str_equal(member_text(type, "type"), name))
            return g_strdup(name);
        JsonArray *others = json_object_get_array_member(type, "other_names");
        for (guint other = 0; other < json_array_get_length(others); other++)
            if (g_str_equal(json_array_get_string_element(others, other), name))
                found = member_text(type, "type");
    }
    return g_strdup(found);
}

static void keep_only(JsonArray *types, const char *called)
{
    g_autofree char *name = type_called(types, called);
    for (guint i = json_array_get_length(types); i-- > 0;)
        if (!g_str_equal(member_text(json_array_get_object_element(types, i), "type"), name))
            json_array_remove_element(types, i);
}

static int units_main(char **arguments)
{
    g_autoptr(mr_error) error = NULL;
    const mr_load_options options = load_options();
    char *text = mr_units_describe(&options, &error);
    if (!text)
        return show_error(error);
    g_autoptr(JsonNode) root = take_json(text);
    JsonArray *types = json_node_get_array(root);
    if (arguments[0])
        keep_only(types, arguments[0]);
    if (arguments[0] && json_array_get_length(types) == 0)
        return complain(MR_INVALID, "there is no unit type '%s' ('millrace units' lists them)",
                        arguments[0]);
    if (flags.json)
        print_json(root);
    else if (arguments[0])
        print_type(json_array_get_object_element(types, 0));
    else
        print_list(types);
    return 0;
}

const command units_command = {
    .name = "units",
    .arguments = "[TYPE]",
    .summary = "List the unit types, or show one's attributes",
    .most = 1,
    .options = {plugin_options, json_options},
    .main = units_main,
};
