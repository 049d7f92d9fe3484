/* CLBlast's axpy, dot and gemv, which serve only as references. */
#include "devices/library.h"
#include "devices/opencl/opencl.h"

#define VECTOR cl_mem, size_t, size_t
#define ROUTINES(scalar)                                                                           \
    struct {                                                                                       \
        int (*axpy)(size_t, scalar, VECTOR, VECTOR, cl_command_queue *, cl_event *);               \
        int (*dot)(size_t, cl_mem, size_t, VECTOR, VECTOR, cl_command_queue *, cl_event *);        \
        int (*gemv)(int, int, size_t, size_t, scalar, VECTOR, VECTOR, scalar, VECTOR,              \
                    cl_command_queue *, cl_event *);                                               \
    }

typedef struct {
    ROUTINES(cl_float) f32;
    ROUTINES(cl_double) f64;
    ROUTINES(cl_float2) c64;
    ROUTINES(cl_double2) c128;
} vector_functions;

static const library_symbol symbols[] = {
    {"CLBlastSaxpy", offsetof(vector_functions, f32.axpy)},
    {"CLBlastDaxpy", offsetof(vector_functions, f64.axpy)},
    {"CLBlastCaxpy", offsetof(vector_functions, c64.axpy)},
    {"CLBlastZaxpy", offsetof(vector_functions, c128.axpy)},
    {"CLBlastSdot", offsetof(vector_functions, f32.dot)},
    {"CLBlastDdot", offsetof(vector_functions, f64.dot)},
    {"CLBlastCdotu", offsetof(vector_functions, c64.dot)},
    {"CLBlastZdotu", offsetof(vector_functions, c128.dot)},
    {"CLBlastSgemv", offsetof(vector_functions, f32.gemv)},
    {"CLBlastDgemv", offsetof(vector_functions, f64.gemv)},
    {"CLBlastCgemv", offsetof(vector_functions, c64.gemv)},
    {"CLBlastZgemv", offsetof(vector_functions, c128.gemv)},
    {NULL},
};

static void *load(G_GNUC_UNUSED void *unused)
{
    static vector_functions functions;
    return library_load(CLBLAST_FILE, symbols, &functions, NULL) ? &functions : NULL;
}

bool opencl_vector_routine(cl_command_queue queue, const device_product *product,
                           const cl_mem *buffers, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const vector_functions *library = g_once(&once, load, NULL);
    if (!library)
        return device_fail(error, "CLBlast lacks axpy, dot or gemv");
    cl_mem a = buffers[0], b = buffers[1], c = buffers[2];
    const bool turned = product->a.transposed;
    const size_t k = product->k, rows = turned ? k : (size_t)product->m;
    const size_t columns = turned ? (size_t)product->m : k;
    int status = CL_INVALID_VALUE;

#define CALL(type, zero, one, two)                                                                 \
    product->routine == MR_AXPY ? library->type.axpy(k, two, a, 0, 1, c, 0, 1, &queue, NULL)       \
    : product->routine == MR_DOT                                                                   \
        ? library->type.dot(k, c, 0, a, 0, 1, b, 0, 1, &queue, NULL)                               \
        : library->type.gemv(ROW_MAJOR, turned ? TRANSPOSED : AS_STORED, rows, columns, one, a, 0, \
                             columns, b, 0, 1, zero, c, 0, 1, &queue, NULL)
    switch (product->type) {
    case MR_F32: status = CALL(f32, 0, 1, 2); break;
    case MR_F64: status = CALL(f64, 0, 1, 2); break;
    case MR_C64: status = CALL(c64, (cl_float2){{0}}, (cl_float2){{1}}, (cl_float2){{2}}); break;
    case MR_C128:
        status = CALL(c128, (cl_double2){{0}}, (cl_double2){{1}}, (cl_double2){{2}});
        break;
    default: break;
    }
    return opencl_check(status, "call CLBlast", error);
}
