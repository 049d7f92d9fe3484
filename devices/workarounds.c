/* The table of vendor workarounds, and applying it. */
#include "devices/workarounds.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <stdatomic.h>

#include "devices/backend.h"
#include "devices/driver_cache.h"
#include "devices/icd_files.h"
#include "devices/library.h"

#define NVIDIA_OPENCL "libnvidia-opencl.so.1"

typedef enum {
    ACTION_SET,   /* unless the user has set it */
    ACTION_HIDE,  /* unset it while the driver starts */
    ACTION_HINT,  /* give the reason as advice when the platform has no device */
    ACTION_AVOID, /* have the backend and the kernels keep clear of a driver's fault */
} workaround_action;

typedef struct {
    const char *vendor, *variable;
    workaround_action action;
    bool (*condition)(void);   /* NULL means always */
    const char *value;         /* or else */
    char *(*make_value)(void); /* which gives NULL if it cannot */
    const char *platform;      /* that a hint or a fault belongs to */
    const char *model;         /* the start of the names of the devices with the fault, or NULL */
    driver_quirk quirk;
    /* The driver's first major version that is left alone. It is 0 while none is known to be free
     * of the fault and the way around is right in any. */
    unsigned before;
    const char *reason;
} workaround;

static struct {
    char *path;
    pid_t owner;
} scratch;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
    g_remove(path);
    return 0;
}

__attribute__((destructor)) static void remove_scratch(void)
{
    if (scratch.path && scratch.owner == getpid())
        nftw(scratch.path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A private folder that lasts as long as the process. Some ICD loaders need the last slash. */
static char *scratch_folder(const char *name)
{
    if (!scratch.path) {
        scratch.path = g_dir_make_tmp("millrace-XXXXXX", NULL);
        scratch.owner = getpid();
    }
    g_autofree char *path = scratch.path ? g_strconcat(scratch.path, "/", name, "/", NULL) : NULL;
    return path && g_mkdir(path, 0700) == 0 ? g_steal_pointer(&path) : NULL;
}

static bool is_registered(const char *library)
{
    g_autoptr(GPtrArray) drivers = registered_drivers();
    for (guint i = 0; i < drivers->len; i++)
        if (strstr(drivers->pdata[i], library))
            return true;
    return false;
}

static bool nvidia_is_unregistered(void)
{
    g_autofree char *library = library_locate(NVIDIA_OPENCL);
    return library && !is_registered("libnvidia-opencl");
}

static char *vendors_with_nvidia(void)
{
    g_autofree char *folder = scratch_folder("vendors");
    g_autoptr(GPtrArray) drivers = registered_drivers();
    g_ptr_array_add(drivers, g_strdup(NVIDIA_OPENCL));
    for (guint i = 0; folder && i < drivers->len; i++) {
        g_autofree char *path = g_strdup_printf("%s%u.icd", folder, i);
        if (!g_file_set_contents_full(path, drivers->pdata[i], -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                      NULL))
            return NULL;
    }
    return g_steal_pointer(&folder);
}

static bool cache_is_our_choice(void)
{
    return !g_getenv("CUDA_CACHE_DISABLE");
}

static char *scratch_cache(void)
{
    g_autofree char *library = library_locate(NVIDIA_OPENCL);
    char *folder = library ? scratch_folder("nvidia") : NULL;
    if (folder)
        driver_cache_restore(folder, library);
    return folder;
}

static bool cache_would_last(void)
{
    const char *folder = g_getenv("CUDA_CACHE_PATH");
    return !folder || !scratch.path || !g_str_has_prefix(folder, scratch.path);
}

static bool all_cards_are_visible(void)
{
    return !g_getenv("CUDA_VISIBLE_DEVICES");
}

static bool amd_meets_display(void)
{
    const char *display = g_getenv("DISPLAY");
    return display && g_strcmp0(display, g_getenv("COMPUTE")) != 0 && is_registered("amdocl");
}

static bool cache_is_unwritable(void)
{
    const char *folder =
        g_getenv("XDG_CACHE_HOME") || g_getenv("HOME") ? g_get_user_cache_dir() : NULL;
    return folder && (g_mkdir_with_parents(folder, 0700) != 0 || g_access(folder, W_OK) != 0);
}

static char *pocl_scratch(void)
{
    return scratch_folder("pocl");
}

static const workaround table[] = {
    {"NVIDIA", "CUDA_CACHE_PATH", .condition = cache_is_our_choice, .make_value = scratch_cache,
     .reason = "the driver's cache can spoil OpenCL binaries, so only its own kernels are kept"},
    {"NVIDIA", "CUDA_CACHE_DISABLE", .condition = cache_would_last, .value = "1",
     .reason = "the driver's cache can spoil OpenCL binaries, and Millrace has its own"},
    {"NVIDIA", "CUDA_DEVICE_ORDER", .condition = all_cards_are_visible, .value = "PCI_BUS_ID",
     .reason = "cards get the numbers that nvidia-smi gives them"},
    {"NVIDIA", "OCL_ICD_VENDORS", .condition = nvidia_is_unregistered,
     .make_value = vendors_with_nvidia,
     .reason = "NVIDIA's OpenCL driver is installed, but no ICD file names it"},
    {"NVIDIA", "MR_LOW_GROUP_LIMIT", ACTION_AVOID, .platform = "NVIDIA CUDA",
     .quirk = QUIRK_LOW_GROUP_LIMIT,
     .reason = "it tells of at most 256 threads for kernels that it built for more"},
    {"AMD", "DISPLAY", ACTION_HIDE, .condition = amd_meets_display,
     .reason = "older drivers crash at start if the X server is remote or gone"},
    {"AMD", "GPU_FORCE_64BIT_PTR", .value = "1",
     .reason = "older drivers would use 32-bit addresses"},
    {"AMD", "GPU_SINGLE_ALLOC_PERCENT", .value = "100",
     .reason = "one buffer could otherwise take only 85% of memory"},
    {"Mesa", "RUSTICL_ENABLE", ACTION_HINT, .platform = "rusticl",
     .reason = "Mesa offers only the drivers named in RUSTICL_ENABLE, such as radeonsi or iris"},
    {"Mesa", "MR_EARLY_FINISH", ACTION_AVOID, .platform = "rusticl", .quirk = QUIRK_EARLY_FINISH,
     .reason = "clFinish does not wait for flushed work, unless a marker goes first"},
    {"Mesa", "MR_WIDENED_INTEGERS", ACTION_AVOID, .platform = "rusticl",
     .quirk = QUIRK_WIDENED_INTEGERS, .before = 24,
     .reason = "its optimiser gets some widened integers wrong, so binaries are mended"},
    {"Mesa", "MR_LOW_GROUP_LIMIT", ACTION_AVOID, .platform = "rusticl",
     .quirk = QUIRK_LOW_GROUP_LIMIT, .before = 23,
     .reason = "it tells of at most 32 threads for kernels that can have more"},
    {"Mesa", "MR_PADDED_STRUCTS", ACTION_AVOID, .platform = "rusticl",
     .quirk = QUIRK_PADDED_STRUCTS, .before = 24,
     .reason =
         "structs with padding or bytes are copied wrongly, so the states of folds have neither"},
    {"Mesa", "MR_LOOP_LIMIT", ACTION_AVOID, .platform = "rusticl", .model = "llvmpipe",
     .quirk = QUIRK_LOOP_LIMIT,
     .reason = "loops end after 65,535 passes, so it gets a GPU's kernels, and they are watched"},
    {"Intel", "MR_MIN_MAX_CRASH", ACTION_AVOID, .platform = "Intel(R) OpenCL",
     .quirk = QUIRK_MIN_MAX_CRASH,
     .reason =
         "the CPU compiler crashes on long chains of min and max, so medians compare and select"},
    {"PoCL", "POCL_CACHE_DIR", .condition = cache_is_unwritable, .make_value = pocl_scratch,
     .reason = "PoCL cannot work without a folder to write to"},
};

static struct {
    atomic_bool applied;
    char *value; /* as set, or while hidden as it was */
} outcomes[G_N_ELEMENTS(table)];

static GMutex driver_lock;
static bool is_enabled;

static void apply(size_t row)
{
    const workaround *self = &table[row];
    if (self->platform || (self->action == ACTION_SET && g_getenv(self->variable)) ||
        (self->condition && !self->condition()))
        return;
    if (self->action == ACTION_HIDE) {
        outcomes[row].applied = true;
        return;
    }
    char *value = outcomes[row].value = self->value ? g_strdup(self->value) : self->make_value();
    outcomes[row].applied = value && g_setenv(self->variable, value, FALSE);
}

void workarounds_apply(bool enabled)
{
    static gsize once;
    if (!g_once_init_enter(&once))
        return;
    is_enabled = enabled;
    for (size_t row = 0; enabled && row < G_N_ELEMENTS(table); row++)
        apply(row);
    g_once_init_leave(&once, 1);
}

void workarounds_enter_driver(void)
{
    g_mutex_lock(&driver_lock);
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        if (table[row].action == ACTION_HIDE && outcomes[row].applied) {
            outcomes[row].value = g_strdup(g_getenv(table[row].variable));
            g_unsetenv(table[row].variable);
        }
}

void workarounds_leave_driver(void)
{
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        if (table[row].action == ACTION_HIDE && outcomes[row].value) {
            g_setenv(table[row].variable, outcomes[row].value, TRUE);
            g_clear_pointer(&outcomes[row].value, g_free);
        }
    g_mutex_unlock(&driver_lock);
}

const char *workarounds_hint(const char *platform)
{
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        if (table[row].action == ACTION_HINT &&
            g_ascii_strcasecmp(table[row].platform, platform) == 0)
            return table[row].reason;
    return NULL;
}

unsigned workarounds_quirks(const char *platform, const char *model, const char *version)
{
    unsigned quirks = 0;
    for (size_t row = 0; is_enabled && row < G_N_ELEMENTS(table); row++) {
        const workaround *self = &table[row];
        if (self->quirk && g_ascii_strcasecmp(self->platform, platform) == 0 &&
            (!self->model || g_str_has_prefix(model, self->model)) &&
            (!self->before || g_ascii_strtoull(version, NULL, 10) < self->before)) {
            quirks |= self->quirk;
            outcomes[row].applied = true;
        }
    }
    return quirks;
}

char *workarounds_macros(unsigned quirks)
{
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        if (table[row].quirk & quirks) {
            g_string_append_printf(text, "#define %s 1\n", table[row].variable);
            quirks &= ~table[row].quirk;
        }
    return g_string_free(text, FALSE);
}

JsonArray *workarounds_describe(void)
{
    JsonArray *list = json_array_new();
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        if (!outcomes[row].applied)
            continue;
        JsonObject *entry = json_object_new();
        property_text(entry, "vendor", table[row].vendor);
        property_text(entry, "variable", table[row].variable);
        if (table[row].action != ACTION_HIDE)
            property_text(entry, "value", table[row].quirk ? "1" : outcomes[row].value);
        property_text(entry, "reason", table[row].reason);
        json_array_add_object_element(list, entry);
    }
    return list;
}
