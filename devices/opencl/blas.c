/* Matrix products by CLBlast, which is loaded when it is first asked for. */
#include "devices/library.h"
#include "devices/opencl/opencl.h"

/* The scalars are passed by value, so each type has signatures of its own. */
#define GEMM_FUNCTIONS(scalar)                                                                     \
    struct {                                                                                       \
        int (*single)(int, int, int, size_t, size_t, size_t, scalar, cl_mem, size_t, size_t,       \
                      cl_mem, size_t, size_t, scalar, cl_mem, size_t, size_t, cl_command_queue *,  \
                      cl_event *);                                                                 \
        int (*batched)(int, int, int, size_t, size_t, size_t, scalar, cl_mem, size_t, size_t,      \
                       size_t, cl_mem, size_t, size_t, size_t, scalar, cl_mem, size_t, size_t,     \
                       size_t, size_t, cl_command_queue *, cl_event *);                            \
    }

typedef struct {
    GEMM_FUNCTIONS(cl_float) f32;
    GEMM_FUNCTIONS(cl_double) f64;
    GEMM_FUNCTIONS(cl_float2) c64;
    GEMM_FUNCTIONS(cl_double2) c128;
} clblast_functions;

static const library_symbol symbols[] = {
    {"CLBlastSgemm", offsetof(clblast_functions, f32.single)},
    {"CLBlastDgemm", offsetof(clblast_functions, f64.single)},
    {"CLBlastCgemm", offsetof(clblast_functions, c64.single)},
    {"CLBlastZgemm", offsetof(clblast_functions, c128.single)},
    {"CLBlastSgemmStridedBatched", offsetof(clblast_functions, f32.batched)},
    {"CLBlastDgemmStridedBatched", offsetof(clblast_functions, f64.batched)},
    {"CLBlastCgemmStridedBatched", offsetof(clblast_functions, c64.batched)},
    {"CLBlastZgemmStridedBatched", offsetof(clblast_functions, c128.batched)},
    {NULL},
};

static void *load(G_GNUC_UNUSED void *unused)
{
    static clblast_functions functions;
    return library_load(CLBLAST_FILE, symbols, &functions, NULL) ? &functions : NULL;
}

/* NULL if it is not installed. */
static const clblast_functions *clblast(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

/* CLBlast sums f16 in f16, which is too coarse. */
bool opencl_has_product(void *owner, mr_type type)
{
    const device *self = owner;
    const bool is_double = type == MR_F64 || type == MR_C128;
    if (!(is_double ? self->traits.target.has_f64 : type == MR_F32 || type == MR_C64) || !clblast())
        return false;
    opencl_apply_stored_sets(owner);
    return true;
}

static int operation_on(const device_matrix *matrix)
{
    return !matrix->transposed ? AS_STORED : matrix->conjugated ? CONJUGATED : TRANSPOSED;
}

bool opencl_multiply(cl_command_queue queue, const device_product *product, const cl_mem *buffers,
                     GError **error)
{
    const clblast_functions *library = clblast();
    if (!library)
        return device_fail(error, "cannot multiply matrices: CLBlast is not installed");
    if (product->routine != MR_GEMM)
        return opencl_vector_routine(queue, product, buffers, error);
    const device_matrix *a = &product->a, *b = &product->b;
    const size_t m = product->m, n = product->n, k = product->k;
    int status = CL_INVALID_VALUE;

#define GEMM(type, one, zero)                                                                      \
    product->batch == 1                                                                            \
        ? library->type.single(ROW_MAJOR, operation_on(a), operation_on(b), m, n, k, one,          \
                               buffers[0], a->offset, a->leading, buffers[1], b->offset,           \
                               b->leading, zero, buffers[2], 0, n, &queue, NULL)                   \
        : library->type.batched(ROW_MAJOR, operation_on(a), operation_on(b), m, n, k, one,         \
                                buffers[0], a->offset, a->leading, a->batch_stride, buffers[1],    \
                                b->offset, b->leading, b->batch_stride, zero, buffers[2], 0, n,    \
                                (m) * (n), product->batch, &queue, NULL)
    switch (product->type) {
    case MR_F32: status = GEMM(f32, 1, 0); break;
    case MR_F64: status = GEMM(f64, 1, 0); break;
    case MR_C64: status = GEMM(c64, (cl_float2){{1}}, (cl_float2){{0}}); break;
    case MR_C128: status = GEMM(c128, (cl_double2){{1}}, (cl_double2){{0}}); break;
    default: break;
    }
    return opencl_check(status, "multiply matrices with CLBlast", error);
}
