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
};

#define SYMBOL(name) #name, offsetof(cuda_compiler, name)
static const library_symbol symbols[] = {
    {SYMBOL(nvrtcVersion)},        {SYMBOL(nvrtcGetErrorString)},
    {SYMBOL(nvrtcCreateProgram)},  {SYMBOL(nvrtcDestroyProgram)},
    {SYMBOL(nvrtcCompileProgram)}, {SYMBOL(nvrtcGetProgramLogSize)},
    {SYMBOL(nvrtcGetProgramLog)},  {SYMBOL(nvrtcGetCUBINSize)},
    {SYMBOL(nvrtcGetCUBIN)},       {NULL},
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

bool cuda_choose_compiler(cuda_device *self, int driver_major, int capability, GError **error)
{
    /* Version 13 dropped the cards before 7.5. */
    const int newest = capability < 75 ? MIN(driver_major, 12) : driver_major;
    g_autofree char *file = locate(newest);
    GStatBuf status;
    if (!file || g_stat(file, &status) != 0)
        return device_fail(error,
                           "%s needs NVRTC, of CUDA %d or older, and %s is not there. Install it, "
                           "or name its file in MILLRACE_NVRTC. Until then, use the card through "
                           "OpenCL",
                           self->base.device.name, newest, file ? file : "libnvrtc");
    g_autofree char *options = g_strjoin(" ", OPTIONS, NULL);
    self->base.architecture = g_strdup_printf("sm_%d", capability);
    self->base.compiler =
        g_strdup_printf("%s|%jd|%jd|%s|%s", file, (intmax_t)status.st_size,
                        (intmax_t)status.st_mtime, self->base.architecture, options);
    self->base.device.prelude = g_strconcat(cuda_source, common_source, NULL);
    const size_t length = strlen(file) + 1;
    self->compiler = g_malloc0(sizeof(cuda_compiler) + length);
    self->compiler->file = memcpy(self->compiler + 1, file, length);
    return true;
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
            device_fail(error, "the kernel does not compile:\n%s", log);
            return;
        }
    }
    device_fail(error, "cannot compile a kernel: %s", self->nvrtcGetErrorString(status));
}

/* To machine code, since a driver refuses PTX from a newer compiler. */
GBytes *cuda_compile(device *self, const char *source, GError **error)
{
    const cuda_device *owner = (cuda_device *)self;
    cuda_compiler *compiler = owner->compiler;
    if (!load(compiler, error))
        return NULL;
    g_autofree char *target = g_strconcat("--gpu-architecture=", owner->base.architecture, NULL);
    /* Code for a card that is not there never runs, so it need not be optimised. */
    const char *options[] = {target, OPTIONS, "--minimal", "--Ofast-compile=max"};
    int major = 0, minor = 0;
    compiler->nvrtcVersion(&major, &minor);
    const int count = (int)G_N_ELEMENTS(options) - (owner->is_absent && major >= 13 ? 0 : 2);
    nvrtc_program program = NULL;
    size_t size = 0;
    int status = compiler->nvrtcCreateProgram(&program, source, "kernel", 0, NULL, NULL);
    if (status == 0)
        status = compiler->nvrtcCompileProgram(program, count, options);
    if (status == 0)
        status = compiler->nvrtcGetCUBINSize(program, &size);
    g_autofree char *binary = status == 0 ? g_malloc(size) : NULL;
    if (status == 0)
        status = compiler->nvrtcGetCUBIN(program, binary);
    if (status != 0)
        explain(compiler, program, status, error);
    if (program)
        compiler->nvrtcDestroyProgram(&program);
    return status == 0 ? g_bytes_new_take(g_steal_pointer(&binary), size) : NULL;
}
