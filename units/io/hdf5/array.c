/* Opening a dataset and its sources, and what reading them is like wherever the data lies. */
#include "units/io/hdf5/array.h"

#include "units/io/flat.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

/* Virtual datasets may well lead in a circle. */
enum { MOST_DEPTH = 8 };

static void array_free(hdf5_array *self)
{
    g_clear_pointer(&self->stored, stored_free);
    g_clear_pointer(&self->mappings, g_array_unref);
    g_free(self->path);
    g_free(self->name);
    g_free(self->holder);
    g_free(self->absence);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hdf5_array, array_free)

void tree_add_file(hdf5_tree *tree, const char *path)
{
    g_hash_table_add(tree->files, g_strdup(path));
}

/* Looks for a file that another names where the library would, and in the same order. */
static char *find_file(const char *owner, const char *name, const char *variable)
{
    if (g_path_is_absolute(name) && g_file_test(name, G_FILE_TEST_EXISTS))
        return g_strdup(name);
    g_autofree char *relative =
        g_path_is_absolute(name) ? g_path_get_basename(name) : g_strdup(name);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) prefixes = g_strsplit(g_getenv(variable) ? g_getenv(variable) : "", ":", -1);
    for (char **prefix = prefixes; *prefix; prefix++)
        if (**prefix)
            g_ptr_array_add(folders, hdf5_prefix_folder(*prefix, owner));
    g_ptr_array_add(folders, g_path_get_dirname(owner));
    g_ptr_array_add(folders, g_strdup("."));
    g_autofree char *real = realpath(owner, NULL);
    g_ptr_array_add(folders, g_path_get_dirname(real ? real : owner));
    for (guint place = 0; place < folders->len; place++) {
        const char *folder = folders->pdata[place];
        g_autofree char *path = g_build_filename(strcmp(folder, ".") ? folder : "", relative, NULL);
        /* A file behind a folder that may not be searched is not missing. */
        if (access(path, F_OK) == 0 || errno == EACCES)
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The last link into another file that was followed. */
typedef struct {
    hdf5_tree *tree;
    char *from, *to;
} link_trail;

static herr_t note_link(const char *from, G_GNUC_UNUSED const char *group, const char *to,
                        G_GNUC_UNUSED const char *object, G_GNUC_UNUSED unsigned *flags,
                        G_GNUC_UNUSED hid_t access, void *data)
{
    link_trail *trail = data;
    tree_add_file(trail->tree, from);
    g_free(trail->from);
    g_free(trail->to);
    trail->from = g_strdup(from);
    trail->to = g_strdup(to);
    return 0;
}

/* After a dataset has failed to open, sets either its absence or the error. */
static void explain_failure(hdf5_array *self, const link_trail *trail, GError **error)
{
    const bool is_absent = hdf5_found_nothing();
    g_autoptr(GError) cause = NULL;
    hdf5_fail(&cause);
    g_autofree char *linked =
        trail->to ? find_file(trail->from, trail->to, "HDF5_EXT_PREFIX") : NULL;
    if (trail->to && !linked) {
        self->absence = g_strdup_printf("the linked file '%s' is missing", trail->to);
        return;
    }
    g_autoptr(GError) linked_cause = NULL;
    if (linked) {
        tree_add_file(self->tree, linked);
        hdf5_drop(hdf5_open_file(linked, &linked_cause));
    }
    if (linked_cause)
        file_fail(error, "is linked to '%s': %s", linked, linked_cause->message);
    else if (is_absent)
        self->absence = g_strdup_printf("'%s' has no dataset %s", self->path, self->name);
    else
        file_fail(error, "cannot be opened: %s", cause->message);
}

static hid_t open_dataset(hdf5_array *self, hid_t file, GError **error)
{
    link_trail trail = {self->tree};
    g_auto(hdf5_handle) access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, note_link, &trail);
    const hid_t dataset = H5Dopen2(file, self->name, access);
    if (dataset < 0)
        explain_failure(self, &trail, error);
    g_free(trail.from);
    g_free(trail.to);
    return dataset;
}

static void take_fill_value(hdf5_array *self, hid_t dataset, hid_t creation)
{
    H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
    if (H5Pfill_value_defined(creation, &kind) < 0 || kind != H5D_FILL_VALUE_USER_DEFINED)
        return;
    g_auto(hdf5_handle) stored = H5Dget_type(dataset);
    g_auto(hdf5_handle) memory = hdf5_memory_type(stored, &self->type);
    self->has_fill = H5Pget_fill_value(creation, memory, &self->fill) >= 0;
}

static bool examine(hdf5_array *self, hid_t file, GError **error)
{
    tree_add_file(self->tree, self->path);
    g_auto(hdf5_handle) dataset = open_dataset(self, file, error);
    if (dataset < 0)
        return self->absence != NULL;
    g_auto(hdf5_handle) creation = H5Dget_create_plist(dataset);
    file_entry entry = {0};
    hdf5_describe(dataset, creation, &entry);
    g_autofree char *problem = entry.problem;
    if (problem)
        return file_fail(error, "%s", problem);
    self->type = entry.type;
    self->shape = entry.shape;
    self->grain = entry.grain;
    self->holder = hdf5_file_name(dataset);
    tree_add_file(self->tree, self->holder);
    take_fill_value(self, dataset, creation);
    if (H5Pget_layout(creation) != H5D_VIRTUAL) {
        const hid_t given = dataset;
        dataset = H5I_INVALID_HID;
        return stored_open(self, file, given, creation, error);
    }
    if (self->tree->depth == MOST_DEPTH)
        return file_fail(error, "is virtual too, more than %d deep or in a circle", MOST_DEPTH);
    self->tree->depth++;
    const bool opened = mappings_open(self, creation, error);
    self->tree->depth--;
    self->has_holes = opened && virtual_has_holes(self);
    return opened;
}

static hdf5_array *array_new(hdf5_tree *tree, const char *path, const char *name)
{
    hdf5_array *self = g_new(hdf5_array, 1);
    *self = (hdf5_array){tree, g_strdup(path), g_strdup(name)};
    return self;
}

/* Sources that follow each other are often in one file. */
static bool examine_source(hdf5_array *self, GError **error)
{
    hdf5_tree *tree = self->tree;
    if (g_strcmp0(tree->last_path, self->path) != 0) {
        hdf5_drop(tree->last_file);
        g_free(tree->last_path);
        tree->last_path = g_strdup(self->path);
        tree->last_file = hdf5_open_file(self->path, error);
    }
    if (tree->last_file < 0) {
        g_prefix_error(error, "cannot be opened: ");
        return false;
    }
    if (!examine(self, tree->last_file, error))
        return false;
    return self->absence || mr_type_is_complex(self->type) == mr_type_is_complex(tree->top->type) ||
           file_fail(error, "holds %s, which cannot become %s", mr_type_name(self->type),
                     mr_type_name(tree->top->type));
}

hdf5_array *array_open_source(hdf5_array *owner, const char *file_name, const char *name,
                              GError **error)
{
    HDF5_LOCKED;
    g_autofree char *found = strcmp(file_name, ".") == 0
                                 ? g_strdup(owner->holder)
                                 : find_file(owner->holder, file_name, "HDF5_VDS_PREFIX");
    const char *path = found ? found : file_name;
    g_autofree char *key = g_strdup_printf("%d %zu %s%s", !found, strlen(path), path, name);
    hdf5_array *known = g_hash_table_lookup(owner->tree->arrays, key);
    if (known)
        return known;
    g_autoptr(hdf5_array) self = array_new(owner->tree, path, name);
    if (!found) {
        self->absence = g_strdup_printf("the source '%s' is missing", file_name);
    } else if (!examine_source(self, error)) {
        g_prefix_error(error, "is virtual, and its source %s in '%s' ", name, path);
        return NULL;
    }
    g_hash_table_insert(owner->tree->arrays, g_steal_pointer(&key), self);
    return g_steal_pointer(&self);
}

hdf5_tree *tree_open(hid_t file, const char *path, const char *name, GError **error)
{
    g_autoptr(hdf5_tree) tree = g_new(hdf5_tree, 1);
    *tree = (hdf5_tree){
        .top = array_new(tree, path, name),
        .arrays =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)array_free),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .last_file = H5I_INVALID_HID,
    };
    const bool opened = examine(tree->top, file, error);
    hdf5_drop(tree->last_file);
    g_clear_pointer(&tree->last_path, g_free);
    return opened ? g_steal_pointer(&tree) : NULL;
}

void tree_free(hdf5_tree *tree)
{
    g_queue_clear(&tree->awake);
    array_free(tree->top);
    g_hash_table_unref(tree->arrays);
    g_hash_table_unref(tree->files);
    g_free(tree);
}

/* In place, so `data` needs room for either type. Both are complex, or neither. */
static bool convert(void *data, int64_t count, mr_type from, mr_type to, GError **error)
{
    if (from == to)
        return true;
    HDF5_LOCKED;
    g_auto(hdf5_handle) old = hdf5_type(from == MR_BOOL ? MR_U8 : from);
    g_auto(hdf5_handle) new = hdf5_type(to == MR_BOOL ? MR_U8 : to);
    g_autofree void *scratch = mr_type_is_complex(to) ? g_malloc0_n(count, mr_type_size(to)) : NULL;
    return H5Tconvert(old, new, count, data, scratch, H5P_DEFAULT) >= 0 || hdf5_fail(error);
}

bool tree_set_fill(hdf5_tree *tree, double value, GError **error)
{
    const mr_type type = tree->top->type;
    const bool is_integer = mr_type_is_integer(type);
    tree->fill = (any_element){{is_integer && !isfinite(value) ? 0 : value}};
    tree->has_fill =
        convert(&tree->fill, 1, mr_type_is_complex(type) ? MR_C128 : MR_F64, type, error);
    const double kept = mr_array_real(&(mr_array){type, .data = &tree->fill}, 0);
    const bool fits = is_integer ? kept == value && (type != MR_BOOL || value <= 1)
                                 : !isfinite(kept) == !isfinite(value);
    return tree->has_fill && (fits || file_fail(error,
                                                "holds %s, and the fill value is no such "
                                                "number",
                                                mr_type_name(type)));
}

typedef struct {
    const mr_array *block;
    any_element value;
} painting;

static bool paint_run(const box *run, void *data)
{
    const painting *work = data;
    const mr_type type = work->block->type;
    char *memory = (char *)work->block->data + run->origin[0] * mr_type_size(type);
    fill_array(&(mr_array){type, run->shape, memory}, &work->value);
    return true;
}

void array_fill(const hdf5_array *self, const box *region, const int64_t *origin,
                const mr_array *block)
{
    painting work = {block, self->tree->fill};
    if (!self->tree->has_fill && self->has_fill) {
        work.value = self->fill;
        convert(&work.value, 1, self->type, block->type, NULL);
    }
    box inside = *region;
    for (int axis = 0; axis < inside.shape.rank; axis++)
        inside.origin[axis] -= origin[axis];
    visit_reshaped(&inside, block->shape, MR_SHAPE(mr_shape_count(block->shape)), paint_run, &work);
}

static bool read_converted(hdf5_array *self, const int64_t *origin, const mr_array *block,
                           GError **error)
{
    if (self->type == block->type)
        return stored_read(self, origin, block, error);
    mr_array own = {self->type, block->shape};
    const size_t bytes = MAX(mr_array_bytes(&own), mr_array_bytes(block));
    g_autofree void *memory = own.data = file_allocate((int64_t)bytes, error);
    if (!memory || !stored_read(self, origin, &own, error) ||
        !convert(memory, mr_shape_count(own.shape), own.type, block->type, error))
        return false;
    memcpy(block->data, memory, mr_array_bytes(block));
    return true;
}

typedef struct {
    const hdf5_array *array;
    const int64_t *origin;
    const mr_array *block;
} filling;

static bool fill_hole(const box *hole, G_GNUC_UNUSED const char *cause, void *data)
{
    const filling *work = data;
    array_fill(work->array, hole, work->origin, work->block);
    return true;
}

bool array_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error)
{
    if (self->mappings)
        return virtual_read(self, origin, block, error);
    if (!read_converted(self, origin, block, error)) {
        if (self != self->tree->top)
            g_prefix_error(error, "its source %s in '%s': ", self->name, self->path);
        return false;
    }
    const box region = box_at(origin, block->shape);
    const gap_search search = {self->has_fill, fill_hole, &(filling){self, origin, block}};
    return array_find_gaps(self, &region, &search);
}

bool array_find_gaps(hdf5_array *self, const box *region, const gap_search *search)
{
    if (box_is_empty(region))
        return true;
    if (self->mappings)
        return virtual_find_gaps(self, region, search);
    return !self->has_holes || self->has_fill != search->is_for_filled ||
           stored_find_holes(self, region, search);
}
