/* Compiling CUDA kernels with NVRTC. The library is large, so it is known by its file, and loaded
 * only when a kernel is not in the cache. */
#include <glib/gstdio.h>

#include "devices/cuda/cuda.h"
#include "devices/library.h"
#include "kernels/common.h"
#include "kernels/cuda.h"

#define OPTIONS "--std=c++17", "--disable-warnings"

typedef struct nvrtc_program *nvrtc_program;

struct cuda_compiler {
    char *file;
    bool is_loaded;
    int (*nvrtcVersion)(int *, int *);
    const char *(*nvrtcGetErrorString)(int);
    int (*nvrtcCreateProgram)(nvrtc_program *, const char *, const char *, int, const char *const *,
                              const char *const *);
    int (*nvrtcDestroyProgram)(nvrtc_program *);
    int (*nvrtcCompileProgram)(nvrtc_program, int, const char *const *);
    int (*nvrtcGetProgramLogSize)(nvrtc_program, size_t *);
    int (*nvrtcGetProgramLog)(nvrtc_program, char *);
    int (*nvrtcGetCUBINSize)(nvrtc_program, size_t *);
    int (*nvrtcGetCUBIN)(nvrtc_program, char *);
    int (*nvrtcGetPTXSize)(nvrtc_program, size_t *);
    int (*nvrtcGetPTX)(nvrtc_program, char *);
    int (*nvrtcGetNumSupportedArchs)(int *);
    int (*nvrtcGetSupportedArchs)(int *);
};

#define SYMBOL(name) #name, offsetof(cuda_compiler, name)
static const library_symbol symbols[] = {
    {SYMBOL(nvrtcVersion)},
    {SYMBOL(nvrtcGetErrorString)},
    {SYMBOL(nvrtcCreateProgram)},
    {SYMBOL(nvrtcDestroyProgram)},
    {SYMBOL(nvrtcCompileProgram)},
    {SYMBOL(nvrtcGetProgramLogSize)},
    {SYMBOL(nvrtcGetProgramLog)},
    {SYMBOL(nvrtcGetCUBINSize)},
    {SYMBOL(nvrtcGetCUBIN)},
    {SYMBOL(nvrtcGetPTXSize)},
    {SYMBOL(nvrtcGetPTX)},
    {SYMBOL(nvrtcGetNumSupportedArchs)},
    {SYMBOL(nvrtcGetSupportedArchs)},
    {NULL},
};

static char *locate(int newest)
{
    const char *chosen = g_getenv("MILLRACE_NVRTC");
    if (chosen && *chosen)
        return g_strdup(chosen);
    char *file = NULL;
    for (int major = newest; !file && major >= 11; major--) {
        g_autofree char *name = g_strdup_printf("libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
        file = library_locate(name);
    }
    return file;
}

/* NVRTC asks for this library by name, which fails if its folder is off the search path. */
static void load_builtins(const cuda_compiler *self)
{
    int major = 0, minor = 0;
    self->nvrtcVersion(&major, &minor);
    g_autofree char *folder = g_path_get_dirname(self->file);
    g_autofree char *file = g_strdup_printf("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    library_load(file, &(library_symbol){NULL}, NULL, NULL);
}

static bool load(cuda_compiler *self, GError **error)
{
    static GMutex lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!self->is_loaded && library_load(self->file, symbols, self, error)) {
        load_builtins(self);
        self->is_loaded = true;
    }
    return self->is_loaded;
}

/* The latest architecture that NVRTC knows and that is no later than the card's, or 0. */
static int nearest_architecture(const cuda_device *self, GError **error)
{
    cuda_compiler *compiler = self->compiler;
    if (!load(compiler, error))
        return 0;
    int count = 0, nearest = 0;
    compiler->nvrtcGetNumSupportedArchs(&count);
    g_autofree int *known = g_new0(int, count + 1);
    compiler->nvrtcGetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] <= self->capability)
            nearest = MAX(nearest, known[i]);
    if (!nearest)
        device_fail(error,
                    "%s is too old for %s. Name an NVRTC of CUDA %d or older in MILLRACE_NVRTC. "
                    "Until then, use the card through OpenCL",
                    self->base.device.name, compiler->file, cuda_newest_major(self, INT_MAX));
    return nearest;
}

bool cuda_choose_compiler(cuda_device *self, int driver_major, GError **error)
{
    const int newest = cuda_newest_major(self, driver_major);
    g_autofree char *file = locate(newest);
    GStatBuf status;
    if (!file || g_stat(file, &status) != 0)
        return device_fail(error,
                           "%s needs NVRTC, of CUDA %d or older, and %s is not there. Install it, "
                           "or name its file in MILLRACE_NVRTC. Until then, use the card through "
                           "OpenCL",
                           self->base.device.name, newest, file ? file : "libnvrtc");
    const size_t length = strlen(file) + 1;
    self->compiler = g_malloc0(sizeof(cuda_compiler) + length);
    self->compiler->file = memcpy(self->compiler + 1, file, length);
    /* Only a file that the user names can have dropped the card, and only loading it tells. */
    if (newest < driver_major && g_getenv("MILLRACE_NVRTC") && !nearest_architecture(self, error)) {
        g_clear_pointer(&self->compiler, g_free);
        return false;
    }
    /* Version 11 lacks sm_90a, and only its last release knows Hopper at all. */
    mr_target *target = &self->base.device.traits.target;
    target->ptx = strstr(file, ".so.11") ? MIN(self->capability, 80) : self->capability;
    target->has_wgmma = target->ptx == 90;
    g_autofree char *options = g_strjoin(" ", OPTIONS, NULL);
    self->base.architecture = g_strdup_printf("sm_%d", self->capability);
    self->base.compiler =
        g_strdup_printf("%s|%jd|%jd|%s|%s", file, (intmax_t)status.st_size,
                        (intmax_t)status.st_mtime, self->base.architecture, options);
    self->base.device.prelude = g_strdup_printf(
        "#define MR_PARTS %d\n%s%s", self->base.launch_seconds > 0, cuda_source, common_source);
    return true;
}

char *cuda_compiler_version(const cuda_device *self)
{
    int major = 0, minor = 0;
    if (!load(self->compiler, NULL) || self->compiler->nvrtcVersion(&major, &minor) != 0)
        return NULL;
    return g_strdup_printf("%d.%d", major, minor);
}

static void explain(const cuda_compiler *self, nvrtc_program program, int status, GError **error)
{
    size_t size = 0;
    if (program && self->nvrtcGetProgramLogSize(program, &size) == 0) {
        g_autofree char *log = g_malloc0(size + 1);
        self->nvrtcGetProgramLog(program, log);
        if (*g_strstrip(log)) {
            device_fail_with_log(error, log);
            return;
        }
    }
    device_fail(error, "cannot compile a kernel: %s", self->nvrtcGetErrorString(status));
}

/* To machine code, since a driver refuses PTX from a newer compiler. But an NVRTC that is older
 * than the card can give only PTX, for an earlier architecture, which the driver then translates.
 */
GBytes *cuda_compile(device *self, kernel_source source, GError **error)
{
    const cuda_device *owner = (cuda_device *)self;
    cuda_compiler *compiler = owner->compiler;
    const int architecture = nearest_architecture(owner, error);
    if (!architecture)
        return NULL;
    const bool is_known = architecture == owner->capability;
    g_autofree char *target =
        g_strdup_printf("--gpu-architecture=%s_%d%s", is_known ? "sm" : "compute", architecture,
                        is_known && self->traits.target.has_wgmma ? "a" : "");
    /* NVRTC parses one kernel at a time, and is quicker without textures and the runtime's API.
     * Code for a card that is not there never runs, so it need not be optimised. */
    const char *options[] = {target, OPTIONS, "--minimal", "--Ofast-compile=max"};
    int major = 0, minor = 0;
    compiler->nvrtcVersion(&major, &minor);
    const int count = (int)G_N_ELEMENTS(options) - (major >= 13 ? !owner->is_absent : 2);
    nvrtc_program program = NULL;
    size_t size = 0;
    int status = compiler->nvrtcCreateProgram(&program, source.text, "kernel", 0, NULL, NULL);
    if (status == 0)
        status = compiler->nvrtcCompileProgram(program, count, options);
    if (status == 0)
        status =
            (is_known ? compiler->nvrtcGetCUBINSize : compiler->nvrtcGetPTXSize)(program, &size);
    g_autofree char *binary = status == 0 ? g_malloc(size) : NULL;
    if (status == 0)
        status = (is_known ? compiler->nvrtcGetCUBIN : compiler->nvrtcGetPTX)(program, binary);
    if (status != 0)
        explain(compiler, program, status, error);
    if (program)
        compiler->nvrtcDestroyProgram(&program);
    return status == 0 ? g_bytes_new_take(g_steal_pointer(&binary), size) : NULL;
}
