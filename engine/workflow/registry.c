/* Gathering unit types, and loading the plugins that bring more. */
#include "engine/workflow/registry.h"

#include "engine/workflow/structural.h"
#include "engine/workflow/unit_file.h"
#include "units/builtin.h"

#include <gmodule.h>

/* Copies `count` of a plugin's structs, which may be shorter or longer than ours, and adds an
 * entry of zeros. */
static void *resize(registry *self, const void *given, size_t given_size, size_t size, size_t count)
{
    char *copy = graph_allocate(self->memory, (count + 1) * size, NULL);
    for (size_t place = 0; place < count; place++)
        memcpy(copy + place * size, (const char *)given + place * given_size,
               MIN(size, given_size));
    return copy;
}

/* The same for a table that ends with an entry that has no name. */
static void *resize_table(registry *self, const void *given, size_t given_size, size_t size)
{
    size_t count = 0;
    while (given && *(const char *const *)((const char *)given + count * given_size))
        count++;
    return resize(self, given, given_size, size, count);
}

static const mr_unit_type *normalise(registry *self, const mr_plugin *plugin,
                                     const mr_unit_type *given)
{
    mr_unit_type *type = resize(self, given, plugin->type_size, sizeof *type, 1);
    type->attributes =
        resize_table(self, type->attributes, plugin->attribute_size, sizeof(mr_attribute));
    if (type->tuning) {
        mr_tuning *tuning = resize(self, type->tuning, plugin->tuning_size, sizeof *tuning, 1);
        tuning->parameters =
            resize_table(self, tuning->parameters, plugin->tunable_size, sizeof(mr_tunable));
        type->tuning = tuning;
    }
    return type;
}

static bool is_structural(const mr_unit_type *type)
{
    const structural_type *const *each = structural_types;
    while (*each && &(*each)->type != type)
        each++;
    return *each;
}

/* Only those of the first release, since a plugin may be older than any other name. */
bool registry_is_reserved(const mr_unit_type *type)
{
    return is_structural(type) && type != &grad_type.type;
}

static char *find_fault(const registry *self, const mr_unit_type *type, const char *path)
{
    const mr_unit_type *earlier = g_hash_table_lookup(self->by_name, type->name);
    const char *origin = g_hash_table_lookup(self->origins, earlier);
    /* A plugin's type hides a built-in one, which may be younger than the plugin. */
    if (origin || (earlier && !path) || registry_is_reserved(earlier))
        return origin ? g_strdup_printf("clashes with the one from '%s'", origin)
                      : g_strdup("clashes with a built-in one");
    for (int place = 0; type->attributes[place].name; place++) {
        const mr_attribute *attribute = &type->attributes[place];
        const char *fault = NULL;
        if (g_strv_contains(common_keys, attribute->name))
            fault = "a name that the format keeps for itself";
        else if (attribute_place(type, attribute->name) != place)
            fault = "twice";
        else if ((unsigned)attribute->kind > MR_NAMED_VALUES)
            fault = "of a kind that this version does not know";
        else if (attribute->kind == MR_CHOICE && !attribute->choices)
            fault = "a choice without `choices`";
        else if (attribute->range && !strstr(attribute->range, ".."))
            fault = "whose range has no '..'";
        if (fault)
            return g_strdup_printf("has the attribute '%s', %s", attribute->name, fault);
    }
    return NULL;
}

const mr_unit_type *registry_find(const registry *self, const char *name, bool is_built_in)
{
    GHashTable *among = is_built_in ? self->own : self->by_name;
    const mr_unit_type *found = g_hash_table_lookup(among, name);
    g_autofree char *lower = found ? NULL : g_ascii_strdown(name, -1);
    return found ? found : g_hash_table_lookup(among, lower);
}

/* `path` is NULL for a built-in type. */
static bool enter(registry *self, const mr_unit_type *type, const char *path, mr_error **error)
{
    g_autofree char *fault = is_structural(type) ? NULL : find_fault(self, type, path);
    if (fault)
        return error_set(error, MR_INVALID, "the unit type '%s' of '%s' %s", type->name,
                         path ? path : "millrace", fault);
    if (g_hash_table_contains(self->by_name, type->name))
        g_ptr_array_remove(self->types, g_hash_table_lookup(self->by_name, type->name));
    g_ptr_array_add(self->types, (void *)type);
    g_hash_table_insert(self->by_name, (char *)type->name, (void *)type);
    if (path)
        g_hash_table_insert(self->origins, (void *)type, g_strdup(path));
    else
        g_hash_table_insert(self->own, (char *)type->name, (void *)type);
    return true;
}

bool registry_add(registry *self, const mr_plugin *plugin, const char *path, mr_error **error)
{
    const char *source = path ? path : "millrace";
    if (plugin && plugin->version != MR_PLUGIN_VERSION)
        return error_set(error, MR_INVALID,
                         "the plugin '%s' was built for version %d of the unit interface, but "
                         "this is version %d: build it again",
                         source, plugin->version, MR_PLUGIN_VERSION);
    if (!plugin || !plugin->types || plugin->type_size < offsetof(mr_unit_type, runs_code) ||
        plugin->attribute_size < offsetof(mr_attribute, help) ||
        plugin->tunable_size < offsetof(mr_tunable, gpu))
        return error_set(error, MR_INVALID, "the plugin '%s' gives no valid table of units",
                         source);
    if (!g_hash_table_add(self->plugins, (void *)plugin))
        return true;
    for (const mr_unit_type *const *given = plugin->types; *given; given++) {
        const mr_unit_type *type = normalise(self, plugin, *given);
        if (!type->name || !*type->name)
            return error_set(error, MR_INVALID, "a unit type of '%s' has no name", source);
        if (!type->define)
            return error_set(error, MR_INVALID,
                             "the unit type '%s' of '%s' has no `define` function", type->name,
                             source);
        if (!enter(self, type, path, error))
            return false;
    }
    return true;
}

/* A built-in file has no name, so that messages point at the unit that uses it. */
static bool add_file(registry *self, const document *file, const char *path, mr_error **error)
{
    const mr_unit_type *type = file ? unit_file_type(self->memory, file, path, error) : NULL;
    return type && enter(self, type, file->name, error);
}

static bool load_file(registry *self, const char *path, const char *absolute, mr_error **error)
{
    if (!g_hash_table_add(self->files, g_strdup(absolute)))
        return true;
    const char *name = graph_copy_bytes(self->memory, path, strlen(path) + 1);
    return add_file(self, document_read(self->memory, name, error), name, error);
}

bool registry_load(registry *self, const char *path, mr_error **error)
{
    /* A bare name would send the system's loader searching. */
    g_autofree char *absolute = realpath(path, NULL);
    if (!absolute || !g_file_test(absolute, G_FILE_TEST_IS_REGULAR))
        return error_set(error, MR_INVALID, "cannot load the plugin '%s': there is no such file",
                         path);
    if (is_unit_file(path))
        return load_file(self, path, absolute, error);
    GModule *module = g_module_open(absolute, G_MODULE_BIND_LOCAL);
    if (!module)
        return error_set(error, MR_INVALID, "cannot load the plugin '%s': %s", path,
                         g_module_error());
    const mr_plugin *(*entry_point)(void) = NULL;
    if (!g_module_symbol(module, "mr_plugin_entry", (void **)&entry_point) || !entry_point) {
        g_module_close(module);
        return error_set(error, MR_INVALID,
                         "'%s' is no plugin: it lacks the entry point mr_plugin_entry, which "
                         "MR_PLUGIN() defines",
                         path);
    }
    g_module_make_resident(module);
    return registry_add(self, entry_point(), path, error);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* As in $PATH, a place that does not exist is passed over. */
static bool load_place(registry *self, const char *place, mr_error **error)
{
    if (g_file_test(place, G_FILE_TEST_IS_REGULAR))
        return registry_load(self, place, error);
    g_autoptr(GDir) folder = *place ? g_dir_open(place, 0, NULL) : NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".so"))
            g_ptr_array_add(paths, g_build_filename(place, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    for (guint index = 0; index < paths->len; index++)
        if (!registry_load(self, paths->pdata[index], error))
            return false;
    return true;
}

static void release(void *memory)
{
    registry *self = memory;
    g_ptr_array_unref(self->types);
    g_hash_table_unref(self->by_name);
    g_hash_table_unref(self->own);
    g_hash_table_unref(self->files);
    g_hash_table_unref(self->origins);
    g_hash_table_unref(self->plugins);
}

registry *registry_new(graph *memory, const char *const *paths, mr_error **error)
{
    registry *self = graph_allocate(memory, sizeof *self, release);
    *self = (registry){
        .memory = memory,
        .types = g_ptr_array_new(),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .own = g_hash_table_new(g_str_hash, g_str_equal),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .plugins = g_hash_table_new(NULL, NULL),
    };
    for (const structural_type *const *each = structural_types; *each; each++)
        enter(self, &(*each)->type, NULL, NULL);
    bool loaded = registry_add(self, builtin_units(), NULL, error);
    for (const builtin_file *each = builtin_files; loaded && each->path; each++)
        loaded = add_file(self, document_parse(memory, each->text, strlen(each->text), NULL, error),
                          each->path, error);
    for (; loaded && paths && *paths; paths++)
        loaded = registry_load(self, *paths, error);
    const char *search = g_getenv("MILLRACE_PLUGIN_PATH");
    g_auto(GStrv) places = g_strsplit(search ? search : "", G_SEARCHPATH_SEPARATOR_S, -1);
    for (char **place = places; loaded && *place; place++)
        loaded = load_place(self, *place, error);
    return loaded ? self : NULL;
}
