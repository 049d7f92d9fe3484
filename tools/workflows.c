/* millrace workflows: the installed workflows, and their parameters. */
#include "json.h"
#include "options.h"
#include "output.h"
#include "table.h"

/* The summary of a file, with its name and path added. */
static JsonNode *summarise(const char *path, mr_error **error)
{
    char *text = mr_workflow_summarise(path, error);
    if (!text)
        return NULL;
    JsonNode *summary = take_json(text);
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *shown = g_filename_display_name(path);
    if (g_str_has_suffix(name, ".yaml"))
        *strrchr(name, '.') = '\0';
    json_object_set_string_member(json_node_get_object(summary), "name", name);
    json_object_set_string_member(json_node_get_object(summary), "path", shown);
    return summary;
}

static void print_parameters(JsonObject *workflow)
{
    print_safely(stdout, "%s\n\n", member_text(workflow, "path"));
    print_paragraph(member_text(workflow, "description"));
    if (member_count(workflow, "params") == 0)
        return;
    g_autoptr(table) rows = TABLE("parameter", "default", "meaning");
    for (guint i = 0; i < member_count(workflow, "params"); i++) {
        JsonObject *parameter = member_at(workflow, "params", i);
        const bool is_required = json_object_get_null_member(parameter, "default");
        table_text(rows, member_text(parameter, "name"));
        table_text(rows, is_required ? "required" : member_text(parameter, "default"));
        table_text(rows, member_text(parameter, "help"));
    }
    printf("\n");
    table_wrap(rows, PAGE_WIDTH);
    table_print(rows, stdout);
}

static int show_one(const char *name)
{
    if (check_workflow_name(name))
        return MR_INVALID;
    g_autofree char *path = find_workflow(name);
    g_autoptr(mr_error) error = NULL;
    g_autoptr(JsonNode) summary = summarise(path, &error);
    if (!summary)
        return show_error(error);
    if (flags.json)
        print_json(summary);
    else
        print_parameters(json_node_get_object(summary));
    return 0;
}

/* Without their endings, so that a name comes before those that extend it. */
static int compare_paths(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    g_autofree char *left = g_strndup(first, strlen(first) - strlen(".yaml"));
    g_autofree char *right = g_strndup(second, strlen(second) - strlen(".yaml"));
    return strcmp(left, right);
}

static GPtrArray *installed_paths(void)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_build_filename(mr_data_folder(), "workflows", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".yaml"))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static int show_all(void)
{
    g_autoptr(GPtrArray) paths = installed_paths();
    if (paths->len == 0)
        return complain(MR_FAILED, "no workflows are installed in %s", mr_data_folder());
    g_autoptr(JsonArray) list = json_array_new();
    g_autoptr(table) rows = TABLE("workflow", "summary");
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(mr_error) error = NULL;
        JsonNode *summary = summarise(paths->pdata[i], &error);
        if (!summary)
            return show_error(error);
        json_array_add_element(list, summary);
        table_text(rows, member_text(json_node_get_object(summary), "name"));
        table_summary(rows, member_text(json_node_get_object(summary), "description"));
    }
    table_wrap(rows, PAGE_WIDTH);
    if (flags.json)
        print_json_rows(list);
    else
        table_print(rows, stdout);
    return 0;
}

static int workflows_main(char **arguments)
{
    return arguments[0] ? show_one(arguments[0]) : show_all();
}

const command workflows_command = {
    .name = "workflows",
    .arguments = "[NAME]",
    .summary = "List the installed workflows, or show one's parameters",
    .most = 1,
    .options = {json_options},
    .main = workflows_main,
};
