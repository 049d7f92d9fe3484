/* millrace inspect: shows the datasets, shapes and types in a data file. */
#include "json.h"
#include "options.h"
#include "output.h"
#include "table.h"

static void add_row(table *rows, JsonObject *dataset, bool is_named)
{
    if (is_named)
        table_text(rows, member_text(dataset, "name"));
    mr_array array = {.shape.rank = (int)member_count(dataset, "shape")};
    const bool is_array = mr_type_parse(member_text(dataset, "dtype"), &array.type);
    mr_shape grain = array.shape;
    for (int axis = 0; axis < array.shape.rank; axis++) {
        array.shape.extent[axis] =
            json_array_get_int_element(json_object_get_array_member(dataset, "shape"), axis);
        grain.extent[axis] =
            json_array_get_int_element(json_object_get_array_member(dataset, "grain"), axis);
    }
    table_text(rows, member_text(dataset, "dtype"));
    table_text(rows, is_array ? mr_shape_text(array.shape).text : "");
    table_text(rows, is_array && mr_shape_count(array.shape) >= 0
                         ? size_text((double)mr_array_bytes(&array)).text
                         : "");
    if (*member_text(dataset, "problem") || mr_shape_count(grain) == 1)
        table_text(rows, member_text(dataset, "problem"));
    else
        table_cell(rows, "read in blocks of %s", mr_shape_text(grain).text);
}

/* The workflow's text is left to --json. */
static void show_origin(JsonObject *record)
{
    print_safely(stdout, "  made by Millrace %s from %s", member_text(record, "version"),
                 member_text(record, "workflow"));
    JsonNode *given = json_object_get_member(record, "parameters");
    JsonObject *parameters =
        given && JSON_NODE_HOLDS_OBJECT(given) ? json_node_get_object(given) : NULL;
    g_autoptr(GList) names = parameters ? json_object_get_members(parameters) : NULL;
    for (const GList *name = names; name; name = name->next)
        print_safely(stdout, "%s %s=%.200s", name->prev ? "," : ", with", (char *)name->data,
                     member_text(parameters, name->data));
    putchar('\n');
}

static void show_attributes(JsonObject *owner, const char *title)
{
    JsonObject *attributes = json_object_get_object_member(owner, "attributes");
    g_autoptr(GList) names = json_object_get_members(attributes);
    if (names) {
        print_safely(stdout, "Attributes%s%s", *title ? " of " : "", title);
        puts(":");
    }
    for (const GList *name = names; name; name = name->next) {
        JsonNode *value = json_object_get_member(attributes, name->data);
        if (!g_str_equal(name->data, "millrace") || !JSON_NODE_HOLDS_OBJECT(value)) {
            g_autofree char *shown = member_shown(attributes, name->data);
            print_safely(stdout, "  %s: %.200s%s", (char *)name->data, shown,
                         strlen(shown) > 200 ? " ..." : "");
            putchar('\n');
        } else if (*member_text(json_node_get_object(value), "version")) {
            show_origin(json_node_get_object(value));
        }
    }
}

static int inspect_main(char **arguments)
{
    g_autoptr(mr_error) error = NULL;
    /* This loads the plugins, which may add formats. */
    const mr_load_options options = load_options();
    char *types = mr_units_describe(&options, &error);
    char *text = types ? mr_file_describe(arguments[0], &error) : NULL;
    mr_free(types);
    if (!text)
        return show_error(error);
    g_autoptr(JsonNode) root = take_json(text);
    if (flags.json) {
        print_json(root);
        return 0;
    }
    JsonObject *file = json_node_get_object(root);
    JsonArray *warnings = json_object_get_array_member(file, "warnings");
    for (guint place = 0; place < json_array_get_length(warnings); place++)
        terminal.notify(
            &(mr_event){MR_EVENT_WARNING, json_array_get_string_element(warnings, place)},
            terminal.user);

    const bool is_named = *member_text(member_at(file, "datasets", 0), "name");
    const int files = (int)member_number(file, "files");
    print_safely(stdout, "%s: %s", member_text(file, "path"), member_text(file, "format"));
    if (files > 1)
        printf(", %d files%s", files, is_named ? ", of which the first holds" : "");
    putchar('\n');
    g_autoptr(table) rows = is_named ? TABLE("dataset", "dtype", "shape", ">size", "")
                                     : TABLE("dtype", "shape", ">size", "");
    for (guint place = 0; place < member_count(file, "datasets"); place++)
        add_row(rows, member_at(file, "datasets", place), is_named);
    table_print(rows, stdout);
    show_attributes(file, "/");
    for (guint place = 0; place < member_count(file, "datasets"); place++)
        show_attributes(member_at(file, "datasets", place),
                        member_text(member_at(file, "datasets", place), "name"));
    return 0;
}

const command inspect_command = {
    .name = "inspect",
    .arguments = "FILE",
    .summary = "Show the datasets, shapes and types in a data file, folder or glob",
    .least = 1,
    .most = 1,
    .options = {plugin_options, json_options},
    .main = inspect_main,
};
