/* Loading the CUDA driver. */
#include "devices/cuda/driver.h"

#include <dlfcn.h>

#include "devices/backend.h"
#include "devices/library.h"

#define DRIVER "libcuda.so.1"
#define SYMBOL(name, ...) {#name, offsetof(cuda_driver, name)},

cuda_driver cuda;

bool cuda_check(int status, const char *action, GError **error)
{
    if (status == 0)
        return true;
    const char *name = NULL, *text = NULL;
    if (cuda.cuGetErrorName(status, &name) != 0 || cuda.cuGetErrorString(status, &text) != 0)
        return device_fail(error, "cannot %s: CUDA error %d", action, status);
    return device_fail(error, "cannot %s: %s (%s)", action, text, name);
}

static void *start(G_GNUC_UNUSED void *unused)
{
    static const library_symbol symbols[] = {CUDA_FUNCTIONS(SYMBOL){NULL}};
    g_autoptr(GError) error = NULL;
    if (!library_load(DRIVER, symbols, &cuda, &error)) {
        g_autofree char *file = library_locate(DRIVER);
        return g_strdup(file ? error->message : "NVIDIA's driver (" DRIVER ") is not installed");
    }
    const int status = cuda.cuInit(0);
    if (status == CUDA_STATUS_STUB)
        return g_strdup(DRIVER " is the toolkit's stub, not a driver: take its folder out of "
                               "LD_LIBRARY_PATH, or install NVIDIA's driver");
    if (status == CUDA_STATUS_NO_DEVICE)
        return g_strdup(g_getenv("CUDA_VISIBLE_DEVICES")
                            ? "the driver finds no card that CUDA_VISIBLE_DEVICES allows"
                            : "the driver finds no card");
    return cuda_check(status, "start the driver", &error) ? NULL : g_strdup(error->message);
}

const char *cuda_start(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, start, NULL);
}

int cuda_version(void)
{
    int version = 0;
    return cuda.cuDriverGetVersion(&version) == 0 ? version : 0;
}

/* No call gives the release, but the library's real name ends with it. */
char *cuda_driver_release(void)
{
    Dl_info library;
    g_autofree char *path =
        dladdr((void *)cuda.cuInit, &library) ? realpath(library.dli_fname, NULL) : NULL;
    const char *suffix = path ? g_strrstr(path, ".so.") : NULL;
    if (suffix && g_ascii_strtoull(suffix + strlen(".so."), NULL, 10) >= 100)
        return g_strdup(suffix + strlen(".so."));
    return g_strdup_printf("CUDA %d.%d", cuda_version() / 1000, cuda_version() % 1000 / 10);
}
