/* Finding and loading optional libraries. */
#include "devices/library.h"

#include <dlfcn.h>

#include "devices/backend.h"

static char *file_in(const char *folder, const char *subfolder, const char *name)
{
    g_autofree char *path = folder ? g_build_filename(folder, subfolder, name, NULL) : NULL;
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

/* LD_LIBRARY_PATH and the system's own folders. */
static char *on_search_path(const char *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    char *found = NULL;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0) {
        g_autofree Dl_serinfo *search = g_malloc(MAX(size.dls_size, sizeof size));
        *search = size;
        const Dl_serpath *folders = search->dls_serpath;
        if (dlinfo(program, RTLD_DI_SERINFO, search) == 0)
            for (unsigned i = 0; !found && i < search->dls_cnt; i++)
                found = file_in(folders[i].dls_name, "", name);
    }
    dlclose(program);
    return found;
}

/* Every version of ldconfig's cache holds whole paths as C strings. */
static char *in_linker_cache(const char *name)
{
    g_autoptr(GMappedFile) cache = g_mapped_file_new("/etc/ld.so.cache", FALSE, NULL);
    const char *start = cache ? g_mapped_file_get_contents(cache) : NULL;
    g_autofree char *ending = g_strconcat("/", name, NULL);
    const char *at =
        start ? memmem(start, g_mapped_file_get_length(cache), ending, strlen(ending) + 1) : NULL;
    if (!at)
        return NULL;
    while (at > start && at[-1])
        at--;
    return g_file_test(at, G_FILE_TEST_IS_REGULAR) ? g_strdup(at) : NULL;
}

static char *in_chosen_folders(const char *name)
{
    const char *chosen = g_getenv("MILLRACE_LIBRARY_PATH");
    g_auto(GStrv) folders = g_strsplit(chosen ? chosen : "", ":", -1);
    char *found = NULL;
    for (char **folder = folders; !found && *folder; folder++)
        found = **folder ? file_in(*folder, "", name) : NULL;
    return found;
}

char *library_locate(const char *name)
{
    char *found = in_chosen_folders(name);
    if (!found)
        found = on_search_path(name);
    if (!found)
        found = in_linker_cache(name);
    const char *toolkits[] = {g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; !found && i < 2 * G_N_ELEMENTS(toolkits); i++)
        found = file_in(toolkits[i / 2], i % 2 ? "lib" : "lib64", name);
    return found;
}

bool library_load(const char *file, const library_symbol *symbols, void *table, GError **error)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return device_fail(error, "%s", dlerror());
    for (; symbols->name; symbols++) {
        void *function = dlsym(library, symbols->name);
        if (!function)
            return device_fail(error, "%s is too old: it lacks %s", file, symbols->name);
        memcpy((char *)table + symbols->offset, &function, sizeof function);
    }
    return true;
}
