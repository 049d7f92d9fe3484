/* An ICD with platforms that can be listed and described, but not opened. $STAND_IN_PLATFORMS names
 * them, parted by commas, and the name settles what each is like. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include "witness.h"

typedef struct {
    const cl_icd_dispatch *dispatch;
    const char *kind;
} fake_device;

typedef struct {
    const cl_icd_dispatch *dispatch;
    char kind[16];
    fake_device devices[2];
} fake_platform;

static cl_int answer(const void *data, size_t size, size_t room, void *value, size_t *needed)
{
    if (value && room < size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, data, size);
    if (needed)
        *needed = size;
    return CL_SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, room, value, needed)
#define NUMBERS(type, ...)                                                                         \
    answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, value, needed)

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                         size_t *needed)
{
    switch (what) {
    case CL_PLATFORM_NAME: return TEXT(((fake_platform *)platform)->kind);
    case CL_PLATFORM_EXTENSIONS: return TEXT("cl_khr_icd");
    default: return TEXT("OpenCL 1.2 stand-in");
    }
}

static cl_int get_devices(cl_platform_id id, UNUSED cl_device_type type, cl_uint room,
                          cl_device_id *devices, cl_uint *count)
{
    fake_platform *platform = (fake_platform *)id;
    if (g_str_equal(platform->kind, "broken"))
        return CL_OUT_OF_RESOURCES;
    if (g_str_equal(platform->kind, "rusticl"))
        return CL_DEVICE_NOT_FOUND;
    const cl_uint present = g_str_equal(platform->kind, "twins") ? 2 : 1;
    for (cl_uint i = 0; i < MIN(room, present); i++)
        devices[i] = (cl_device_id)&platform->devices[i];
    if (count)
        *count = present;
    return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id id, cl_device_info what, size_t room, void *value,
                              size_t *needed)
{
    const fake_device *device = (fake_device *)id;
    const bool is_nvidia = g_str_equal(device->kind, "nvidia");
    const char *version = g_str_equal(device->kind, "old") ? "OpenCL 1.1 Old" : "OpenCL 1.2 New";
    const char *extensions = is_nvidia ? "cl_khr_fp64 cl_nv_device_attribute_query"
                                       : "cl_intel_subgroups_short cl_khr_fp64_not cl_khr_fp16";
    switch (what) {
    case CL_DEVICE_NAME: return TEXT("Stand-in Card");
    case CL_DEVICE_VERSION: return TEXT(version);
    case CL_DEVICE_EXTENSIONS: return TEXT(extensions);
    case CL_DEVICE_TYPE: return NUMBERS(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE: return NUMBERS(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBERS(cl_uint, 12);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return NUMBERS(size_t, 256);
    case CL_DEVICE_LOCAL_MEM_SIZE: return NUMBERS(cl_ulong, 48 << 10);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return NUMBERS(cl_ulong, 1 << 30);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return NUMBERS(cl_uint, 9);
    case 0x4008: return NUMBERS(cl_uint, 0x3b); /* NVIDIA's bus number */
    default: return CL_INVALID_VALUE;
    }
}

static cl_context create_context(UNUSED const cl_context_properties *properties,
                                 UNUSED cl_uint count, UNUSED const cl_device_id *devices,
                                 UNUSED void (*notify)(const char *, const void *, size_t, void *),
                                 UNUSED void *user, cl_int *status)
{
    witness("opened with DISPLAY=%s", g_getenv("DISPLAY") ? g_getenv("DISPLAY") : "");
    *status = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
    static const cl_icd_dispatch dispatch = {
        .clGetPlatformInfo = clGetPlatformInfo,
        .clGetDeviceIDs = get_devices,
        .clGetDeviceInfo = get_device_info,
        .clCreateContext = create_context,
    };
    static fake_platform platforms[8];
    g_auto(GStrv) kinds = g_strsplit(g_getenv("STAND_IN_PLATFORMS"), ",", G_N_ELEMENTS(platforms));
    for (cl_uint i = 0; kinds[i] && i < room; i++) {
        fake_platform *platform = &platforms[i];
        platform->dispatch = &dispatch;
        g_strlcpy(platform->kind, kinds[i], sizeof platform->kind);
        platform->devices[0] = platform->devices[1] = (fake_device){&dispatch, platform->kind};
        ids[i] = (cl_platform_id)platform;
    }
    if (count)
        *count = g_strv_length(kinds);
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    g_auto(GStrv) environment = g_get_environ();
    for (char **entry = environment; *entry; entry++)
        if (g_regex_match_simple("^(CUDA_|GPU_|DISPLAY)", *entry, 0, 0))
            witness("loaded with %s", *entry);
    return g_str_equal(name, "clIcdGetPlatformIDsKHR") ? (void *)clIcdGetPlatformIDsKHR : NULL;
}

__attribute__((destructor)) static void report_display(void)
{
    witness("ended with DISPLAY=%s", g_getenv("DISPLAY") ? g_getenv("DISPLAY") : "");
}
