/* millrace devices: lists the devices, or shows some in full. */
#include "chosen.h"
#include "json.h"
#include "options.h"
#include "output.h"
#include "table.h"

/* The end of a property's name tells its unit. */
static char *value_text(JsonObject *object, const char *name)
{
    const GType type = json_node_get_value_type(json_object_get_member(object, name));
    if (type == G_TYPE_BOOLEAN)
        return g_strdup(member_flag(object, name) ? "yes" : "no");
    if (type == G_TYPE_STRING || type == JSON_TYPE_ARRAY)
        return member_shown(object, name);
    const double number = member_number(object, name);
    if (g_str_has_suffix(name, "_bytes"))
        return g_strdup(size_text(number).text);
    if (g_str_has_suffix(name, "_bytes_per_second"))
        return g_strdup_printf("%.1f GB/s", number * 1e-9);
    return g_strdup_printf(type == G_TYPE_DOUBLE ? "%.3f" : "%.0f", number);
}

static void add_properties(table *rows, JsonObject *object, const char *prefix)
{
    g_autoptr(GList) names = json_object_get_members(object);
    for (const GList *each = names; each; each = each->next) {
        const char *name = each->data;
        JsonNode *node = json_object_get_member(object, name);
        if (JSON_NODE_HOLDS_OBJECT(node)) {
            g_autofree char *inner = g_strconcat(prefix, name, ".", NULL);
            add_properties(rows, json_node_get_object(node), inner);
        } else {
            g_autofree char *value = value_text(object, name);
            table_cell(rows, "%s%s", prefix, name);
            table_text(rows, value);
        }
    }
}

static void show_in_full(JsonNode *description)
{
    g_autoptr(table) rows = TABLE("", "");
    add_properties(rows, json_node_get_object(description), "");
    table_wrap(rows, PAGE_WIDTH);
    table_print(rows, stdout);
}

static void show_list(const chosen_devices *chosen)
{
    g_autoptr(table) rows =
        TABLE("id", "type", "name", ">units", ">MHz", ">memory", "f64", ">f32 rating", "driver");
    for (int i = 0; i < chosen->count; i++) {
        g_autoptr(JsonNode) summary =
            take_json(mr_devices_summarise(chosen->devices, chosen->places[i]));
        JsonObject *device = json_node_get_object(summary);
        JsonObject *ratings = json_object_get_object_member(device, "ratings");
        const char *twin = member_text(device, "same_card_as");
        table_text(rows, member_text(device, "id"));
        table_text(rows, member_text(device, "type"));
        table_cell(rows, *twin ? "%s (also %s)" : "%s%s", member_text(device, "name"), twin);
        const char *names[] = {"compute_units", "clock_mhz", "memory_bytes",
                               "f64",           "f32",       "driver"};
        for (size_t column = 0; column < G_N_ELEMENTS(names); column++) {
            const char *name = names[column];
            JsonObject *holder = json_object_has_member(device, name) ? device : ratings;
            g_autofree char *value =
                json_object_has_member(holder, name) ? value_text(holder, name) : NULL;
            table_text(rows, value ? value : "-");
        }
    }
    table_print(rows, stdout);
}

static void show_faults(const chosen_devices *chosen)
{
    for (int i = 0; i < chosen->count; i++) {
        g_autoptr(JsonNode) summary =
            take_json(mr_devices_summarise(chosen->devices, chosen->places[i]));
        JsonObject *device = json_node_get_object(summary);
        if (*member_text(device, "fault"))
            print_safely(stdout, "%s is not used, since %s. `millrace rate` tests it again\n",
                         member_text(device, "id"), member_text(device, "fault"));
    }
}

static void show_notes(JsonObject *survey)
{
    for (guint i = 0; i < member_count(survey, "backends"); i++) {
        JsonObject *backend = member_at(survey, "backends", i);
        JsonArray *notes = json_object_get_array_member(backend, "notes");
        for (guint j = 0; j < json_array_get_length(notes); j++)
            print_safely(stdout, "%s: %s\n", member_text(backend, "name"),
                         json_array_get_string_element(notes, j));
    }
}

static void show_host_briefly(void)
{
    g_autoptr(JsonNode) description = take_json(mr_host_describe());
    JsonObject *host = json_node_get_object(description);
    const double cores = member_number(host, "cores");
    print_safely(stdout, "host: %s, %.0f core%s, %s free\n", member_text(host, "name"), cores,
                 cores == 1 ? "" : "s", size_text(member_number(host, "free_memory_bytes")).text);
}

static void show_workarounds(JsonObject *survey)
{
    g_autoptr(table) rows = TABLE("vendor", "workaround", "reason");
    for (guint i = 0; i < member_count(survey, "workarounds"); i++) {
        JsonObject *entry = member_at(survey, "workarounds", i);
        const char *value = member_text(entry, "value");
        table_text(rows, member_text(entry, "vendor"));
        table_cell(rows, "%s%s%s", member_text(entry, "variable"), *value ? "=" : " unset", value);
        table_text(rows, member_text(entry, "reason"));
    }
    if (member_count(survey, "workarounds")) {
        putchar('\n');
        table_print(rows, stdout);
    }
}

static void print_descriptions(const chosen_devices *chosen)
{
    g_autoptr(JsonArray) list = json_array_new();
    for (int i = 0; i < chosen->count; i++)
        json_array_add_element(list,
                               take_json(mr_devices_describe(chosen->devices, chosen->places[i])));
    if (flags.json)
        print_json_rows(list);
    for (int i = 0; !flags.json && i < chosen->count; i++) {
        fputs(i ? "\n" : "", stdout);
        show_in_full(json_array_get_element(list, i));
    }
}

/* Having no device is an answer here, and not a failure. */
static int show_all(void)
{
    g_auto(chosen_devices) all = {0};
    g_autoptr(mr_error) error = NULL;
    if (!chosen_find(&all, "all", false, &error))
        print_safely(flags.json ? stderr : stdout, "%s\n", error->message);
    if (flags.json) {
        print_descriptions(&all);
        return 0;
    }
    g_autoptr(JsonNode) survey = take_json(mr_devices_survey(all.devices));
    if (all.count) {
        show_list(&all);
        putchar('\n');
        show_faults(&all);
        show_notes(json_node_get_object(survey));
    }
    show_host_briefly();
    show_workarounds(json_node_get_object(survey));
    return 0;
}

static int devices_main(char **arguments)
{
    const char *spec = arguments[0];
    if (spec && g_ascii_strcasecmp(spec, "host") == 0) {
        g_autoptr(JsonNode) host = take_json(mr_host_describe());
        (flags.json ? print_json : show_in_full)(host);
        return 0;
    }
    if (!spec)
        return show_all();
    g_auto(chosen_devices) chosen = {0};
    g_autoptr(mr_error) error = NULL;
    if (!chosen_find(&chosen, spec, true, &error))
        return show_error(error);
    print_descriptions(&chosen);
    return 0;
}

const command devices_command = {
    .name = "devices",
    .arguments = "[SPEC | host]",
    .summary = "List the devices, or show some in full",
    .most = 1,
    .options = {json_options, workaround_options},
    .main = devices_main,
};
