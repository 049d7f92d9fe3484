/* An ICD that forwards to PoCL, and fails calls on demand. $STAND_IN_HIDE names an extension to
 * deny, and $STAND_IN_DRIVER a version to claim. With $STAND_IN_THREADS, kernels get only so many
 * threads, and take twice their share of 32 KiB of local memory; each one that is asked about is
 * reported. Every object of a driver points to one dispatch table, so changing that is enough. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include "witness.h"

static cl_icd_dispatch pocl;

/* Every argument in OpenCL's API is a pointer or an integer, which 64-bit ABIs pass alike. So one
 * forwarder for each number of arguments serves all calls. */
typedef intptr_t word;
typedef void (*any_function)(void);
#define WORDS_1 word a
#define WORDS_2 WORDS_1, word b
#define WORDS_3 WORDS_2, word c
#define WORDS_4 WORDS_3, word d
#define WORDS_5 WORDS_4, word e
#define WORDS_6 WORDS_5, word f
#define WORDS_9 WORDS_6, word g, word h, word i
#define VALUES_1 a
#define VALUES_2 a, b
#define VALUES_3 a, b, c
#define VALUES_4 a, b, c, d
#define VALUES_5 a, b, c, d, e
#define VALUES_6 a, b, c, d, e, f
#define VALUES_9 a, b, c, d, e, f, g, h, i

/* Each has its name, its number of arguments before any status, and the objects that it adds. */
#define CALLS(X)                                                                                   \
    X(clBuildProgram, 6, 0)                                                                        \
    X(clGetProgramInfo, 5, 0)                                                                      \
    X(clSetKernelArg, 4, 0)                                                                        \
    X(clEnqueueNDRangeKernel, 9, 0)                                                                \
    X(clEnqueueWriteBuffer, 9, 0)                                                                  \
    X(clEnqueueReadBuffer, 9, 0)                                                                   \
    X(clEnqueueCopyBuffer, 9, 0)                                                                   \
    X(clEnqueueMarkerWithWaitList, 4, 1)                                                           \
    X(clEnqueueBarrierWithWaitList, 4, 0)                                                          \
    X(clFlush, 1, 0)
#define WAITS(X) X(clFinish, 1, 0) X(clWaitForEvents, 2, 0)
#define CREATORS(X)                                                                                \
    X(clCreateContext, 5, 1)                                                                       \
    X(clCreateCommandQueue, 3, 1)                                                                  \
    X(clCreateBuffer, 4, 1)                                                                        \
    X(clCreateProgramWithSource, 4, 1)                                                             \
    X(clCreateProgramWithBinary, 6, 1)                                                             \
    X(clCreateKernel, 2, 1)                                                                        \
    X(clEnqueueMapBuffer, 9, 0)
#define RELEASES(X)                                                                                \
    X(clReleaseContext, 1, -1)                                                                     \
    X(clReleaseCommandQueue, 1, -1)                                                                \
    X(clReleaseMemObject, 1, -1)                                                                   \
    X(clReleaseProgram, 1, -1)                                                                     \
    X(clReleaseKernel, 1, -1)                                                                      \
    X(clReleaseEvent, 1, -1)

/* With $STAND_IN_CACHES, opening and building each leave a file in NVIDIA's cache. */
static void use_cache(const char *call)
{
    const char *cache = g_getenv("STAND_IN_CACHES") ? g_getenv("CUDA_CACHE_PATH") : NULL;
    if (!cache ||
        !g_strv_contains((const char *[]){"clCreateContext", "clBuildProgram", NULL}, call))
        return;
    g_autofree char *folder = g_build_filename(cache, "a", "b", NULL);
    g_autofree char *path = g_build_filename(folder, call, NULL);
    g_autofree char *held = NULL;
    if (g_file_get_contents(path, &held, NULL, NULL) && g_str_equal(held, call))
        return;
    g_mkdir_with_parents(folder, 0700);
    g_file_set_contents(path, call, -1, NULL);
    witness("cached %s", call);
}

#define FORWARD(name, count) ((cl_int(*)(WORDS_##count))(any_function)pocl.name)(VALUES_##count)

#define CALL(name, count, added)                                                                   \
    static cl_int faulty_##name(WORDS_##count)                                                     \
    {                                                                                              \
        if (call_fails(#name))                                                                     \
            return CL_OUT_OF_RESOURCES;                                                            \
        use_cache(#name);                                                                          \
        count_objects(added);                                                                      \
        return FORWARD(name, count);                                                               \
    }
CALLS(CALL)

/* When a real wait fails, the work that it waited for has ended. */
#define WAIT(name, count, added)                                                                   \
    static cl_int faulty_##name(WORDS_##count)                                                     \
    {                                                                                              \
        const cl_int status = FORWARD(name, count);                                                \
        return call_fails(#name) ? CL_OUT_OF_RESOURCES : status;                                   \
    }
WAITS(WAIT)

#define CREATOR(name, count, added)                                                                \
    static void *faulty_##name(WORDS_##count, cl_int *status)                                      \
    {                                                                                              \
        if (call_fails(#name)) {                                                                   \
            *status = CL_OUT_OF_RESOURCES;                                                         \
            return NULL;                                                                           \
        }                                                                                          \
        use_cache(#name);                                                                          \
        count_objects(added);                                                                      \
        return ((void *(*)(WORDS_##count, cl_int *))(any_function)pocl.name)(VALUES_##count,       \
                                                                             status);              \
    }
CREATORS(CREATOR)

#define RELEASE(name, count, added)                                                                \
    static cl_int faulty_##name(WORDS_##count)                                                     \
    {                                                                                              \
        count_objects(added);                                                                      \
        return FORWARD(name, count);                                                               \
    }
RELEASES(RELEASE)

static cl_int get_device_info(cl_device_id id, cl_device_info what, size_t room, void *value,
                              size_t *needed)
{
    const cl_int status = pocl.clGetDeviceInfo(id, what, room, value, needed);
    const char *hidden = g_getenv("STAND_IN_HIDE"), *driver = g_getenv("STAND_IN_DRIVER");
    if (status == CL_SUCCESS && value && hidden && what == CL_DEVICE_EXTENSIONS &&
        strstr(value, hidden))
        memset(strstr(value, hidden), ' ', strlen(hidden));
    if (status == CL_SUCCESS && value && driver && what == CL_DRIVER_VERSION)
        g_strlcpy(value, driver, room);
    if (value && what == CL_DEVICE_LOCAL_MEM_SIZE && g_getenv("STAND_IN_THREADS"))
        *(cl_ulong *)value = 32 << 10;
    return status;
}

static cl_int get_kernel_limit(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what,
                               size_t room, void *value, size_t *needed)
{
    const cl_int status = pocl.clGetKernelWorkGroupInfo(kernel, id, what, room, value, needed);
    const char *threads = g_getenv("STAND_IN_THREADS");
    if (threads && what == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)value = g_ascii_strtoull(threads, NULL, 10);
    if (threads && what == CL_KERNEL_LOCAL_MEM_SIZE)
        witness("a kernel takes %d", (int)(*(cl_ulong *)value *= 2));
    return status;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                         size_t *needed)
{
    return pocl.clGetPlatformInfo(platform, what, room, value, needed);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    void *(*find)(const char *) =
        dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
    cl_api_clGetPlatformIDs list = find("clIcdGetPlatformIDsKHR");
    const cl_int status = list(room, platforms, count);
    if (status == CL_SUCCESS && platforms && !pocl.clGetDeviceInfo) {
        cl_icd_dispatch *table = *(cl_icd_dispatch **)platforms[0];
        memcpy(&pocl, table, offsetof(cl_icd_dispatch, clGetExtensionFunctionAddressForPlatform));
#define INSTALL(name, count, added) table->name = (cl_api_##name)(any_function)faulty_##name;
        CALLS(INSTALL)
        WAITS(INSTALL)
        CREATORS(INSTALL)
        RELEASES(INSTALL)
        table->clGetDeviceInfo = get_device_info;
        table->clGetKernelWorkGroupInfo = get_kernel_limit;
    }
    return status;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return g_str_equal(name, "clIcdGetPlatformIDsKHR") ? (void *)clIcdGetPlatformIDsKHR : NULL;
}
