/* millrace check: validates a workflow, and lists its units. */
#include "json.h"
#include "options.h"
#include "output.h"
#include "table.h"

static gboolean load_plugins;

static const GOptionEntry own_options[] = {
    {"load-plugins", 0, 0, G_OPTION_ARG_NONE, &load_plugins,
     "Load the plugins that the file names, which runs their code"},
    {NULL},
};

/* A row for each output, or one row for a sink. */
static void add_unit(table *rows, JsonObject *unit)
{
    const guint count = member_count(unit, "outputs");
    for (guint i = 0; i < MAX(count, 1); i++) {
        JsonObject *output = count ? member_at(unit, "outputs", i) : NULL;
        g_autofree char *shape = output ? member_shown(output, "shape") : NULL;
        table_cell(rows, "%.0f", member_number(unit, "index"));
        table_cell(rows, "%s%s%s", member_text(unit, "unit"), count > 1 ? "." : "",
                   count > 1 ? member_text(output, "name") : "");
        table_text(rows, member_text(unit, "type"));
        table_text(rows, output                         ? member_text(output, "dtype")
                         : member_flag(unit, "checked") ? ""
                                                        : "?");
        table_cell(rows, "%s%s%s", output ? "[" : "", output ? shape : "", output ? "]" : "");
    }
}

static void print_units(JsonArray *units)
{
    g_autoptr(table) rows = TABLE(">#", "unit", "type", "dtype", "shape");
    for (guint i = 0; i < json_array_get_length(units); i++)
        add_unit(rows, json_array_get_object_element(units, i));
    table_print(rows, stdout);
}

static void name_code(JsonArray *units)
{
    for (guint i = 0; i < json_array_get_length(units); i++) {
        JsonObject *unit = json_array_get_object_element(units, i);
        if (member_flag(unit, "runs_code"))
            note("unit '%s' runs code that comes with the workflow", member_text(unit, "unit"));
    }
}

static int check_main(char **arguments)
{
    g_autoptr(mr_error) error = NULL;
    mr_load_options options = load_options();
    options.skip_file_plugins = !load_plugins;
    g_autofree char *path = find_workflow(arguments[0]);
    g_autoptr(mr_workflow) workflow = mr_workflow_load(path, &options, &error);
    if (!workflow)
        return show_error(error);
    g_autoptr(JsonNode) units = take_json(mr_workflow_describe(workflow));
    if (flags.json)
        print_json(units);
    else
        print_units(json_node_get_array(units));
    fflush(stdout);
    name_code(json_node_get_array(units));
    return 0;
}

const command check_command = {
    .name = "check",
    .arguments = "FILE",
    .summary = "Validate a workflow, and show each unit's type and shape",
    .least = 1,
    .most = 1,
    .options = {setting_options, plugin_options, own_options, json_options},
    .main = check_main,
};
