/* Builds transforms of any length from kernels that do short ones. The route never depends on how
 * many lines there are, so a line's result never depends on the lines beside it. */
#include "units/fourier/fourier.h"
#include "units/fourier/lines.h"

/* The roots of unity whose powers are `step` times `index`, which is below `count`. */
static mr_value *look_up_roots(mr_unit *unit, mr_type type, int64_t order, int64_t step,
                               int64_t count, mr_value *index)
{
    if (!index)
        return NULL;
    g_autofree double complex *table = g_new(double complex, count);
    for (int64_t i = 0; i < count; i++)
        table[i] = root_of_unity(i * step, order);
    return mr_view(unit, complex_table(unit, type, table, count), mr_value_shape(index),
                   &(mr_place){.index = index});
}

/* exp(-2 pi i power / order), or its conjugate, as a product from two tables of sqrt(order). */
static mr_value *roots(mr_unit *unit, mr_type type, mr_value *power, int64_t order, bool conjugate)
{
    int64_t step = 1;
    while (step * step < order)
        step *= 2;
    mr_value *divisor = mr_literal_integer(unit, step);
    mr_value *coarse = look_up_roots(unit, type, order, step, divide_up(order, step),
                                     MR_EXPR(unit, "a // b", power, divisor));
    mr_value *fine =
        look_up_roots(unit, type, order, 1, step, MR_EXPR(unit, "a % b", power, divisor));
    return MR_EXPR(unit, conjugate ? "conj(a * b)" : "a * b", coarse, fine);
}

static int64_t extent_of(const mr_value *lines)
{
    return mr_value_shape(lines).extent[1];
}

static mr_value *padded(mr_unit *unit, mr_value *lines, int64_t extent)
{
    return mr_pad(unit, lines, 1, 0, extent - extent_of(lines), MR_CONSTANT);
}

/* The most elements in a line of one kernel. On a GPU, two passes of wide loads beat one that has
 * room for fewer than four columns. */
static int64_t line_limit(const mr_target *target, mr_type type, bool is_strided)
{
    if (target->is_cpu)
        return in_place_limit(target);
    const int64_t limit = stockham_limit(target, mr_type_complex(type));
    return is_strided ? MAX(limit / 4, 32) : limit;
}

/* A prime's butterfly costs each element that many operations, and a GPU's must fit a thread's
 * registers. Past that, Bluestein's method is faster. */
static bool has_butterflies(const mr_target *target, const line_job *job)
{
    const int on_gpu = mr_type_real(job->type) == MR_F64 ? 13 : 31;
    return is_smooth(job->first.length, target->is_cpu ? LARGEST_RADIX : on_gpu);
}

/* A complex transform that keeps the lines' extent. */
static mr_value *transform(mr_unit *unit, const mr_target *target, mr_value *lines, bool inverse,
                           double scale)
{
    const mr_fourier whole = {.inverse = inverse, .length = extent_of(lines), .scale = scale};
    const line_job job = {lines, whole, .type = mr_value_type(lines), .extent = whole.length};
    return transform_lines(unit, target, job, false);
}

/* Sees each line as a matrix: transforms its columns, twiddles, and transforms its rows. */
static mr_value *transform_split(mr_unit *unit, const mr_target *target, const line_job *job)
{
    mr_value *lines = padded(unit, job->in, job->first.length);
    const mr_shape shape = mr_value_shape(lines);
    const bool inverse = job->first.inverse;
    const int64_t outer = shape.extent[0], length = job->first.length, inner = shape.extent[2];
    int64_t height = 1;
    for (int64_t n = 2; n <= line_limit(target, job->type, true) && n * n <= length; n++)
        if (length % n == 0)
            height = n;
    const int64_t width = length / height;
    const mr_shape matrix = MR_SHAPE(outer, height, width, inner);

    lines = mr_reshape(unit, lines, MR_SHAPE(outer, height, width * inner));
    lines = mr_reshape(unit, transform(unit, target, lines, inverse, 1), matrix);
    mr_value *power =
        MR_EXPR(unit, "a * b", mr_coordinate(unit, matrix, 1), mr_coordinate(unit, matrix, 2));
    lines = MR_EXPR(unit, "a * b", lines, roots(unit, job->type, power, length, inverse));
    lines = mr_move_axis(unit, lines, 2, 1);
    lines = mr_reshape(unit, lines, MR_SHAPE(outer, width, height * inner));
    lines = mr_reshape(unit, transform(unit, target, lines, inverse, job->first.scale), shape);
    return mr_slice(unit, lines, 1, 0, 1, job->extent);
}

mr_value *filter_lines(mr_unit *unit, const mr_target *target, mr_value *lines, int64_t period,
                       mr_value *gains, int64_t extent)
{
    line_job job = {lines, {.length = period, .scale = 1}, .type = mr_value_type(gains)};
    job.extent = mr_shape_count(mr_value_shape(gains));
    job.type = mr_type_complex(job.type);
    mr_value *spectrum = transform_lines(unit, target, job, false);
    job.middle = spectrum;
    job.mapped = MR_EXPR(unit, "a * b", spectrum, mr_reshape(unit, gains, MR_SHAPE(job.extent, 1)));
    job.second = (mr_fourier){.inverse = true, .length = period, .scale = 1 / (double)period};
    job.type = mr_value_type(lines);
    job.extent = extent;
    return transform_lines(unit, target, job, false);
}

/* exp(-pi i n^2 / length), or its conjugate. */
static mr_value *chirp(mr_unit *unit, mr_type type, mr_value *n, int64_t length, bool conjugate)
{
    mr_value *power = MR_EXPR(unit, "a * a % b", n, mr_literal_integer(unit, 2 * length));
    return roots(unit, type, power, 2 * length, conjugate);
}

/* Bluestein's method: a transform of any length is a convolution between two chirps. */
static mr_value *transform_by_chirp(mr_unit *unit, const mr_target *target, const line_job *job)
{
    const mr_type type = job->type;
    const bool inverse = job->first.inverse;
    const int64_t length = job->first.length, period = fourier_fast_length(2 * length - 1);
    mr_value *distance =
        MR_EXPR(unit, "min(min(a, b - a), c)", mr_coordinate(unit, MR_SHAPE(1, period, 1), 1),
                mr_literal_integer(unit, period), mr_literal_integer(unit, length));
    mr_value *kernel =
        MR_EXPR(unit, "where(a < b, c, 0)", distance, mr_literal_integer(unit, length),
                chirp(unit, type, distance, length, !inverse));
    mr_value *ends =
        chirp(unit, type, mr_coordinate(unit, MR_SHAPE(1, length, 1), 1), length, inverse);
    mr_value *lines =
        MR_EXPR(unit, "a * b", job->in, mr_slice(unit, ends, 1, 0, 1, extent_of(job->in)));
    lines = filter_lines(unit, target, lines, period,
                         transform(unit, target, kernel, false, job->first.scale), job->extent);
    return MR_EXPR(unit, "a * b", lines, mr_slice(unit, ends, 1, 0, 1, job->extent));
}

/* The whole spectrum of a real line, from its first half. */
static mr_value *mirrored(mr_unit *unit, mr_value *half, int64_t length)
{
    const int64_t count = (length - 1) / 2;
    half = padded(unit, half, length / 2 + 1);
    if (count == 0)
        return half;
    mr_value *rest = MR_EXPR(unit, "conj(a)", mr_slice(unit, half, 1, count, -1, count));
    return mr_concat(unit, 1, MR_VALUES(half, rest));
}

/* (a + b) + sign i w^k (a - b), where b is the conjugate of element -k: see mix() in the kernel. */
static mr_value *mix(mr_unit *unit, mr_value *lines, const mr_fourier *whole, int64_t count,
                     bool joins)
{
    mr_value *own = mr_slice(unit, lines, 1, 0, 1, count);
    mr_value *other =
        MR_EXPR(unit, "conj(a)", mr_slice(unit, lines, 1, whole->length / 2, -1, count));
    mr_value *k = mr_coordinate(unit, MR_SHAPE(1, count, 1), 1);
    mr_value *root = roots(unit, mr_value_type(lines), k, whole->length, whole->inverse);
    if (joins) {
        own = MR_EXPR(unit, "complex(real(a), where(b == 0, 0, imag(a)))", own, k);
        other = MR_EXPR(unit, "complex(real(a), where(b == 0, 0, imag(a)))", other, k);
    }
    return MR_EXPR(unit, joins ? "a + b + 1j * c * (a - b)" : "a + b - 1j * c * (a - b)", own,
                   other, root);
}

/* A real line too long for one kernel, as a complex one of half its length. */
static mr_value *transform_from_real(mr_unit *unit, const mr_target *target, const line_job *job,
                                     bool is_strided)
{
    const int64_t length = job->first.length, half = length / 2;
    mr_value *lines = padded(unit, job->in, length);
    line_job shorter = {
        MR_EXPR(unit, "complex(a, b)", mr_slice(unit, lines, 1, 0, 2, half),
                mr_slice(unit, lines, 1, 1, 2, half)),
        {.inverse = job->first.inverse, .length = half, .scale = job->first.scale / 2},
        .type = job->type,
        .extent = half};
    lines = mr_pad(unit, transform_lines(unit, target, shorter, is_strided), 1, 0, 1, MR_WRAP);
    lines = mix(unit, lines, &job->first, MIN(job->extent, half + 1), false);
    if (job->extent > half + 1)
        lines = mr_slice(unit, mirrored(unit, lines, length), 1, 0, 1, job->extent);
    return lines;
}

static mr_value *transform_to_real(mr_unit *unit, const mr_target *target, const line_job *job,
                                   bool is_strided)
{
    const mr_shape shape = mr_value_shape(job->in);
    const int64_t outer = shape.extent[0], half = job->first.length / 2, inner = shape.extent[2];
    line_job shorter = {mix(unit, padded(unit, job->in, half + 1), &job->first, half, true),
                        job->first, .type = mr_value_type(job->in), .extent = half};
    shorter.first.length = half;
    mr_value *lines = mr_reshape(unit, transform_lines(unit, target, shorter, is_strided),
                                 MR_SHAPE(outer, half, 1, inner));
    lines = MR_EXPR(unit, "where(a == 0, real(b), imag(b))", mr_coordinate(unit, MR_SHAPE(2, 1), 0),
                    lines);
    lines = mr_reshape(unit, lines, MR_SHAPE(outer, 2 * half, inner));
    return mr_slice(unit, lines, 1, 0, 1, job->extent);
}

/* Whether a real line can be taken two samples to an element. */
static bool halves(int64_t length)
{
    return length % 2 == 0 && length > 2;
}

/* The job with its real inputs as complex ones. */
static line_job from_complex(mr_unit *unit, line_job job)
{
    job.in = mr_cast(unit, job.in, mr_type_complex(job.type));
    if (job.middle)
        job.mapped = mr_cast(unit, job.mapped, mr_type_complex(job.type));
    return job;
}

/* Makes a job of two transforms fit one kernel, or drops the first, whose result is there too. */
static line_job settle_pair(mr_unit *unit, const mr_target *target, line_job job, bool is_strided)
{
    const bool real_middle = is_real(job.middle), real_out = !mr_type_is_complex(job.type);
    const bool is_halved = halves(job.first.length) && is_real(job.mapped) == real_middle &&
                           (real_middle || (is_real(job.in) && real_out));
    const line_job both = is_halved ? job : from_complex(unit, job);
    if ((is_halved || (!real_middle && !real_out)) && job.first.length > 1 &&
        mr_type_real(mr_value_type(job.middle)) == mr_type_real(job.type) &&
        has_butterflies(target, &job) &&
        count_elements(&both) <= line_limit(target, job.type, is_strided))
        return both;
    return (line_job){job.mapped, job.second, .type = job.type, .extent = job.extent};
}

mr_value *transform_lines(mr_unit *unit, const mr_target *target, line_job job, bool is_strided)
{
    if (job.middle && !mr_failed(unit))
        job = settle_pair(unit, target, job, is_strided);
    if (mr_failed(unit))
        return NULL;
    const int64_t length = job.first.length;
    const bool to_real = !mr_type_is_complex(job.type);
    if (to_real && !halves(length)) {
        job.in = mirrored(unit, job.in, length);
        job.type = mr_value_type(job.in);
        return MR_EXPR(unit, "real(a)", transform_lines(unit, target, job, is_strided));
    }
    if (!halves(length))
        job = from_complex(unit, job);
    if (length == 1)
        return MR_EXPR(unit, "a * b", job.in, mr_literal(unit, job.first.scale));
    if (has_butterflies(target, &job) &&
        count_elements(&job) <= line_limit(target, job.type, is_strided))
        return (target->is_cpu ? in_place_run : stockham_run)(unit, target, &job);
    if (to_real || is_real(job.in))
        return (to_real ? transform_to_real : transform_from_real)(unit, target, &job, is_strided);
    return (has_butterflies(target, &job) ? transform_split : transform_by_chirp)(unit, target,
                                                                                  &job);
}
