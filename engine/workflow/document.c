/* Reading a workflow file, and checking the keys at its top. */
#include "engine/workflow/document.h"

#include "base/nearest.h"
#include "engine/expr/expression.h"

#include <errno.h>
#include <stdio.h>

#define REFUSE(where, ...) error_set_at(error, MR_INVALID, where, NULL, __VA_ARGS__)

char *document_key_hint(const tree *mapping, int place, const char *const *known)
{
    const char *key = mapping->keys[place]->text;
    const bool is_stray = mapping->is_flow && mapping->items[place]->is_null;
    const char *sign = strpbrk(key, ":=");
    if (is_stray && sign && sign == key + expression_name_length(key) && sign > key)
        return g_strdup("; a key ends with a colon and a space");
    if (is_stray && place > 0)
        return g_strdup("; inside {...} a comma ends a value, so quote the value before it, or "
                        "put a list in [brackets]");
    nearest_name search = {.wanted = key};
    for (const char *const *name = known; *name; name++)
        nearest_offer(&search, *name);
    if (search.best)
        return g_strdup(nearest_hint(&search).text);
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    return *known ? g_strdup_printf("; there are: %s", list) : g_strdup("; there are none");
}

static bool check_version(const tree *version, mr_error **error)
{
    if (!version)
        return true;
    g_autofree char *text = tree_text(version);
    element number;
    const size_t length = expression_number(text, &number);
    if (length && !text[length] && number.number == DOCUMENT_VERSION)
        return true;
    if (length && creal(number.number) > DOCUMENT_VERSION)
        return REFUSE(version->where,
                      "the workflow has format %s, but Millrace %s reads only up to format %d",
                      text, mr_version(), DOCUMENT_VERSION);
    return REFUSE(version->where, "`millrace` must be the format's version, %d, not '%s'",
                  DOCUMENT_VERSION, text);
}

static bool check_keys(const tree *root, mr_error **error)
{
    static const char *const known[] = {"millrace", "description", "params", "inputs",
                                        "outputs",  "plugins",     "units",  "attributes",
                                        "resumes",  NULL};
    for (int place = 0; place < root->count; place++) {
        const tree *key = root->keys[place];
        if (g_strv_contains(known, key->text))
            continue;
        g_autofree char *hint = tree_get(root->items[place], "type")
                                    ? g_strdup("; units go under `units:`, indented")
                                    : document_key_hint(root, place, known);
        return REFUSE(key->where, "unknown key '%s'%s", key->text, hint);
    }
    return true;
}

static bool check_count(const tree *names, const char *key, mr_error **error)
{
    return !names || names->count <= DOCUMENT_MAX_NAMES ||
           REFUSE(names->where, "`%s` has more than %d names", key, DOCUMENT_MAX_NAMES);
}

static bool check_names(const tree *list, const char *key, mr_error **error)
{
    for (int place = 0; place < tree_count(list); place++) {
        const tree *item = tree_item(list, place);
        if (item->kind != TREE_SCALAR || item->is_null)
            return REFUSE(item->where, "`%s` must be a list of names, but here is %s", key,
                          tree_kind_name(item));
    }
    return check_count(list, key, error);
}

/* `outputs: [a, b]` means `outputs: {a: a, b: b}`. */
static const tree *map_outputs(graph *memory, const tree *outputs, mr_error **error)
{
    if (outputs && outputs->kind == TREE_MAPPING)
        return check_count(outputs, "outputs", error) ? outputs : NULL;
    if (!check_names(outputs, "outputs", error))
        return NULL;
    const tree *const *names = outputs && outputs->kind == TREE_LIST ? outputs->items : &outputs;
    return tree_new_collection(memory, tree_count(outputs), names, names, (position){0});
}

static bool holds_mapping(const tree *value)
{
    for (int place = 0; value->kind == TREE_LIST && place < value->count; place++)
        if (holds_mapping(value->items[place]))
            return true;
    return value->kind == TREE_MAPPING;
}

static bool check_params(const tree *params, mr_error **error)
{
    if (params && params->kind != TREE_MAPPING)
        return REFUSE(params->where, "`params` must map names to their defaults, but it is %s",
                      tree_kind_name(params));
    for (int place = 0; params && place < params->count; place++) {
        const tree *key = params->keys[place];
        if (!*key->text || key->text[expression_name_length(key->text)])
            return REFUSE(key->where,
                          "the parameter '%s' needs a name of letters, digits and '_' that starts "
                          "with no digit%s",
                          key->text, params->is_flow ? "; quote the value if it has a comma" : "");
        if (holds_mapping(params->items[place]))
            return REFUSE(params->items[place]->where,
                          "the parameter '%s' must be text or a list, not a mapping", key->text);
    }
    return true;
}

static bool check_parts(const document *self, const tree *root, mr_error **error)
{
    if (self->description && self->description->kind != TREE_SCALAR)
        return REFUSE(self->description->where, "`description` must be text; quote the value");
    if (!self->units && !self->outputs->count)
        return REFUSE(root->where, "the workflow has no `units`");
    return check_params(self->params, error) && check_names(self->inputs, "inputs", error) &&
           check_names(self->plugins, "plugins", error) &&
           check_names(self->resumes, "resumes", error);
}

static const tree *part(const tree *root, const char *key)
{
    const tree *found = tree_get(root, key);
    return found && !found->is_null ? found : NULL;
}

const document *document_parse(graph *memory, const char *text, size_t length, const char *name,
                               mr_error **error)
{
    if (length > (size_t)DOCUMENT_MAX_MIB << 20) {
        error_set(error, MR_INVALID, "the workflow '%s' is larger than %d MiB", name,
                  DOCUMENT_MAX_MIB);
        return NULL;
    }
    const tree *root = tree_parse(memory, text, length, name, error);
    if (root && root->kind != TREE_MAPPING) {
        REFUSE(root->where, "a workflow is a mapping with the key `units`, but this is %s",
               root->is_null ? "empty" : tree_kind_name(root));
        return NULL;
    }
    if (!root || !check_version(part(root, "millrace"), error) || !check_keys(root, error))
        return NULL;
    document *made = graph_allocate(memory, sizeof(document) + length + 1, NULL);
    *made = (document){
        .name = name,
        .text = memcpy(made + 1, text, length),
        .length = length,
        .description = part(root, "description"),
        .params = part(root, "params"),
        .inputs = part(root, "inputs"),
        .outputs = map_outputs(memory, part(root, "outputs"), error),
        .plugins = part(root, "plugins"),
        .units = part(root, "units"),
        .attributes = part(root, "attributes"),
        .resumes = part(root, "resumes"),
    };
    return made->outputs && check_parts(made, root, error) ? made : NULL;
}

/* Stops just past the limit, since the file may be a pipe without end. */
static GString *read_limited(const char *path, mr_error **error)
{
    FILE *file = fopen(path, "rbe");
    g_autoptr(GString) text = g_string_new(NULL);
    char block[16384];
    for (size_t got = 1; file && got && text->len <= (size_t)DOCUMENT_MAX_MIB << 20;) {
        got = fread(block, 1, sizeof block, file);
        g_string_append_len(text, block, (gssize)got);
    }
    const bool failed = !file || ferror(file);
    if (failed)
        error_set(error, MR_INVALID, "cannot read the workflow '%s': %s", path, g_strerror(errno));
    if (file)
        fclose(file);
    return failed ? NULL : g_steal_pointer(&text);
}

const document *document_read(graph *memory, const char *path, mr_error **error)
{
    g_autoptr(GString) text = read_limited(path, error);
    return text ? document_parse(memory, text->str, text->len, path, error) : NULL;
}

char *expand_home(const char *text)
{
    return g_str_has_prefix(text, "~/") ? g_strconcat(g_get_home_dir(), text + 1, NULL)
                                        : g_strdup(text);
}

char *document_resolve(const document *self, const char *path)
{
    g_autofree char *whole = expand_home(path);
    if (g_path_is_absolute(whole) || !strchr(self->name, G_DIR_SEPARATOR))
        return g_steal_pointer(&whole);
    g_autofree char *folder = g_path_get_dirname(self->name);
    return g_build_filename(folder, whole, NULL);
}
