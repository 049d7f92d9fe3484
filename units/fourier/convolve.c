/* The unit `convolve`. Each of its modes is a correlation, which is direct or goes by transforms.
 */
#include "units/fourier/fourier.h"
#include "units/fourier/lines.h"
#include "units/imaging/window.h"

/* After these come the modes of mr_edge. */
enum { FULL, SAME, VALID, FIRST_EDGE };
enum { AUTO, DIRECT, FFT };

enum {
    TAPS_A_TRANSFORM = 128, /* cost an element as much as going there and back along one axis */
    LEAST_BLOCK = 2048,
    LARGEST_BLOCK = 8192, /* fits one kernel */
};

/* The least even length from `length` on that has no prime factor above 5. */
static int64_t smooth_length(int64_t length)
{
    int64_t best = power_of_two(MAX(length, 2));
    for (int64_t fives = 2; fives < best; fives *= 5)
        for (int64_t rest = fives; rest < best; rest *= 3)
            best = MIN(best, rest * power_of_two(divide_up(length, rest)));
    return best;
}

/* Along each axis that has a period, which is not 0: the transforms, from the last axis on. */
static mr_value *spectrum_of(mr_unit *unit, mr_value *value, mr_shape periods)
{
    for (int axis = periods.rank - 1; axis >= 0; axis--) {
        const mr_fourier transform = {.axis = axis, .length = periods.extent[axis], .scale = 1};
        if (transform.length)
            value = fourier_task(unit, value, transform, false,
                                 is_real(value) ? transform.length / 2 + 1 : transform.length);
    }
    return value;
}

/* The start, of `shape`, of a circular correlation. Both arrays are zero up to the periods. */
static mr_value *correlate_around(mr_unit *unit, mr_value *in, mr_value *weights, mr_shape periods,
                                  mr_shape shape)
{
    int last = periods.rank - 1;
    while (!periods.extent[last])
        last--;
    mr_value *value = MR_EXPR(unit, "a * conj(b)", spectrum_of(unit, in, periods),
                              spectrum_of(unit, weights, periods));
    for (int axis = 0; axis <= last; axis++) {
        const int64_t length = periods.extent[axis];
        if (length)
            value = fourier_task(
                unit, value,
                (mr_fourier){
                    .axis = axis, .inverse = true, .length = length, .scale = 1 / (double)length},
                axis == last && is_real(in), shape.extent[axis]);
    }
    return value;
}

/* A long axis in overlapping blocks, each of which fits one kernel. */
static mr_value *correlate_blocks(mr_unit *unit, mr_value *in, mr_value *weights, int axis,
                                  mr_edge edge, int64_t block)
{
    const mr_shape lines = around(mr_value_shape(in), axis);
    const int64_t taps = mr_shape_count(mr_value_shape(weights)), step = block - (taps & ~1);
    const int64_t outer = lines.extent[0], length = lines.extent[1], inner = lines.extent[2];
    const int64_t count = divide_up(length, step), after = count * step - length + taps / 2;
    in = mr_pad(unit, mr_reshape(unit, in, lines), 1, taps / 2, after, edge);
    const mr_shape blocks = MR_SHAPE(outer, count, block, inner);
    const mr_place places[] = {
        {.axis = 0, .step = 1},
        {.index = MR_EXPR(unit, "a * b + c", mr_coordinate(unit, blocks, 1),
                          mr_literal_integer(unit, step), mr_coordinate(unit, blocks, 2))},
        {.axis = 3, .step = 1},
    };
    mr_value *value = correlate_around(
        unit, mr_view(unit, in, blocks, places), mr_reshape(unit, weights, MR_SHAPE(1, 1, taps, 1)),
        MR_SHAPE(0, 0, block, 0), MR_SHAPE(outer, count, step, inner));
    return mr_slice(unit, mr_reshape(unit, value, MR_SHAPE(outer, count * step, inner)), 1, 0, 1,
                    length);
}

/* Transforms pad with zeros for nothing, and wrap by nature. Other edges are written out. */
static mr_value *correlate_whole(mr_unit *unit, mr_value *in, mr_value *weights, mr_edge edge)
{
    const mr_shape shape = mr_value_shape(in), size = mr_value_shape(weights);
    mr_shape periods = {shape.rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t length = shape.extent[axis], taps = size.extent[axis], centre = taps / 2;
        const bool wraps = edge == MR_WRAP && taps <= length && is_smooth(length, 13);
        if (taps == 1)
            continue;
        if (!wraps && edge != MR_CONSTANT) {
            in = mr_pad(unit, in, axis, centre, taps - 1 - centre, edge);
            periods.extent[axis] = smooth_length(length + taps - 1);
            continue;
        }
        const int64_t period = wraps ? length : smooth_length(MAX(length + centre, taps));
        weights = mr_pad(unit, weights, axis, 0, period - taps, MR_CONSTANT);
        weights = mr_slice(unit, mr_pad(unit, weights, axis, 0, centre, MR_WRAP), axis, centre, 1,
                           period);
        periods.extent[axis] = period;
    }
    return correlate_around(unit, in, weights, periods, shape);
}

static void lower_correlation(mr_unit *unit, const mr_lowering *job)
{
    const window *self = job->data;
    const int64_t taps = mr_shape_count(self->size);
    const int64_t block = CLAMP(power_of_two(8 * taps), LEAST_BLOCK, LARGEST_BLOCK);
    int axis = self->size.rank - 1;
    while (self->size.extent[axis] == 1)
        axis--;
    const bool in_blocks = self->size.extent[axis] == taps && 2 * taps <= block &&
                           job->shapes[0].extent[axis] > 2 * block;
    job->outputs[0] =
        in_blocks ? correlate_blocks(unit, job->inputs[0], job->inputs[1], axis, self->edge, block)
                  : correlate_whole(unit, job->inputs[0], job->inputs[1], self->edge);
}

static void derive(mr_unit *unit, const mr_backward *job)
{
    const window *self = job->data;
    *job->equivalent = correlate_whole(unit, job->inputs[0], job->inputs[1], self->edge);
}

static mr_value *correlate_by_transforms(mr_unit *unit, mr_value *in, const window *self,
                                         mr_value *weights)
{
    const mr_type own = mr_float_type(in);
    const mr_type type = is_real(in) && is_real(weights) ? mr_type_real(own) : mr_type_complex(own);
    window *data = kept(unit, self, sizeof *self);
    mr_task *task = mr_device_task(unit, lower_correlation, data);
    in = mr_cast(unit, in, type);
    weights = mr_cast(unit, weights, type);
    mr_task_input(task, in);
    mr_task_input(task, weights);
    window_follow(task, self);
    return mr_derive(unit, mr_task_output(task, type, mr_value_shape(in)), derive, data,
                     MR_VALUES(in, weights));
}

static bool takes_transforms(mr_unit *unit, mr_shape shape, mr_shape size)
{
    const int method = mr_choice(unit, "method");
    double cost = 0, growth = 1;
    for (int axis = 0; axis < size.rank; axis++) {
        cost += size.extent[axis] > 1 ? TAPS_A_TRANSFORM : 0;
        growth *= 1 + (double)(size.extent[axis] - 1) / (double)MAX(shape.extent[axis], 1) / 2;
    }
    const int64_t taps = mr_shape_count(size);
    return taps > 1 && method != DIRECT &&
           (method == FFT || (double)taps > cost * growth || taps > WINDOW_MAX_ELEMENTS);
}

/* The weights of the correlation, with `rank` axes. Known ones stay known, to be compiled in. */
static mr_value *turned_round(mr_unit *unit, mr_value *weights, mr_type type, int rank)
{
    const mr_shape size = with_rank(mr_value_shape(weights), rank);
    const int64_t taps = mr_shape_count(size);
    const mr_array *known = is_real(weights) ? mr_value_known(weights) : NULL;
    if (known) {
        g_autofree double *numbers = g_new(double, taps);
        for (int64_t tap = 0; tap < taps; tap++)
            numbers[tap] = mr_array_real(known, taps - 1 - tap);
        return real_table(unit, type, numbers, size);
    }
    weights = mr_slice(unit, mr_reshape(unit, weights, MR_SHAPE(taps)), 0, taps - 1, -1, taps);
    weights = mr_reshape(unit, weights, size);
    return is_real(weights) ? weights : MR_EXPR(unit, "conj(a)", weights);
}

static bool shapes_suit(mr_unit *unit, mr_shape shape, mr_shape size)
{
    bool is_longer = false, is_shorter = false;
    for (int axis = 0; axis < size.rank && size.rank <= shape.rank; axis++) {
        const int64_t length = shape.extent[axis + shape.rank - size.rank];
        is_longer |= size.extent[axis] > length;
        is_shorter |= size.extent[axis] < length;
        if (length == 0)
            mr_fail_at(unit, "in", "an input of shape %s is empty, and cannot be convolved",
                       mr_shape_text(shape).text);
    }
    const char *fault = size.rank > shape.rank      ? "have more axes than"
                        : mr_shape_count(size) == 0 ? "are empty, and cannot filter"
                        : is_longer && is_shorter && mr_choice(unit, "mode") == VALID
                            ? "neither cover nor fit into, as the mode `valid` needs,"
                            : NULL;
    if (fault)
        mr_fail_at(unit, "weights", "weights of shape %s %s an input of shape %s",
                   mr_shape_text(size).text, fault, mr_shape_text(shape).text);
    return !mr_failed(unit);
}

static void define_convolve(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *weights = mr_input(unit, "weights");
    if (!in || !weights || !shapes_suit(unit, mr_value_shape(in), mr_value_shape(weights)))
        return;
    const mr_shape shape = mr_value_shape(in);
    const int mode = mr_choice(unit, "mode");
    weights = turned_round(unit, weights, mr_type_real(mr_float_type(in)), shape.rank);
    const mr_shape size = mr_value_shape(weights);
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t taps = size.extent[axis], excess = taps - shape.extent[axis];
        if (mode == FULL || (mode == VALID && excess > 0))
            in = mr_pad(unit, in, axis, (taps - 1) / 2, taps / 2, MR_CONSTANT);
        /* scipy.ndimage centres even weights one place further than scipy.signal does. */
        if (mode >= FIRST_EDGE && taps % 2 == 0)
            weights = mr_pad(unit, weights, axis, 1, 0, MR_CONSTANT);
    }
    const window self = {mr_value_shape(weights),
                         mode < FIRST_EDGE ? MR_CONSTANT : mode - FIRST_EDGE};
    mr_value *out = NULL;
    if (!mr_failed(unit) && takes_transforms(unit, mr_value_shape(in), self.size))
        out = correlate_by_transforms(unit, in, &self, weights);
    else if (!mr_failed(unit) && window_allowed(unit, "weights", (double)mr_shape_count(self.size)))
        out = correlate_with(unit, in, &self, weights);
    for (int axis = 0; mode == VALID && axis < shape.rank; axis++) {
        const int64_t length = shape.extent[axis], taps = size.extent[axis];
        out = mr_slice(unit, out, axis, taps > length ? length - 1 : taps / 2, 1,
                       ABS(length - taps) + 1);
    }
    mr_output(unit, "out", out);
}

const mr_unit_type convolve_unit = {
    .name = "convolve",
    .help = "Convolves the trailing axes with weights, directly or by Fourier transforms. As "
            "scipy.signal.convolve, or in the modes of edges as scipy.ndimage.convolve.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to filter."},
            {"weights", MR_INPUT, "An axis for each trailing axis of the input."},
            {"mode", MR_CHOICE,
             "`full` gives every overlap, `same` the input's shape, and `valid` only whole "
             "overlaps. The others keep the shape too, and say what lies beyond the edges.",
             .fallback = "full", .choices = "full same valid " MR_EDGE_CHOICES},
            {"method", MR_CHOICE,
             "`auto` takes transforms from about 128 weights for each axis that they span. A NaN "
             "or an infinity then spoils more than its neighbourhood, and errors are a share of "
             "the "
             "largest result.",
             .fallback = "auto", .choices = "auto direct fft"},
            {"out", MR_OUTPUT, "In the input's float type, or complex if either input is."},
            {NULL},
        },
    .define = define_convolve,
};
