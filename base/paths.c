/* Finding the one name that all spellings of a path share. */
#include <glib.h>
#include <millrace/files.h>
#include <stdlib.h>

static char *with_resolved_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real = realpath(folder, NULL);
    if (!real && strcmp(folder, path) != 0) {
        /* The folder is yet to be made, but a `..` in it may lead back to one that exists. */
        g_autofree char *planned = with_resolved_folder(folder);
        real = realpath(planned, NULL);
        real = real ? real : g_steal_pointer(&planned);
    }
    g_autofree char *whole = g_build_filename(real ? real : folder, name, NULL);
    return g_canonicalize_filename(whole, NULL);
}

char *mr_path_resolve(const char *path)
{
    enum { MOST_LINKS = 40 };
    char *resolved = with_resolved_folder(path);
    for (int links = 0; links < MOST_LINKS; links++) {
        g_autofree char *link = g_file_read_link(resolved, NULL);
        if (!link)
            break;
        g_autofree char *folder = g_path_get_dirname(resolved);
        g_autofree char *next =
            g_build_filename(g_path_is_absolute(link) ? "/" : folder, link, NULL);
        g_free(resolved);
        resolved = with_resolved_folder(next);
    }
    return resolved;
}
