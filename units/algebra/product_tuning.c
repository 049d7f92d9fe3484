/* The matrix product's tunable parameters, and the trial by which it is timed and devices are
 * rated. */
#include "product.h"

#include <complex.h>
#include <math.h>

static const mr_tunable parameters[] = {
    [TENSOR_CORES] = {"TENSOR_CORES",
                      "NVIDIA's, for f16 and f64: 1 by mma, and 2 by Hopper's wgmma.", "0 1 2", 2,
                      0},
    [BLOCK_SIZE] = {"BLOCK_SIZE", "Rows of results that a group owns.", "32 64 128 256", 128, 256},
    [BLOCK_WIDTH] = {"BLOCK_WIDTH", "Columns of results that a group owns.", "32 64 128 256 512",
                     128, 256},
    [BLOCK_DEPTH] = {"BLOCK_DEPTH", "How much of k is held in local memory at a time.",
                     "8 16 32 64 128 256", 8, 128},
    [THREAD_ROWS] = {"THREAD_ROWS", "Rows of sums in a thread's registers.", "4 6 8 12 16", 8, 8},
    [THREAD_COLUMNS] = {"THREAD_COLUMNS", "Columns of them; on a CPU, vectors.", "1 2 4 8 16", 8,
                        2},
    [VECTOR_OPT] = {"VECTOR_OPT", "The most elements in a vector.", "1 2 4 8 16", 4, 16},
    [LIBRARY] = {"LIBRARY", "1 if cuBLAS or CLBlast is faster for large products.", "0 1", 0, 0,
                 .picks_library = true},
    {0},
};

int64_t product_tuned(const product *self, product_parameter parameter)
{
    const mr_tunable *entry = &parameters[parameter];
    return mr_tuned(self->unit, self->type, entry->name,
                    self->target->is_cpu ? entry->cpu : entry->gpu);
}

static double complex element_at(const mr_array *array, int64_t index)
{
    const double real = mr_array_real(array, index);
    return mr_type_is_complex(array->type)
               ? __builtin_complex(real, mr_array_imaginary(array, index))
               : real;
}

static double complex *apply(const mr_array *matrix, const double complex *vector)
{
    const int64_t side = matrix->shape.extent[0];
    double complex *result = g_new0(double complex, side);
    for (int64_t row = 0; row < side; row++)
        for (int64_t column = 0; column < side; column++)
            result[row] += element_at(matrix, row * side + column) * vector[column];
    return result;
}

/* Freivalds' test: C x must equal A (B x). No element of x is small, so a fault in any one element
 * of C shows, for the cost of reading each matrix once. */
static bool is_right(const mr_array *inputs, const mr_array *result)
{
    const int64_t side = result->shape.extent[0];
    g_autofree double complex *probe = g_new(double complex, side);
    for (int64_t i = 0; i < side; i++)
        probe[i] = (i % 2 ? 1 : -1) * (1.5 + 0.5 * sin((double)i * (double)i));
    g_autofree double complex *halfway = apply(&inputs[1], probe);
    g_autofree double complex *wanted = apply(&inputs[0], halfway);
    g_autofree double complex *found = apply(result, probe);

    /* Rows of C x are about `side` in size. The f32 bound is too tight for TF32 to pass. */
    const double share = result->type == MR_F16                 ? 2e-3
                         : mr_type_real(result->type) == MR_F32 ? 2e-5
                                                                : 1e-12;
    for (int64_t row = 0; row < side; row++)
        if (!(cabs(found[row] - wanted[row]) <= share * (double)side))
            return false;
    return true;
}

static double operations(mr_type type, int64_t side)
{
    return (mr_type_is_complex(type) ? 8 : 2) * pow((double)side, 3);
}

const mr_tuning product_tuning = {
    .parameters = parameters,
    .types = "f16 f32 f64 c64 c128",
    .trial = "inputs: [a, b]\n"
             "outputs: [result]\n"
             "units: {result: {type: matmul, a: a, b: b}}\n",
    .inputs = "a b",
    .is_right = is_right,
    .operations = operations,
    .rates_devices = true,
};
