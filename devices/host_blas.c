/* Calls the host's BLAS through its C interface. */
#include "devices/host_blas.h"

#include "devices/library.h"

enum { ROW_MAJOR = 101, AS_STORED = 111 };

#define INPUT const void *, int
#define OUTPUT void *, int
/* Real scalars go by value, and complex ones by address. */
#define ROUTINES(scalar)                                                                           \
    struct {                                                                                       \
        void (*axpy)(int, scalar, INPUT, OUTPUT);                                                  \
        void (*gemv)(int, int, int, int, scalar, INPUT, INPUT, scalar, OUTPUT);                    \
        void (*gemm)(int, int, int, int, int, int, scalar, INPUT, INPUT, scalar, OUTPUT);          \
    }

typedef struct {
    const char *name;
    ROUTINES(float) s;
    ROUTINES(double) d;
    ROUTINES(const void *) c, z;
    float (*sdot)(int, INPUT, INPUT);
    double (*ddot)(int, INPUT, INPUT);
    void (*cdot)(int, INPUT, INPUT, void *);
    void (*zdot)(int, INPUT, INPUT, void *);
} cblas_functions;

#define SYMBOL(name, member) "cblas_" #name, offsetof(cblas_functions, member)
static const library_symbol symbols[] = {
    {SYMBOL(saxpy, s.axpy)},
    {SYMBOL(sgemv, s.gemv)},
    {SYMBOL(sgemm, s.gemm)},
    {SYMBOL(daxpy, d.axpy)},
    {SYMBOL(dgemv, d.gemv)},
    {SYMBOL(dgemm, d.gemm)},
    {SYMBOL(caxpy, c.axpy)},
    {SYMBOL(cgemv, c.gemv)},
    {SYMBOL(cgemm, c.gemm)},
    {SYMBOL(zaxpy, z.axpy)},
    {SYMBOL(zgemv, z.gemv)},
    {SYMBOL(zgemm, z.gemm)},
    {SYMBOL(sdot, sdot)},
    {SYMBOL(cdotu_sub, cdot)},
    {SYMBOL(zdotu_sub, zdot)},
    {SYMBOL(ddot, ddot)},
    {NULL},
};

static void *load(G_GNUC_UNUSED void *unused)
{
    static cblas_functions functions;
    functions.name = library_load("libopenblas.so.0", symbols, &functions, NULL) ? "OpenBLAS"
                     : library_load("libblas.so.3", symbols, &functions, NULL)   ? "host BLAS"
                                                                                 : NULL;
    return &functions;
}

static const cblas_functions *cblas(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

const char *host_blas_name(mr_type type)
{
    return type >= MR_F32 ? cblas()->name : NULL;
}

static void dot(mr_type type, int k, const void *a, const void *b, void *c)
{
    if (type == MR_F32)
        *(float *)c = cblas()->sdot(k, a, 1, b, 1);
    else if (type == MR_F64)
        *(double *)c = cblas()->ddot(k, a, 1, b, 1);
    else
        (type == MR_C64 ? cblas()->cdot : cblas()->zdot)(k, a, 1, b, 1, c);
}

void host_blas_call(const device_product *product, const void *a, const void *b, void *c)
{
    static const float singles[3][2] = {{0}, {1}, {2}};
    static const double doubles[3][2] = {{0}, {1}, {2}};
    const int m = (int)product->m, n = (int)product->n, k = (int)product->k;
    if (product->routine == MR_DOT) {
        dot(product->type, k, a, b, c);
        return;
    }
#define CALL(type, zero, one, two)                                                                 \
    product->routine == MR_AXPY ? cblas()->type.axpy(k, two, a, 1, c, 1)                           \
    : product->routine == MR_GEMV                                                                  \
        ? cblas()->type.gemv(ROW_MAJOR, AS_STORED, m, k, one, a, k, b, 1, zero, c, 1)              \
        : cblas()->type.gemm(ROW_MAJOR, AS_STORED, AS_STORED, m, n, k, one, a, k, b, n, zero, c,   \
                             n)
    switch (product->type) {
    case MR_F32: CALL(s, 0, 1, 2); break;
    case MR_F64: CALL(d, 0, 1, 2); break;
    case MR_C64: CALL(c, singles[0], singles[1], singles[2]); break;
    default: CALL(z, doubles[0], doubles[1], doubles[2]); break;
    }
}
