/* The drivers that ICD files name, and why the loader may have left one out. */
#include "devices/icd_files.h"

#include <dlfcn.h>

static void add_file(GPtrArray *drivers, const char *path)
{
    char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        g_ptr_array_add(drivers, g_strstrip(text));
}

GPtrArray *registered_drivers(void)
{
    const char *folder = g_getenv("OPENCL_VENDOR_PATH"), *chosen = g_getenv("OCL_ICD_VENDORS");
    if (!folder || !*folder)
        folder = "/etc/OpenCL/vendors";
    GPtrArray *drivers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(chosen && *chosen ? chosen : folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(chosen && *chosen ? chosen : folder, name, NULL);
        if (g_str_has_suffix(name, ".icd"))
            add_file(drivers, path);
    }
    if (listing || !chosen || !*chosen)
        return drivers;
    /* The variable may also name one ICD file, or one library. */
    g_autofree char *among_others = g_build_filename(folder, chosen, NULL);
    if (!g_str_has_suffix(chosen, ".icd"))
        g_ptr_array_add(drivers, g_strdup(chosen));
    else
        add_file(drivers, g_file_test(among_others, G_FILE_TEST_EXISTS) ? among_others : chosen);
    return drivers;
}

void explain_absent_drivers(unsigned platform_count, GPtrArray *notes)
{
    g_autoptr(GPtrArray) drivers = registered_drivers();
    if (drivers->len == 0 && platform_count == 0)
        g_ptr_array_add(notes,
                        g_strdup("no driver is installed: the ICD loader finds no platform"));
    for (guint i = 0; i < drivers->len; i++) {
        g_autofree char *name = g_utf8_make_valid(drivers->pdata[i], -1);
        /* A driver may have started threads, so it is never closed again. */
        if (!dlopen(drivers->pdata[i], RTLD_LAZY | RTLD_LOCAL)) {
            g_autofree char *cause = g_utf8_make_valid(dlerror(), -1);
            g_ptr_array_add(notes, g_strdup_printf("the driver '%s' is registered, but does not "
                                                   "load: %s",
                                                   name, cause));
        } else if (platform_count == 0) {
            g_ptr_array_add(notes, g_strdup_printf("the driver '%s' loads, but offers no platform: "
                                                   "its card or kernel module may be missing",
                                                   name));
        }
    }
}
