/* Matrix products by cuBLAS, which is loaded when it is first asked for. */
#include "devices/cuda/cuda.h"
#include "devices/library.h"

enum {
    DATA_F32 = 0,
    DATA_F64 = 1,
    DATA_F16 = 2,
    DATA_C64 = 4,
    DATA_C128 = 5,
    COMPUTE_F32 = 68,
    COMPUTE_F64 = 70,
    COMPUTE_TF32 = 77,
    AS_STORED = 0,
    TRANSPOSED = 1,
    CONJUGATED = 2,
    MINOR_VERSION = 1,
    DEFAULT_ALGORITHM = -1,
    SCALARS_ON_HOST = 0,
    SCALARS_ON_DEVICE = 1,
    FULL_PRECISION_SUMS = 16,
    WORKSPACE_BYTES = 32 << 20, /* what its fastest kernels for Hopper need */
};

typedef int gemv_function(void *, int, int, int, const void *, const void *, int, const void *, int,
                          const void *, void *, int);

struct cublas_functions {
    int (*cublasGetProperty)(int, int *);
    const char *(*cublasGetStatusString)(int);
    int (*cublasCreate_v2)(void **);
    int (*cublasDestroy_v2)(void *);
    int (*cublasSetMathMode)(void *, int);
    int (*cublasSetStream_v2)(void *, CUstream);
    int (*cublasSetWorkspace_v2)(void *, void *, size_t);
    int (*cublasGemmEx)(void *, int, int, int, int, int, const void *, const void *, int, int,
                        const void *, int, int, const void *, void *, int, int, int, int);
    int (*cublasGemmStridedBatchedEx)(void *, int, int, int, int, int, const void *, const void *,
                                      int, int, long long, const void *, int, int, long long,
                                      const void *, void *, int, int, long long, int, int, int);
    int (*cublasSetPointerMode_v2)(void *, int);
    int (*cublasAxpyEx)(void *, int, const void *, int, const void *, int, int, void *, int, int,
                        int);
    int (*cublasDotEx)(void *, int, const void *, int, int, const void *, int, int, void *, int,
                       int);
    gemv_function *cublasSgemv_v2, *cublasDgemv_v2, *cublasCgemv_v2, *cublasZgemv_v2;
};

#define SYMBOL(name) #name, offsetof(cublas_functions, name)
static const library_symbol symbols[] = {
    {SYMBOL(cublasGetProperty)},
    {SYMBOL(cublasGetStatusString)},
    {SYMBOL(cublasCreate_v2)},
    {SYMBOL(cublasDestroy_v2)},
    {SYMBOL(cublasSetMathMode)},
    {SYMBOL(cublasSetStream_v2)},
    {SYMBOL(cublasSetWorkspace_v2)},
    {SYMBOL(cublasGemmEx)},
    {SYMBOL(cublasGemmStridedBatchedEx)},
    {SYMBOL(cublasSetPointerMode_v2)},
    {SYMBOL(cublasAxpyEx)},
    {SYMBOL(cublasDotEx)},
    {SYMBOL(cublasSgemv_v2)},
    {SYMBOL(cublasDgemv_v2)},
    {SYMBOL(cublasCgemv_v2)},
    {SYMBOL(cublasZgemv_v2)},
    {NULL},
};

/* The first release with kernels for a card, as 1108 for 11.8. Earlier ones fail on it, or spend
 * minutes translating theirs. */
static int first_release_for(int capability)
{
    return capability >= 100 ? 1208 : capability >= 89 ? 1108 : 1100;
}

/* The newest that serves both the driver and the card. Its functions are NULL if there is none. */
static cublas_functions *load(const cuda_device *self)
{
    const int first = first_release_for(self->capability);
    cublas_functions *functions = g_new0(cublas_functions, 1);
    for (int major = cuda_newest_major(self, cuda_version() / 1000); major >= first / 100;
         major--) {
        g_autofree char *name = g_strdup_printf("libcublas.so.%d", major);
        g_autofree char *file = library_locate(name);
        int minor = 0;
        if (file && library_load(file, symbols, functions, NULL) &&
            functions->cublasGetProperty(MINOR_VERSION, &minor) == 0 &&
            major * 100 + minor >= first)
            return functions;
    }
    *functions = (cublas_functions){0};
    return functions;
}

/* NULL if none is installed for the card. */
static const cublas_functions *cublas_of(cuda_device *self)
{
    if (g_once_init_enter(&self->cublas))
        g_once_init_leave(&self->cublas, load(self));
    return self->cublas->cublasGetProperty ? self->cublas : NULL;
}

static bool check(const cublas_functions *cublas, int status, const char *action, GError **error)
{
    return status == 0 ||
           device_fail(error, "cannot %s: %s", action, cublas->cublasGetStatusString(status));
}

bool cuda_has_product(void *owner, mr_type type)
{
    return !mr_type_is_integer(type) && cublas_of(owner);
}

char *cuda_blas_version(cuda_device *self)
{
    const cublas_functions *cublas = cublas_of(self);
    return cublas ? cuda_library_version(cublas->cublasGetProperty) : NULL;
}

bool cuda_blas_prepare(device_queue *queue, GError **error)
{
    if (queue->workspace)
        return true;
    const cublas_functions *cublas = cublas_of(queue->device);
    if (!cublas)
        return device_fail(error, "cannot multiply matrices: no cuBLAS for this card is installed");
    cuda_device *self = queue->device;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->blas_lock);
    void *handle = self->blas;
    if (!handle && !check(cublas, cublas->cublasCreate_v2(&handle), "start cuBLAS", error))
        return false;
    self->blas = handle;
    return check(cublas, cublas->cublasSetMathMode(handle, FULL_PRECISION_SUMS), "set up cuBLAS",
                 error) &&
           cuda_check(cuda.cuMemAlloc_v2(&queue->workspace, WORKSPACE_BYTES),
                      "allocate cuBLAS's workspace", error);
}

void cuda_blas_clear(cuda_device *self)
{
    if (self->blas && cuda_enter(self, NULL))
        self->cublas->cublasDestroy_v2(self->blas);
}

static int operation_on(const device_matrix *matrix, mr_type type)
{
    if (!matrix->transposed)
        return AS_STORED;
    return matrix->conjugated && mr_type_is_complex(type) ? CONJUGATED : TRANSPOSED;
}

static const int data_types[MR_TYPE_COUNT] = {
    [MR_F16] = DATA_F16, [MR_F32] = DATA_F32,   [MR_F64] = DATA_F64,
    [MR_C64] = DATA_C64, [MR_C128] = DATA_C128,
};

/* 0, 1 or 2, as a real or complex scalar of the precision in which `type` is summed. */
static const void *scalar(mr_type type, int number)
{
    _Alignas(16) static const float singles[3][4] = {{0}, {1}, {2}};
    _Alignas(16) static const double doubles[3][2] = {{0}, {1}, {2}};
    return mr_type_real(type) == MR_F64 ? (const void *)doubles[number] : singles[number];
}

/* cuBLAS reads by columns, and so sees each matrix transposed. It is asked for C' = B' A'. */
static int gemm(const cublas_functions *cublas, void *handle, const device_product *product,
                device_buffer *const *buffers)
{
    const mr_type type = product->type;
    const bool is_double = mr_type_real(type) == MR_F64;
    const int compute = is_double                               ? COMPUTE_F64
                        : product->allow_tf32 && type != MR_F16 ? COMPUTE_TF32
                                                                : COMPUTE_F32;
    const void *one = scalar(type, 1), *zero = scalar(type, 0);
    const device_matrix *a = &product->a, *b = &product->b;
    const char *a_data = (char *)buffers[0] + a->offset * mr_type_size(type);
    const char *b_data = (char *)buffers[1] + b->offset * mr_type_size(type);
    const int m = (int)product->m, n = (int)product->n, k = (int)product->k;
    const int data = data_types[type];
    if (product->batch == 1)
        return cublas->cublasGemmEx(handle, operation_on(b, type), operation_on(a, type), n, m, k,
                                    one, b_data, data, (int)b->leading, a_data, data,
                                    (int)a->leading, zero, buffers[2], data, n, compute,
                                    DEFAULT_ALGORITHM);
    return cublas->cublasGemmStridedBatchedEx(
        handle, operation_on(b, type), operation_on(a, type), n, m, k, one, b_data, data,
        (int)b->leading, b->batch_stride, a_data, data, (int)a->leading, a->batch_stride, zero,
        buffers[2], data, n, product->m * product->n, (int)product->batch, compute,
        DEFAULT_ALGORITHM);
}

static int dot(const cublas_functions *cublas, void *handle, const device_product *product,
               device_buffer *const *buffers)
{
    const int data = data_types[product->type], sums = data_types[mr_type_inexact(product->type)];
    cublas->cublasSetPointerMode_v2(handle, SCALARS_ON_DEVICE);
    const int status = cublas->cublasDotEx(handle, (int)product->k, buffers[0], data, 1, buffers[1],
                                           data, 1, buffers[2], data, sums);
    cublas->cublasSetPointerMode_v2(handle, SCALARS_ON_HOST);
    return status;
}

static int call_routine(const cublas_functions *cublas, void *handle, const device_product *product,
                        device_buffer *const *buffers)
{
    const mr_type type = product->type;
    const int m = (int)product->m, k = (int)product->k, data = data_types[type];
    if (product->routine == MR_DOT)
        return dot(cublas, handle, product, buffers);
    if (product->routine == MR_AXPY) {
        const int sums = data_types[mr_type_inexact(type)];
        return cublas->cublasAxpyEx(handle, k, scalar(type, 2), sums, buffers[0], data, 1,
                                    buffers[2], data, 1, sums);
    }
    if (product->routine == MR_GEMM || type == MR_F16 || product->a.transposed)
        return gemm(cublas, handle, product, buffers);
    gemv_function *const gemv[] = {cublas->cublasSgemv_v2, cublas->cublasDgemv_v2,
                                   cublas->cublasCgemv_v2, cublas->cublasZgemv_v2};
    return gemv[type - MR_F32](handle, TRANSPOSED, k, m, scalar(type, 1), buffers[0], k, buffers[1],
                               1, scalar(type, 0), buffers[2], 1);
}

bool cuda_multiply(device_queue *queue, CUstream stream, const device_command *command,
                   GError **error)
{
    const device_product *product = command->product;
    if ((product->batch | product->m | product->n | product->k | product->a.leading |
         product->b.leading) > INT_MAX)
        return device_fail(error, "cannot multiply matrices: an axis is too long for cuBLAS");
    if (!cuda_blas_prepare(queue, error))
        return false;
    const cublas_functions *cublas = queue->device->cublas;
    void *handle = queue->device->blas;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->device->blas_lock);
    /* Setting the stream forgets the workspace, so the order matters. */
    int status = cublas->cublasSetStream_v2(handle, stream);
    if (status == 0)
        status = cublas->cublasSetWorkspace_v2(handle, (void *)queue->workspace, WORKSPACE_BYTES);
    if (status == 0)
        status = call_routine(cublas, handle, product, command->buffers);
    return check(cublas, status, "multiply matrices with cuBLAS", error);
}
