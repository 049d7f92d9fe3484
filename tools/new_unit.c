/* millrace new-unit: copies one of the projects in templates/ under a new name. */
#include "json.h"
#include "options.h"
#include "output.h"
#include "text_file.h"

#include <errno.h>
#include <gio/gio.h>
#include <sys/stat.h>

static char *kind;

static const GOptionEntry own_options[] = {
    {"kind", 0, 0, G_OPTION_ARG_FILENAME, &kind, "element-wise (the default), device or host",
     "KIND"},
    {NULL},
};

typedef enum { NAME_FREE, NAME_BUILT_IN, NAME_TAKEN } name_use;

static name_use use_of(const char *name)
{
    char *text = mr_units_describe(NULL, NULL);
    g_autoptr(JsonNode) types = text ? take_json(text) : NULL;
    for (guint i = 0; types && i < json_array_get_length(json_node_get_array(types)); i++) {
        JsonObject *type = json_array_get_object_element(json_node_get_array(types), i);
        if (g_str_equal(member_text(type, "type"), name))
            return member_flag(type, "reserved") || !json_object_get_null_member(type, "plugin")
                       ? NAME_TAKEN
                       : NAME_BUILT_IN;
    }
    return NAME_FREE;
}

static char *filled_in(const char *template, const char *name)
{
    g_autoptr(GString) folder = g_string_new(mr_library_folder());
    g_string_replace(folder, "\\", "\\\\", 0);
    g_string_replace(folder, "'", "\\'", 0);
    GString *text = g_string_new(template);
    g_string_replace(text, "my_unit", name, 0);
    g_string_replace(text, "@LIBRARY_FOLDER@", folder->str, 0);
    return g_string_free(text, FALSE);
}

static int copy_template(const char *from, const char *file, const char *folder, const char *name)
{
    g_autofree char *source = g_build_filename(from, file, NULL);
    g_autoptr(GBytes) template = g_resources_lookup_data(source, 0, NULL);
    g_autofree char *text = filled_in(g_bytes_get_data(template, NULL), name);
    g_autofree char *renamed = filled_in(file, name);
    g_autofree char *path = g_build_filename(folder, renamed, NULL);
    return write_text(path, g_strchomp(text));
}

static int new_unit_main(char **arguments)
{
    const char *folder = arguments[0];
    g_autofree char *name = g_strdelimit(g_path_get_basename(folder), "-", '_');
    if (!g_regex_match_simple("^[A-Za-z][A-Za-z0-9_]{0,63}\\z", name, G_REGEX_RAW, 0))
        return complain(MR_INVALID,
                        "'%s' cannot name a unit type: use a letter, then up to 63 letters, digits "
                        "or underscores",
                        name);
    const name_use use = use_of(name);
    if (use == NAME_TAKEN)
        return complain(MR_INVALID, "there already is a unit type '%s'", name);
    g_autofree char *from = g_strconcat("/templates/", kind ? kind : "element-wise", "/", NULL);
    g_auto(GStrv) files = g_resources_enumerate_children(from, 0, NULL);
    if (!files)
        return complain(MR_INVALID, "--kind is element-wise, device or host, not '%s'", kind);
    if (mkdir(folder, 0777) != 0)
        return complain(MR_INVALID, "cannot make the folder '%s': %s", folder, g_strerror(errno));

    for (char **file = files; *file; file++)
        if (copy_template(from, *file, folder, name))
            return MR_FAILED;
    if (use == NAME_BUILT_IN)
        note("Where it is loaded, this unit will hide the built-in '%s'.", name);
    g_autofree char *quoted = g_shell_quote(folder);
    note("Made the unit '%s'. To build, run and test it:\n\n"
         "  cd %s\n"
         "  meson setup build && meson compile -C build\n"
         "  millrace run example.yaml\n"
         "  meson test -C build",
         name, g_str_equal(folder, name) ? folder : quoted);
    return 0;
}

const command new_unit_command = {
    .name = "new-unit",
    .arguments = "NAME",
    .summary = "Make a folder with a working unit of your own",
    .least = 1,
    .most = 1,
    .options = {own_options},
    .main = new_unit_main,
};
