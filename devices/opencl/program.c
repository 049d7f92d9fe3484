/* Building OpenCL programs, from source and from binaries. */
#include "devices/opencl/opencl.h"

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(cl_program, clReleaseProgram, NULL)

/* Oclgrind crashes if two threads build at once. */
static GMutexLocker *take_turn(const opencl_device *self)
{
    static GMutex building;
    return self->is_simulated ? g_mutex_locker_new(&building) : NULL;
}

static bool build(const opencl_device *self, cl_program program, GError **error)
{
    const cl_int status = clBuildProgram(program, 1, &self->id, self->options, NULL, NULL);
    size_t size = 0;
    if (status == CL_BUILD_PROGRAM_FAILURE &&
        clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) ==
            CL_SUCCESS) {
        g_autofree char *log = g_malloc0(size + 1);
        clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        if (*g_strstrip(log))
            return device_fail(error, "the kernel does not compile:\n%s", log);
    }
    return opencl_check(status, "build a kernel", error);
}

GBytes *opencl_compile(device *self, const char *source, GError **error)
{
    const opencl_device *owner = (opencl_device *)self;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = take_turn(owner);
    cl_int status = CL_SUCCESS;
    g_auto(cl_program) program =
        clCreateProgramWithSource(owner->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "create a program", error) || !build(owner, program, error))
        return NULL;
    size_t size = 0;
    status = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    g_autofree unsigned char *binary = status == CL_SUCCESS ? g_malloc0(size) : NULL;
    if (binary)
        status = clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    if (!opencl_check(status, "get a program's binary", error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&binary), size);
}

device_kernel *opencl_load(device *self, GBytes *binary, const char *entry, GError **error)
{
    const opencl_device *owner = (opencl_device *)self;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = take_turn(owner);
    size_t size = 0;
    const unsigned char *data = g_bytes_get_data(binary, &size);
    cl_int status = CL_SUCCESS;
    g_auto(cl_program) program =
        clCreateProgramWithBinary(owner->context, 1, &owner->id, &size, &data, NULL, &status);
    if (!opencl_check(status, "load a program", error) || !build(owner, program, error))
        return NULL;
    cl_kernel shared = clCreateKernel(program, entry, &status);
    if (!opencl_check(status, "create a kernel", error))
        return NULL;
    device_kernel *kernel = g_new(device_kernel, 1);
    *kernel = (device_kernel){
        .program = g_steal_pointer(&program), .entry = g_strdup(entry), .shared = shared};
    g_mutex_init(&kernel->lock);
    return kernel;
}

void opencl_kernel_free(G_GNUC_UNUSED device *self, device_kernel *kernel)
{
    if (!kernel)
        return;
    clReleaseKernel(kernel->shared);
    clReleaseProgram(kernel->program);
    g_mutex_clear(&kernel->lock);
    g_free(kernel->entry);
    g_free(kernel);
}
