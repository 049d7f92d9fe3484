/* The Zarr format's table, and reading. */
#include "units/io/zarr/zarr.h"

#include <millrace/files.h>

typedef struct {
    zarr_node *node;
    zarr_array array;
} zarr_reader;

/* The groups around an array say what its axes mean, and replacing one would take it along. */
static void take_groups(file_reader *reader, const zarr_node *node)
{
    g_autofree char *resolved = mr_path_resolve(node->folder), *folder = g_strdup(resolved);
    g_ptr_array_add(reader->sources, g_strdup(node->file));
    g_ptr_array_add(reader->sources, g_strdup(node->folder));
    bool has_axes = false;
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        g_autoptr(zarr_node) group = zarr_is_node(folder) ? zarr_node_open(folder, NULL) : NULL;
        if (!group)
            return;
        /* As it was spelt, so that a snapshot finds it again from another place. */
        const char *last = reader->sources->pdata[reader->sources->len - 1];
        g_ptr_array_add(reader->sources, g_build_filename(last, "..", NULL));
        has_axes = has_axes || ome_take_axes(ome_image(group), resolved + (slash - folder) + 1,
                                             reader->shape.rank, reader->axes);
        reader->is_one_frame = has_axes;
    }
}

static void take_names(file_reader *reader, const zarr_node *node)
{
    JsonNode *names = notes_get(node->document, "dimension_names");
    names = note_count(names) ? names : notes_get(node->attributes, "_ARRAY_DIMENSIONS");
    for (int axis = 0; axis < reader->shape.rank; axis++)
        reader->axes[axis] = axis_of(note_text(note_item(names, axis)), 0, NULL);
    axes_from_notes(node->attributes, reader->shape.rank, reader->axes);
}

static bool zarr_open(file_reader *reader, GError **error)
{
    zarr_reader *self = reader->state = g_new0(zarr_reader, 1);
    self->node = zarr_choose(reader->path, reader->options.dataset, error);
    if (!self->node || !zarr_parse(self->node->document, &self->array, error))
        return false;
    zarr_attach(&self->array, self->node->folder);
    reader->type = self->array.chunks.type;
    reader->shape = self->array.chunks.shape;
    reader->grain = self->array.chunks.chunk;
    notes_add(reader->notes, self->node->attributes);
    take_names(reader, self->node);
    take_groups(reader, self->node);
    g_autoptr(JsonNode) fill = json_node_init_double(json_node_alloc(), reader->options.fill);
    return !reader->options.has_fill || zarr_set_fill(&self->array, fill) ||
           file_fail(error, "it holds %s, and the fill value is no such number",
                     mr_type_name(reader->type));
}

static bool zarr_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                      GError **error)
{
    return chunked_read(&((zarr_reader *)reader->state)->array.chunks, origin, block, error);
}

static void zarr_close(file_reader *reader)
{
    g_autofree zarr_reader *self = reader->state;
    zarr_detach(&self->array);
    g_clear_pointer(&self->node, zarr_node_free);
}

static GPtrArray *zarr_list(const char *path, GError **error)
{
    g_autoptr(zarr_node) root = zarr_node_open(path, error);
    if (!root)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (!root->is_array)
        zarr_find_arrays(root, false, names);
    GPtrArray *entries = g_ptr_array_new_with_free_func(file_entry_free);
    for (guint place = 0; place < names->len; place++) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(file_reader) reader =
            file_open(path, &zarr_format, &(read_options){names->pdata[place]}, &cause);
        file_entry *entry = g_new0(file_entry, 1);
        if (reader)
            *entry = (file_entry){.is_array = true,
                                  .type = reader->type,
                                  .shape = reader->shape,
                                  .grain = reader->grain};
        entry->name = names->pdata[place];
        entry->problem = cause ? g_strdup(cause->message) : NULL;
        g_ptr_array_add(entries, entry);
    }
    return entries;
}

static bool zarr_attributes(const char *path, const char *dataset, JsonObject *notes,
                            GError **error)
{
    g_autofree char *folder = g_build_filename(path, dataset, NULL);
    g_autoptr(zarr_node) node =
        zarr_is_node(folder) ? zarr_node_open(folder, error) : zarr_choose(path, dataset, error);
    if (node)
        notes_add(notes, node->attributes);
    return node != NULL;
}

const file_format zarr_format = {
    .name = "Zarr",
    .endings = ".zarr",
    .open = zarr_open,
    .read = zarr_read,
    .close = zarr_close,
    .accept = zarr_accept,
    .begin = zarr_begin,
    .reopen = zarr_reopen,
    .can_share = file_always,
    .write = zarr_write,
    .end = zarr_end,
    .attributes = zarr_attributes,
    .keeps_attributes = true,
    .size_varies = true,
    .settings = "compression level chunks shards zarr levels",
    .list = zarr_list,
    .is_folder = zarr_is_node,
    .may_replace = zarr_may_replace,
};
