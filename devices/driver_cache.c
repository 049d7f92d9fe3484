/* NVIDIA's OpenCL compiles kernels of its own for each context, which takes seconds unless its
 * cache is on. But that cache can spoil binaries. So each process gives the driver a temporary one,
 * and our own cache keeps a copy of it as it was before any of our programs entered. */
#include "devices/driver_cache.h"

#include <glib/gstdio.h>
#include <stdbool.h>

#include "devices/cache.h"

/* Each file's path within the folder, and its bytes. */
#define FILES "a(ayay)"
/* The driver's kernels take about 100 KB. Much more is a program's that shares the process. */
enum { MOST_BYTES = 4 << 20 };

static GMutex lock;
static char *own_folder, *key; /* NULL if there is no such cache, or once it is tainted */
static gsize kept_count;

static bool restore_file(const char *name, GVariant *bytes)
{
    g_autofree char *path = g_build_filename(own_folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    const char *data = g_variant_get_size(bytes) ? g_variant_get_data(bytes) : "";
    return !strstr(name, "..") && g_mkdir_with_parents(parent, 0700) == 0 &&
           g_file_set_contents_full(path, data, (gssize)g_variant_get_size(bytes),
                                    G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

void driver_cache_restore(const char *folder, const char *library)
{
    /* The library's real name ends with the driver's release. */
    g_autofree char *release = realpath(library, NULL);
    own_folder = g_strdup(folder);
    key = cache_key((const char *[]){"driver's cache", release, NULL});
    g_autoptr(GBytes) kept = cache_read(key, NULL);
    if (!kept)
        return;
    g_autoptr(GVariant) files =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(FILES), kept, FALSE));
    for (gsize place = 0; place < g_variant_n_children(files); place++) {
        const char *name = NULL;
        g_autoptr(GVariant) bytes = NULL;
        g_variant_get_child(files, place, "(^&ay@ay)", &name, &bytes);
        kept_count += restore_file(name, bytes);
    }
}

static void gather(const char *name, GVariantBuilder *files)
{
    g_autofree char *path = g_build_filename(own_folder, name, NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
        g_autofree char *inner = g_build_filename(name, entry, NULL);
        gather(inner, files);
    }
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!listing && g_file_get_contents(path, &bytes, &size, NULL))
        g_variant_builder_add(files, "(^ay@ay)", name,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1));
}

void driver_cache_keep(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!own_folder)
        return;
    g_auto(GVariantBuilder) found = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(FILES));
    gather("", &found);
    g_autoptr(GVariant) files = g_variant_ref_sink(g_variant_builder_end(&found));
    if (g_variant_n_children(files) <= kept_count || g_variant_get_size(files) > MOST_BYTES)
        return;
    kept_count = g_variant_n_children(files);
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(files);
    /* Storing a kernel warns of a cache that cannot be written. */
    cache_write(key, bytes, NULL);
}

void driver_cache_taint(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_clear_pointer(&own_folder, g_free);
    g_clear_pointer(&key, g_free);
}
