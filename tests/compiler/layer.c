/* An OpenCL layer that has server.py compile each program, and gives the driver that binary in
 * place of the source. TEST_COMPILER names the server's socket. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <glib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const cl_icd_dispatch *below;

static GByteArray *ask_server(const char *source)
{
    struct sockaddr_un address = {AF_UNIX};
    g_strlcpy(address.sun_path, g_getenv("TEST_COMPILER"), sizeof address.sun_path);
    GByteArray *reply = g_byte_array_new();
    const int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(line, source, strlen(source), MSG_NOSIGNAL) > 0 && shutdown(line, SHUT_WR) == 0) {
        guint8 part[4096];
        ssize_t size = 0;
        while ((size = recv(line, part, sizeof part, 0)) > 0)
            g_byte_array_append(reply, part, size);
        if (size < 0)
            g_byte_array_set_size(reply, 0);
    }
    close(line);
    return reply;
}

/* Millrace gives one string, and has one device in a context. */
static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *status)
{
    g_autoptr(GByteArray) binary = count == 1 && !lengths ? ask_server(strings[0]) : NULL;
    cl_device_id device = NULL;
    cl_program program = NULL;
    if (binary && binary->len &&
        below->clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL) ==
            CL_SUCCESS)
        program =
            below->clCreateProgramWithBinary(context, 1, &device, &(size_t){binary->len},
                                             (const unsigned char **)&binary->data, NULL, status);
    return program ? program
                   : below->clCreateProgramWithSource(context, count, strings, lengths, status);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(G_GNUC_UNUSED cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch own = {.clCreateProgramWithSource = create_program};
    below = target_dispatch;
    *layer_dispatch_ret = &own;
    *num_entries_ret = sizeof own / sizeof(void *);
    return CL_SUCCESS;
}
