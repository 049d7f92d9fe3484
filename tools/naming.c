/* Gives each point of a sweep outputs of its own. */
#include "naming.h"
#include "stems.h"

#include <glib/gstdio.h>
#include <millrace/millrace.h>

#define STEM "{stem}"

naming naming_new(void)
{
    return (naming){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void naming_clear(naming *self)
{
    g_hash_table_unref(self->writer_of);
    g_hash_table_unref(self->contested);
    g_free(self->tag);
    g_free(self->stem);
    g_free(self->rest);
}

void naming_enter(naming *self, const grid *points, guint number)
{
    g_free(self->tag);
    g_free(self->stem);
    g_free(self->rest);
    self->rest = grid_label(points, number, LABEL_OTHERS);
    self->tag = grid_label(points, number, LABEL_SHORT);
    self->stem = grid_label(points, number, LABEL_STEMS);
    for (guint axis = 0; axis < points->axis_count; axis++) {
        if (points->axes[axis].is_glob)
            self->match = grid_value(points, number, axis);
    }
}

char *labelled_path(const char *path, const char *label)
{
    if (!path || !label)
        return g_strdup(path);
    const char *end = ending_of(path);
    return g_strdup_printf("%.*s_%s%s", (int)(end - path), path, label, end);
}

static char *with_stem(const naming *self, const char *path)
{
    GString *text = g_string_new(path);
    if (*self->stem)
        g_string_replace(text, STEM, self->stem, 0);
    return g_string_free(text, FALSE);
}

char *naming_note(const char *path, void *user)
{
    naming *self = user;
    char *own = with_stem(self, path);
    g_autofree char *full = mr_path_resolve(own);
    const char *writer = g_hash_table_lookup(self->writer_of, full);
    if (!writer)
        g_hash_table_insert(self->writer_of, g_steal_pointer(&full), g_strdup(self->tag));
    else if (!g_str_equal(writer, self->tag))
        g_hash_table_add(self->contested, g_steal_pointer(&full));
    return own;
}

/* Makes the folders of a path from the first that has the stem in its name. */
static void make_folders(naming *self, const char *path)
{
    const char *stem = *self->stem ? strstr(path, STEM) : NULL;
    for (const char *end = stem; end && (end = strchr(end + 1, '/')) && end[strspn(end, "/")];) {
        g_autofree char *given = g_strndup(path, end - path), *folder = with_stem(self, given);
        if (g_mkdir(folder, 0777) == 0)
            g_ptr_array_add(self->made, g_steal_pointer(&folder));
    }
}

void naming_begin_run(naming *self)
{
    self->made = g_ptr_array_new_with_free_func(g_free);
}

void naming_end_run(naming *self)
{
    for (guint place = self->made->len; place-- > 0;)
        g_rmdir(self->made->pdata[place]);
    g_clear_pointer(&self->made, g_ptr_array_unref);
}

char *naming_move(const char *path, void *user)
{
    naming *self = user;
    if (self->made)
        make_folders(self, path);
    g_autofree char *own = with_stem(self, path);
    g_autofree char *full = mr_path_resolve(own);
    /* A glob's outputs have the same names on the day that it matches only one file. */
    const bool is_alone =
        self->match && self->point_count == 1 && !strstr(path, STEM) && !strstr(path, self->match);
    const char *label = *self->rest && strstr(path, STEM) ? self->rest : self->tag;
    return is_alone || g_hash_table_contains(self->contested, full) ? labelled_path(own, label)
                                                                    : g_steal_pointer(&own);
}
