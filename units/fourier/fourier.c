/* Fourier transforms as device tasks, and on the host. */
#include "units/fourier/fourier.h"

#include "units/fourier/lines.h"

/* Bluestein's method squares an index in 64 bits. */
#define LONGEST_CHIRP INT64_C(3000000000)

int64_t fourier_fast_length(int64_t length)
{
    int64_t best = INT64_MAX;
    static const int odd_parts[] = {1, 3, 5, 9};
    for (size_t i = 0; i < G_N_ELEMENTS(odd_parts); i++) {
        int64_t candidate = odd_parts[i];
        while (candidate < length)
            candidate *= 2;
        best = MIN(best, candidate);
    }
    return best;
}

void fourier_transform_table(double complex *table, int64_t count)
{
    for (int64_t i = 1, reversed = 0; i < count; i++) {
        int64_t bit = count / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            const double complex first = table[i];
            table[i] = table[reversed];
            table[reversed] = first;
        }
    }
    for (int64_t span = 1; span < count; span *= 2) {
        for (int64_t k = 0; k < span; k++) {
            const double complex twiddle = root_of_unity(k, 2 * span);
            for (int64_t i = k; i < count; i += 2 * span) {
                const double complex odd = table[i + span] * twiddle;
                table[i + span] = table[i] - odd;
                table[i] += odd;
            }
        }
    }
}

static mr_value *as_lines(mr_unit *unit, mr_value *value, int axis)
{
    return mr_reshape(unit, value, around(mr_value_shape(value), axis));
}

static void lower_transform(mr_unit *unit, const mr_lowering *job)
{
    const int axis = job->fourier->axis;
    line_job work = {as_lines(unit, job->inputs[0], axis), *job->fourier, .type = job->types[0],
                     .extent = job->shapes[0].extent[axis]};
    if (job->earlier_fourier) {
        work.second = work.first;
        work.mapped = work.in;
        work.middle = job->inputs[1];
        work.first = *job->earlier_fourier;
        work.in = as_lines(unit, job->inputs[2], axis);
    }
    job->outputs[0] = transform_lines(unit, job->target, work, *(const bool *)job->data);
}

/* Scales those frequencies of half a spectrum that stand for their mirror images too. */
static mr_value *scale_mirrored(mr_unit *unit, mr_value *half, const mr_fourier *transform,
                                double factor)
{
    mr_shape line = ones(mr_value_shape(half).rank);
    line.extent[transform->axis] = mr_value_shape(half).extent[transform->axis];
    return MR_EXPR(unit, "where(b == 0 or 2 * b == c, a, a * d)", half,
                   mr_coordinate(unit, line, transform->axis),
                   mr_literal_integer(unit, transform->length), mr_literal(unit, factor));
}

/* The adjoint is the opposite transform with the same scale. */
static void derive_transform(mr_unit *unit, const mr_backward *job)
{
    mr_fourier back = *(const mr_fourier *)job->data;
    back.inverse = !back.inverse;
    const int64_t extent = mr_value_shape(job->inputs[0]).extent[back.axis];
    const bool is_half = mr_value_shape(job->seed).extent[back.axis] <= back.length / 2 + 1;
    const bool to_real = is_real(job->inputs[0]) && is_half;
    mr_value *seed = to_real ? scale_mirrored(unit, job->seed, &back, 0.5) : job->seed;
    mr_value *gradient = fourier_task(unit, seed, back, to_real, extent);
    job->gradients[0] =
        gradient && is_real(job->output) ? scale_mirrored(unit, gradient, &back, 2) : gradient;
}

mr_value *fourier_task(mr_unit *unit, mr_value *value, mr_fourier transform, bool to_real,
                       int64_t extent)
{
    if (mr_failed(unit))
        return NULL;
    const int axis = transform.axis;
    const int64_t length = transform.length, half = length / 2 + 1;
    if (length <= 0)
        mr_fail(unit, "axis %d is empty, and has no Fourier transform", axis);
    else if (length > LONGEST_CHIRP && !is_smooth(length, 13))
        mr_fail(unit, "axis %d is longer than 3e9, so it must have no prime factor above 13", axis);
    mr_shape shape = mr_value_shape(value);
    const mr_type type = mr_type_complex(mr_value_type(value));
    const int64_t used = MIN(shape.extent[axis], to_real ? half : length);
    value = used ? mr_slice(unit, value, axis, 0, 1, used)
                 : mr_pad(unit, value, axis, 0, 1, MR_CONSTANT);
    value = mr_cast(unit, value, is_real(value) && !to_real ? mr_type_real(type) : type);

    /* In the whole array, so that no chunk's shape changes the route. */
    const bool is_strided = mr_shape_span(shape, axis + 1, shape.rank) >= 4;
    mr_task *task = mr_device_task(unit, lower_transform, kept(unit, &is_strided, sizeof(bool)));
    mr_task_input(task, value);
    transform.size = sizeof transform;
    mr_task_fourier(task, &transform);
    follow_others(task, 0, shape.rank, axis);
    shape.extent[axis] = extent;
    return mr_derive(unit, mr_task_output(task, to_real ? mr_type_real(type) : type, shape),
                     derive_transform, kept(unit, &transform, sizeof transform), MR_VALUES(value));
}

mr_value *fourier_transform(mr_unit *unit, mr_value *value, int axis, bool inverse)
{
    const int64_t length = mr_value_shape(value).extent[axis];
    const mr_fourier transform = {.axis = axis,
                                  .inverse = inverse,
                                  .length = length,
                                  .scale = inverse ? 1 / (double)MAX(length, 1) : 1};
    return fourier_task(unit, value, transform, false, length);
}

typedef struct {
    int64_t period;
    fourier_response *response;
} row_filter;

static void lower_filter(mr_unit *unit, const mr_lowering *job)
{
    const row_filter *filter = job->data;
    const int64_t period = filter->period, half = period / 2 + 1;
    g_autofree double complex *gains = g_new0(double complex, period);
    g_autofree double *means = g_new(double, half);
    filter->response(unit, gains, period);
    for (int64_t k = 0; k < half; k++)
        means[k] = creal(gains[k] + gains[(period - k) % period]) / 2;
    mr_value *rows = as_lines(unit, job->inputs[0], job->shapes[0].rank - 1);
    job->outputs[0] = filter_lines(unit, job->target, rows, period,
                                   real_table(unit, job->types[0], means, MR_SHAPE(half)),
                                   mr_value_shape(rows).extent[1]);
}

/* Real and even gains make a filter its own adjoint. */
static void derive_filter(mr_unit *unit, const mr_backward *job)
{
    const row_filter *filter = job->data;
    job->gradients[0] = fourier_filter_rows(unit, job->seed, filter->period, filter->response);
}

mr_value *fourier_filter_rows(mr_unit *unit, mr_value *rows, int64_t period,
                              fourier_response *response)
{
    if (mr_failed(unit))
        return NULL;
    const mr_shape shape = mr_value_shape(rows);
    const mr_type type = mr_type_real(mr_type_complex(mr_value_type(rows)));
    row_filter *filter = kept(unit, &(row_filter){period, response}, sizeof *filter);
    mr_task *task = mr_device_task(unit, lower_filter, filter);
    rows = mr_cast(unit, rows, type);
    mr_task_input(task, rows);
    follow_others(task, 0, shape.rank, shape.rank - 1);
    return mr_derive(unit, mr_task_output(task, type, shape), derive_filter, filter,
                     MR_VALUES(rows));
}
