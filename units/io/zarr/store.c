/* Finding one's way in a Zarr store: its arrays, groups and attributes. */
#include "units/io/zarr/zarr.h"

#include "units/io/flat.h"

#include <dirent.h>
#include <unistd.h>

enum { MOST_DOCUMENT_BYTES = 64 << 20, MOST_DEPTH = 8, MOST_NODES = 100000, MOST_LISTED = 30 };

static const char *const documents[] = {"zarr.json", ".zarray", ".zgroup", NULL};

static char *find_document(const char *folder)
{
    for (const char *const *name = documents; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

bool zarr_is_node(const char *folder)
{
    g_autofree char *path = find_document(folder);
    return path != NULL;
}

static JsonObject *read_document(const char *path, GError **error)
{
    int descriptor;
    int64_t size;
    g_autofree char *text = NULL;
    const bool is_read =
        file_open_descriptor(path, &descriptor, &size, error) &&
        (size <= MOST_DOCUMENT_BYTES || file_fail(error, "it is larger than 64 MiB")) &&
        read_bytes(&descriptor, text = g_malloc0(size + 1), size, 0, error);
    if (descriptor >= 0)
        close(descriptor);
    JsonObject *document = is_read ? notes_parse_object(text, error) : NULL;
    if (!document)
        g_prefix_error(error, is_read ? "'%s' " : "'%s': ", path);
    return document;
}

zarr_node *zarr_node_open(const char *folder, GError **error)
{
    g_autoptr(zarr_node) self = g_new0(zarr_node, 1);
    self->folder = g_strdup(folder);
    self->attributes = json_object_new();
    self->file = find_document(folder);
    if (!self->file && access(folder, R_OK | X_OK) != 0 && g_file_test(folder, G_FILE_TEST_IS_DIR))
        file_fail(error, "its folder may not be read");
    if (!self->file)
        file_fail(error, "it is no Zarr store, or one that was not finished: it is no folder with "
                         "a zarr.json, .zarray or .zgroup");
    if (!self->file || !(self->document = read_document(self->file, error)))
        return NULL;
    if (g_str_has_suffix(self->file, documents[0])) {
        self->is_array = g_strcmp0(note_text(notes_get(self->document, "node_type")), "group") != 0;
        notes_add(self->attributes, note_object(notes_get(self->document, "attributes")));
        return g_steal_pointer(&self);
    }
    self->is_array = g_str_has_suffix(self->file, documents[1]);
    g_autofree char *path = g_build_filename(folder, ".zattrs", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&self);
    g_autoptr(JsonObject) attributes = read_document(path, error);
    notes_add(self->attributes, attributes);
    return attributes ? g_steal_pointer(&self) : NULL;
}

void zarr_node_free(zarr_node *node)
{
    g_clear_pointer(&node->document, json_object_unref);
    json_object_unref(node->attributes);
    g_free(node->folder);
    g_free(node->file);
    g_free(node);
}

/* Links may lead in a circle, so both the depth and the visits are bounded. */
static void walk(const char *folder, const char *prefix, bool as_images, GPtrArray *names,
                 int depth, int *visits)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && *visits < MOST_NODES && (name = g_dir_read_name(listing));) {
        g_autofree char *inner = g_build_filename(folder, name, NULL);
        if (!zarr_is_node(inner))
            continue;
        ++*visits;
        g_autofree char *path = g_strconcat(prefix, "/", name, NULL);
        g_autoptr(zarr_node) node = zarr_node_open(inner, NULL);
        if (!node || node->is_array || (as_images && ome_image(node)))
            g_ptr_array_add(names, g_steal_pointer(&path));
        else if (depth < MOST_DEPTH)
            walk(inner, path, as_images, names, depth + 1, visits);
    }
}

static int in_order(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void zarr_find_arrays(const zarr_node *group, bool as_images, GPtrArray *names)
{
    walk(group->folder, "", as_images, names, 0, &(int){0});
    g_ptr_array_sort(names, in_order);
}

static void refuse_choice(const char *what, const GPtrArray *names, GError **error)
{
    g_autoptr(GString) text = g_string_new(names->len ? "" : " no array");
    for (guint place = 0; place < MIN(names->len, MOST_LISTED); place++)
        g_string_append_printf(text, "%s %s", place ? "," : "", (char *)names->pdata[place]);
    file_fail(error, "%sit has%s%s", what, text->str,
              names->len > MOST_LISTED ? " and more, which `millrace inspect` lists" : "");
}

static const char *level_path(const zarr_node *image, const char *number)
{
    g_autofree char *key = g_strdup_printf("datasets/%s/path", number);
    return note_text(notes_find(ome_image(image), key));
}

/* An image's levels may have any names, so IMAGE/1 means its second whatever that is called. */
static char *numbered_level(const char *meant)
{
    g_autofree char *folder = g_path_get_dirname(meant), *number = g_path_get_basename(meant);
    g_autoptr(zarr_node) image = zarr_node_open(folder, NULL);
    const char *level = image ? level_path(image, number) : NULL;
    return level ? g_build_filename(folder, level, NULL) : NULL;
}

static zarr_node *choose(const char *folder, const char *dataset, int depth, GError **error)
{
    g_autofree char *meant = g_build_filename(folder, dataset, NULL);
    const bool is_there = zarr_is_node(meant);
    g_autoptr(zarr_node) node = zarr_node_open(is_there ? meant : folder, error);
    /* A workflow that serves HDF5 files too passes their kind of name to a lone array. */
    if (!node || node->is_array)
        return g_steal_pointer(&node);
    const char *level = is_there ? level_path(node, "0") : NULL;
    if (level && depth < MOST_DEPTH)
        return choose(meant, level, depth + 1, error);
    g_autofree char *by_number = is_there ? NULL : numbered_level(meant);
    if (by_number && depth < MOST_DEPTH)
        return choose(by_number, "", depth + 1, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    zarr_find_arrays(node, is_there, names);
    if (is_there && names->len == 1 && depth < MOST_DEPTH)
        return choose(meant, names->pdata[0], depth + 1, error);
    g_autofree char *absence = g_strdup_printf("there is no dataset %s; ", dataset);
    refuse_choice(!is_there    ? absence
                  : names->len ? "say which dataset to read; "
                               : "",
                  names, error);
    return NULL;
}

zarr_node *zarr_choose(const char *folder, const char *dataset, GError **error)
{
    return choose(folder, dataset ? dataset : "", 0, error);
}

/* Whether an array or image might have such an entry. */
static bool is_own(const char *name)
{
    return g_strv_contains(documents, name) || !name[strspn(name, "c0123456789.")] ||
           g_strv_contains((const char *[]){".zattrs", ".zmetadata", ".DS_Store", NULL}, name);
}

/* The path of something in a folder, at any depth, that is no part of an array or image. */
static char *find_foreign(const char *folder, int depth)
{
    DIR *listing = opendir(folder);
    char *found = NULL;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!is_own(name)) {
            found = g_strdup(name);
        } else if (*name != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                   depth <= MR_MAX_RANK + 1) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            g_autofree char *inner = find_foreign(path, depth + 1);
            found = inner ? g_build_filename(name, inner, NULL) : NULL;
        }
    }
    if (listing)
        closedir(listing);
    return found;
}

bool zarr_may_replace(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing)
        return file_fail(error, "it is no folder that can be read, and so no Zarr store");
    const char *name = g_dir_read_name(listing);
    g_autoptr(zarr_node) node = name ? zarr_node_open(folder, NULL) : NULL;
    if (name && (!node || (!node->is_array && !ome_image(node))))
        return file_fail(error,
                         "it is a folder, and no Zarr array or image, so other work could be "
                         "lost; remove it, or give the output another path");
    g_autofree char *foreign = find_foreign(folder, 0);
    if (foreign && strstr(foreign, ".millrace-partial"))
        return file_fail(error,
                         "another output lies within it, and would be lost when it is replaced");
    return !foreign || file_fail(error,
                                 "it holds '%s', which this workflow does not write, so other work "
                                 "could be lost; give the output another path",
                                 foreign);
}
