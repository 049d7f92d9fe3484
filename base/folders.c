/* Where this copy of Millrace lies. No absolute path is built in, so a copy may be moved. */
#include <dlfcn.h>
#include <glib.h>
#include <millrace/types.h>

static gpointer find_library_folder(gpointer unused)
{
    (void)unused;
    static const char anchor = 0;
    Dl_info library;
    g_autofree char *path = dladdr(&anchor, &library) ? realpath(library.dli_fname, NULL) : NULL;
    return g_path_get_dirname(path ? path : "/");
}

const char *mr_library_folder(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_library_folder, NULL);
}

static gpointer find_data_folder(gpointer unused)
{
    (void)unused;
    const char *chosen = g_getenv("MILLRACE_DATA");
    if (chosen && *chosen)
        return g_canonicalize_filename(chosen, NULL);
    g_autofree char *in_build = g_build_filename(mr_library_folder(), "millrace-data", NULL);
    return g_file_test(in_build, G_FILE_TEST_IS_DIR)
               ? g_steal_pointer(&in_build)
               : g_canonicalize_filename(MILLRACE_LIBRARY_TO_DATA, mr_library_folder());
}

const char *mr_data_folder(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_data_folder, NULL);
}
