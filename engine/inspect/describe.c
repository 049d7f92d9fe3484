/* Describing a loaded workflow, a workflow file and the unit types, as JSON. */
#include "base/json.h"
#include "engine/live/shown.h"
#include "engine/workflow/signature.h"

static void describe_unit(JsonObject *object, const unit_instance *instance, const mr_shape *shapes)
{
    json_put_text(object, "unit", instance->name);
    json_put_text(object, "type", instance->type->name);
    json_object_set_boolean_member(object, "runs_code", instance->runs_code);
    json_object_set_boolean_member(object, "checked", !instance->is_unchecked);
    JsonArray *inputs = json_put_array(object, "inputs");
    for (guint place = 0; place < instance->sources->len; place++)
        json_array_add_string_element(inputs, unit_instance_name(instance->sources->pdata[place]));
    JsonArray *outputs = json_put_array(object, "outputs");
    for (int place = 0; place < instance->output_count; place++) {
        const node *value = instance->outputs[place].value;
        if (!value)
            continue;
        JsonObject *output = json_add_object(outputs);
        json_put_text(output, "name", instance->outputs[place].name);
        json_put_text(output, "dtype", mr_type_name(value->type));
        json_object_set_member(output, "shape", json_of_shape(shapes[value->id]));
    }
}

char *mr_workflow_describe(const mr_workflow *workflow)
{
    JsonArray *units = json_array_new();
    g_autofree mr_shape *shapes = shown_shapes(workflow);
    for (guint place = 0; place < workflow->units->len; place++) {
        const unit_instance *instance = workflow->units->pdata[place];
        if (instance->is_implied)
            continue;
        JsonObject *object = json_add_object(units);
        json_object_set_int_member(object, "index", json_array_get_length(units) - 1);
        describe_unit(object, instance, shapes);
    }
    return json_finish(json_of_array(units));
}

/* The comment that follows a parameter on its line. */
static char *help_of(char *const *lines, int line_count, const tree *key, const tree *value)
{
    if (key->end_line > line_count)
        return NULL;
    const bool is_beside = value->end_line == key->end_line;
    const char *rest = lines[key->end_line - 1];
    for (int column = 1; *rest && column < (is_beside ? value : key)->end_column; column++)
        rest = g_utf8_find_next_char(rest, NULL);
    rest += strspn(rest, " \t:,[}");
    return *rest == '#' ? g_strstrip(g_strdup(rest + 1)) : NULL;
}

static void summarise_params(JsonArray *list, const document *file)
{
    g_auto(GStrv) lines = g_strsplit(file->text, "\n", -1);
    const int line_count = (int)g_strv_length(lines);
    for (int place = 0; file->params && place < file->params->count; place++) {
        const tree *key = file->params->keys[place], *value = file->params->items[place];
        g_autofree char *fallback = value->is_null ? NULL : tree_text(value);
        const bool ends_line = place + 1 == file->params->count ||
                               file->params->keys[place + 1]->end_line != key->end_line;
        g_autofree char *help = ends_line ? help_of(lines, line_count, key, value) : NULL;
        JsonObject *object = json_add_object(list);
        json_put_text(object, "name", key->text);
        json_put_text(object, "default", fallback);
        json_put_text(object, "help", help ? help : "");
    }
}

static void add_names(JsonArray *list, const tree *names)
{
    for (int place = 0; place < tree_count(names); place++)
        json_array_add_string_element(list, tree_item(names, place)->text);
}

static char *summarise(const document *file)
{
    if (!file)
        return NULL;
    JsonObject *object = json_object_new();
    g_autofree char *description = g_strdup(file->description ? file->description->text : "");
    json_put_text(object, "description", g_strstrip(description));
    summarise_params(json_put_array(object, "params"), file);
    add_names(json_put_array(object, "inputs"), file->inputs);
    JsonArray *outputs = json_put_array(object, "outputs");
    for (int place = 0; place < file->outputs->count; place++)
        json_array_add_string_element(outputs, file->outputs->keys[place]->text);
    add_names(json_put_array(object, "plugins"), file->plugins);
    return json_finish(json_of_object(object));
}

char *mr_workflow_summarise(const char *path, mr_error **error)
{
    g_autoptr(graph) memory = graph_new();
    return summarise(document_read(memory, path, error));
}

char *mr_workflow_summarise_text(const char *text, const char *name, mr_error **error)
{
    g_autoptr(graph) memory = graph_new();
    return summarise(document_parse(memory, text, strlen(text), name, error));
}

static const char *kind_name(int kind)
{
    static const char *const names[] = {
        [MR_INPUT] = "input",
        [MR_INPUTS] = "inputs",
        [MR_NAMED_INPUTS] = "named inputs",
        [MR_OUTPUT] = "output",
        [MR_INTEGER] = "integer",
        [MR_INTEGERS] = "integers",
        [MR_REAL] = "real",
        [MR_REALS] = "reals",
        [MR_FLAG] = "flag",
        [MR_TEXT] = "text",
        [MR_TEXTS] = "texts",
        [MR_CHOICE] = "choice",
        [MR_DTYPE] = "dtype",
        [MR_CODE] = "code",
        [MR_CODE_PATH] = "path",
        [MR_OUTPUT_PATH] = "text",
        [MR_NAMED_VALUES] = "named values",
    };
    if (kind == STRUCTURAL_MAPPING || kind == STRUCTURAL_UNITS)
        return "mapping";
    return names[kind == STRUCTURAL_INPUT ? MR_INPUT : kind];
}

static void describe_attribute(JsonObject *object, const mr_attribute *attribute)
{
    json_put_text(object, "name", attribute->name);
    json_put_text(object, "kind", kind_name(attribute->kind));
    json_put_text(object, "help", attribute->help ? attribute->help : "");
    json_put_text(object, "default", attribute->fallback);
    json_object_set_boolean_member(object, "required",
                                   attribute->kind != MR_OUTPUT && !attribute->optional &&
                                       !attribute->fallback);
    const char *choices = attribute->kind == MR_DTYPE ? DTYPE_CHOICES : attribute->choices;
    g_auto(GStrv) words = g_strsplit(choices ? choices : "", " ", -1);
    JsonArray *list = json_put_array(object, "choices");
    for (char **word = words; *word; word++)
        json_array_add_element(list, json_of_text(*word));
    json_put_text(object, "range", attribute->range);
}

static void describe_calls(JsonObject *object, const mr_unit_type *type, bool is_built_in)
{
    g_autofree char *call = signature_text(type, is_built_in);
    json_put_text(object, "call", call);
    g_auto(GStrv) names = signature_other_names(type, is_built_in);
    JsonArray *list = json_put_array(object, "other_names");
    for (char **name = names; *name; name++)
        json_array_add_element(list, json_of_text(*name));
}

static int compare_types(const void *a, const void *b)
{
    return strcmp((*(const mr_unit_type *const *)a)->name, (*(const mr_unit_type *const *)b)->name);
}

char *mr_units_describe(const mr_load_options *given, mr_error **error)
{
    mr_load_options options = {0};
    options_take(&options, sizeof options, given);
    g_autoptr(graph) memory = graph_new();
    const registry *known = registry_new(memory, options.plugins, error);
    if (!known)
        return NULL;
    g_ptr_array_sort(known->types, compare_types);
    JsonArray *types = json_array_new();
    for (guint place = 0; place < known->types->len; place++) {
        const mr_unit_type *type = known->types->pdata[place];
        JsonObject *object = json_add_object(types);
        json_put_text(object, "type", type->name);
        json_put_text(object, "help", type->help ? type->help : "");
        json_put_text(object, "plugin", g_hash_table_lookup(known->origins, type));
        json_object_set_boolean_member(object, "reserved", registry_is_reserved(type));
        describe_calls(object, type, !g_hash_table_contains(known->origins, type));
        JsonArray *attributes = json_put_array(object, "attributes");
        for (const mr_attribute *each = type->attributes; each->name; each++)
            if (!each->internal)
                describe_attribute(json_add_object(attributes), each);
    }
    return json_finish(json_of_array(types));
}
