/* What the Fourier kernels of GPUs and CPUs share: radices, butterflies and twiddles. */
#include "units/fourier/lines.h"

#include "kernels/fft_butterflies.h"
#include "kernels/fft_radix.h"

#include <math.h>

double complex root_of_unity(int64_t power, int64_t order)
{
    const int64_t quarters = (8 * power + order) / (2 * order);
    const double rest = G_PI_2 * (double)(4 * power - quarters * order) / (double)order;
    const double complex turns[] = {1, -I, -1, I};
    return turns[quarters % 4] * (cos(rest) - I * sin(rest));
}

mr_value *real_table(mr_unit *unit, mr_type type, const double *numbers, mr_shape shape)
{
    if (type == MR_F64)
        return mr_constant(unit, &(mr_array){type, shape, (void *)numbers});
    g_autofree float *narrow = g_new(float, mr_shape_count(shape));
    for (int64_t i = 0; i < mr_shape_count(shape); i++)
        narrow[i] = (float)numbers[i];
    return mr_constant(unit, &(mr_array){type, shape, narrow});
}

mr_value *complex_table(mr_unit *unit, mr_type type, const double complex *numbers, int64_t count)
{
    if (type == MR_C128)
        return mr_constant(unit, &(mr_array){type, MR_SHAPE(count), (void *)numbers});
    g_autofree float complex *narrow = g_new(float complex, count);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float complex)numbers[i];
    return mr_constant(unit, &(mr_array){type, MR_SHAPE(count), narrow});
}

bool is_smooth(int64_t length, int largest)
{
    for (int factor = 2; factor <= largest; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

int64_t count_elements(const line_job *job)
{
    const bool has_real_side =
        is_real(job->in) || !mr_type_is_complex(job->type) || (job->middle && is_real(job->middle));
    return job->first.length / (has_real_side ? 2 : 1);
}

/* The first side of the matrix as which a butterfly sees its elements, or 1 for a prime. Sides
 * without a common factor need no twiddles. */
static int matrix_height(int size)
{
    int prime = 2, power = 1;
    while (size % prime)
        prime++;
    while (size % (power * prime) == 0)
        power *= prime;
    return power < size ? power : size == prime ? 1 : size % 16 == 0 ? 4 : prime;
}

static int sum_radices(const radices *stages)
{
    int sum = 0;
    for (int i = 0; i < stages->count; i++)
        sum += stages->radix[i];
    return sum;
}

static void search_radices(radices so_far, int rest, int below, int largest, radices *best)
{
    if (rest == 1 && (so_far.count < best->count || sum_radices(&so_far) < sum_radices(best)))
        *best = so_far;
    if (so_far.count++ >= best->count)
        return;
    for (int radix = below; radix > 1; radix--) {
        so_far.radix[so_far.count - 1] = radix;
        if (rest % radix == 0 && (radix <= largest || matrix_height(radix) == 1))
            search_radices(so_far, rest / radix, radix, largest, best);
    }
}

radices choose_radices(int length, int largest)
{
    radices best = {.count = MOST_RADICES};
    search_radices((radices){length}, length, MIN(length, LARGEST_RADIX), largest, &best);
    return best;
}

/* The least number whose powers are all the others modulo an odd prime. */
static int find_generator(int prime)
{
    for (int generator = 2;; generator++) {
        int order = 1;
        for (int power = generator; power != 1; power = power * generator % prime)
            order++;
        if (order == prime - 1)
            return generator;
    }
}

static void append_real(GString *list, mr_type type, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.17e", number);
    g_string_append_printf(list, "%s%s, ", digits, type == MR_F32 ? "f" : "");
}

/* `included` has a flag for each size that the kernel has. */
static void include_butterfly(mr_unit *unit, mr_kernel *kernel, mr_type type, int size,
                              bool *included)
{
    if (included[size])
        return;
    included[size] = true;
    const int height = matrix_height(size), width = size / height;
    include_butterfly(unit, kernel, type, height, included);
    include_butterfly(unit, kernel, type, width, included);
    g_autoptr(GString) roots = g_string_new(NULL);
    g_autoptr(GString) powers = g_string_new(NULL);
    const int generator = height == 1 ? find_generator(size) : 0;
    for (int i = 0, power = generator > 0; i < size; i++) {
        append_real(roots, type, creal(root_of_unity(power, size)));
        append_real(roots, type, cimag(root_of_unity(power, size)));
        g_string_append_printf(powers, "%d, ", power);
        power = generator ? power * generator % size : power + 1;
    }
    mr_kernel_include(kernel, mr_format(unit,
                                        "#define OWN(name) name##%d\n#define SIZE %d\n"
                                        "#define HEIGHT %d\n#define DOWN butterfly%d\n"
                                        "#define ALONG butterfly%d\n#define COPRIME %d\n"
                                        "#define POWERS %s\n#define ROOTS %s\n%s",
                                        size, size, height, height, width, width % height != 0,
                                        powers->str, roots->str, fft_radix_source));
}

static void load_twiddles(mr_unit *unit, mr_kernel *kernel, const line_job *job,
                          const radices *stages, bool reversed)
{
    const int length = stages->length, real_roots = length * (1 + reversed);
    const int count = real_roots + (length < job->first.length ? length / 2 + 1 : 0);
    g_autofree double complex *table = g_new0(double complex, count);
    for (int pass = 0; pass <= reversed; pass++) {
        for (int i = 0, span = 1; i < stages->count; i++) {
            const int radix = stages->radix[pass ? stages->count - 1 - i : i];
            for (int at = span; at < span * radix; at++)
                table[pass * length + at] = root_of_unity(at / span * (at % span), span * radix);
            span *= radix;
        }
    }
    for (int at = real_roots; at < count; at++)
        table[at] = root_of_unity(at - real_roots, job->first.length);
    mr_kernel_define(kernel, "REAL_ROOTS", real_roots);
    mr_kernel_load(kernel, "twiddles",
                   complex_table(unit, mr_type_complex(job->type), table, count));
}

/* What a transform's elements are multiplied by at its end: see part_spectrum() in the kernel. */
static double last_factor(const mr_fourier *transform, const mr_value *in)
{
    return transform->scale / (is_real(in) ? 2 : 1);
}

static void define_sides(mr_kernel *kernel, const line_job *job)
{
    const mr_type real = mr_type_real(job->type);
    const bool real_middle = job->middle && is_real(job->middle), real_out = job->type == real;
    const mr_fourier *last = job->middle ? &job->second : &job->first;
    mr_kernel_define(kernel, "IS_REAL", count_elements(job) < job->first.length);
    mr_kernel_define(kernel, "REAL_IN", is_real(job->in));
    mr_kernel_define(kernel, "REAL_MIDDLE", real_middle);
    mr_kernel_define(kernel, "REAL_OUT", real_out);
    mr_kernel_define(kernel, "HAS_MIDDLE", job->middle != NULL);
    mr_kernel_define(kernel, "IN_SIGN", job->first.inverse && !is_real(job->in) ? -1 : 1);
    mr_kernel_define(kernel, "MIDDLE_SIGN", job->first.inverse && !real_middle ? -1 : 1);
    mr_kernel_define(kernel, "MAPPED_SIGN", last->inverse && !real_middle ? -1 : 1);
    mr_kernel_define(kernel, "OUT_SIGN", last->inverse && !real_out ? -1 : 1);
    mr_kernel_define_real(kernel, "MIDDLE_SCALE", real, last_factor(&job->first, job->in));
    mr_kernel_define_real(kernel, "OUT_SCALE", real,
                          last_factor(last, job->middle ? job->mapped : job->in));
}

mr_kernel *butterfly_kernel(mr_unit *unit, const line_job *job, const radices *stages,
                            bool reversed, const char *source, int64_t groups, int threads)
{
    const mr_type real = mr_type_real(job->type);
    mr_kernel *kernel =
        mr_kernel_new(unit, job->middle ? "convolve" : "fft", source, groups, threads);
    mr_kernel_define(kernel, "LENGTH", stages->length);
    mr_kernel_define_text(kernel, "REAL", mr_type_name(real));
    define_sides(kernel, job);
    load_twiddles(unit, kernel, job, stages, reversed);
    mr_kernel_include(kernel, fft_butterflies_source);
    bool included[LARGEST_RADIX + 1] = {[1] = true, [2] = true, [4] = true};
    for (int i = 0; i < stages->count; i++)
        include_butterfly(unit, kernel, real, stages->radix[i], included);
    return kernel;
}
