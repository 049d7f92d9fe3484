/* Linear filters: correlate and gaussian. */
#include "units/imaging/window.h"

#include <math.h>

typedef struct {
    window window;
    mr_array weights; /* its data is NULL if they are the task's second input */
} correlation;

/* The weights as a table in the source, so that unrolled taps become constants or vanish. */
static const char *weight_table(mr_unit *unit, const mr_array *weights)
{
    g_autoptr(GString) text = g_string_new("MR_TABLE in_type weights[] = {");
    for (int64_t tap = 0; tap < mr_shape_count(weights->shape); tap++) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(digits, sizeof digits, "%.17e", mr_array_real(weights, tap));
        g_string_append_printf(text, "%s%s, ", digits, weights->type == MR_F32 ? "f" : "");
    }
    return mr_format(unit, "%s};\n", text->str);
}

static bool all_finite(const mr_array *weights)
{
    for (int64_t tap = 0; tap < mr_shape_count(weights->shape); tap++)
        if (!isfinite(mr_array_real(weights, tap)))
            return false;
    return true;
}

/* Weights that are not known may be zero. */
static bool has_zeros(const mr_array *weights)
{
    for (int64_t tap = 0; weights->data && tap < mr_shape_count(weights->shape); tap++)
        if (mr_array_real(weights, tap) == 0)
            return true;
    return !weights->data;
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const correlation *self = job->data;
    const window_tiling tiling = window_tile(&self->window, job);
    mr_kernel *kernel = window_fold(unit, job, &tiling, "correlate", "0", "mr_fma(with, x, total)");
    mr_kernel_define(kernel, "HAS_ZEROS", has_zeros(&self->weights));
    if (self->weights.data && tiling.unrolled && all_finite(&self->weights)) {
        mr_kernel_include(kernel, weight_table(unit, &self->weights));
        mr_kernel_define_text(kernel, "WEIGHT", "weights[tap]");
    } else {
        mr_value *weights = self->weights.data ? mr_constant(unit, &self->weights) : job->inputs[1];
        const mr_shape taps = MR_SHAPE(mr_shape_count(self->window.size));
        mr_kernel_load(kernel, "weights", mr_reshape(unit, weights, taps));
        mr_kernel_rereads(kernel, "weights", (double)mr_shape_count(tiling.shape));
        mr_kernel_define_text(kernel, "WEIGHT", "load_weights(tap)");
    }
    window_finish(kernel, job, &tiling);
}

static void derive(mr_unit *unit, const mr_backward *job);

/* `weights` is NULL if `self` holds them. */
static mr_value *correlate_real(mr_unit *unit, mr_value *in, const correlation *self,
                                mr_value *weights)
{
    if (!in)
        return NULL;
    const mr_type type = mr_type_real(mr_float_type(in));
    correlation *own = kept(unit, self, sizeof *self);
    const int count = self->weights.data ? 1 : 2;
    mr_value *inputs[] = {mr_cast(unit, in, type), count > 1 ? mr_cast(unit, weights, type) : NULL};
    mr_task *task = mr_device_task(unit, lower, own);
    for (int place = 0; place < count; place++)
        mr_task_input(task, inputs[place]);
    mr_task_stencil(task, &(mr_array){type, self->window.size, self->weights.data},
                    self->window.edge);
    window_follow(task, &self->window);
    return mr_derive(unit, mr_task_output(task, type, mr_value_shape(in)), derive, own, count,
                     inputs);
}

/* The same weights backwards. An even extent gets a zero at its end first, to keep its centre. */
static correlation turned(mr_unit *unit, const correlation *self, mr_value **weights)
{
    correlation other = *self;
    const mr_shape size = self->window.size;
    *weights = *weights ? mr_reshape(unit, *weights, size) : NULL;
    for (int axis = 0; axis < size.rank; axis++) {
        const int64_t extent = other.window.size.extent[axis] |= 1;
        if (*weights)
            *weights = mr_slice(
                unit, mr_pad(unit, *weights, axis, 0, extent - size.extent[axis], MR_CONSTANT),
                axis, extent - 1, -1, extent);
    }
    if (!self->weights.data)
        return other;
    other.weights.shape = other.window.size;
    other.weights.data = mr_allocate(unit, mr_array_bytes(&other.weights), NULL);
    const size_t bytes = mr_type_size(self->weights.type);
    for (int64_t tap = 0; tap < mr_shape_count(size); tap++) {
        int64_t place = 0;
        for (int axis = 0; axis < size.rank; axis++)
            place = (place + 1) * other.window.size.extent[axis] - 1 -
                    tap / mr_shape_span(size, axis + 1, size.rank) % size.extent[axis];
        memcpy((char *)other.weights.data + place * bytes, (char *)self->weights.data + tap * bytes,
               bytes);
    }
    return other;
}

/* Along one axis, weights that are the same backwards are their own transpose when reflected. */
static bool is_symmetric(const correlation *self, const correlation *other)
{
    int axes = 0;
    for (int axis = 0; axis < self->window.size.rank; axis++)
        axes += self->window.size.extent[axis] > 1;
    return axes == 1 && self->window.edge == MR_REFLECT && self->weights.data &&
           mr_shape_equal(self->window.size, other->window.size) &&
           memcmp(self->weights.data, other->weights.data, mr_array_bytes(&self->weights)) == 0;
}

static void derive(mr_unit *unit, const mr_backward *job)
{
    const correlation *self = job->data;
    const mr_shape shape = mr_value_shape(job->output), size = self->window.size;
    mr_value *weights = self->weights.data ? NULL : job->inputs[1], *backwards = weights;
    const correlation other = turned(unit, self, &backwards);
    if (self->window.edge != MR_CONSTANT && self->window.edge != MR_WRAP &&
        !is_symmetric(self, &other)) {
        correlation plain = *self;
        plain.window.edge = MR_CONSTANT;
        mr_value *wider =
            correlate_real(unit, window_pad(unit, job->inputs[0], &self->window), &plain, weights);
        for (int axis = 0; axis < shape.rank; axis++)
            wider = mr_slice(unit, wider, axis, size.extent[axis] / 2, 1, shape.extent[axis]);
        *job->equivalent = wider;
        return;
    }
    job->gradients[0] = correlate_real(unit, job->seed, &other, backwards);
    if (!weights)
        return;
    mr_value *terms =
        MR_EXPR(unit, "a * b", window_taps(unit, job->inputs[0], &self->window), job->seed);
    job->gradients[1] = mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, (2U << shape.rank) - 2, terms),
                                   mr_value_shape(weights));
}

static mr_value *correlate_parts(mr_unit *unit, mr_value *in, const correlation *self,
                                 mr_value *weights)
{
    if (!mr_type_is_complex(mr_value_type(in)))
        return correlate_real(unit, in, self, weights);
    mr_value *real = correlate_real(unit, MR_EXPR(unit, "real(a)", in), self, weights);
    mr_value *imaginary = correlate_real(unit, MR_EXPR(unit, "imag(a)", in), self, weights);
    return MR_EXPR(unit, "complex(a, b)", real, imaginary);
}

mr_value *correlate_known(mr_unit *unit, mr_value *in, const window *self, const double *weights)
{
    if (!in)
        return NULL;
    mr_array rounded = {mr_type_real(mr_float_type(in)), self->size};
    rounded.data = mr_allocate(unit, mr_array_bytes(&rounded), NULL);
    for (int64_t tap = 0; tap < mr_shape_count(self->size); tap++) {
        if (rounded.type == MR_F32)
            ((float *)rounded.data)[tap] = (float)weights[tap];
        else
            ((double *)rounded.data)[tap] = weights[tap];
    }
    return correlate_parts(unit, in, &(correlation){*self, rounded}, NULL);
}

mr_value *correlate_with(mr_unit *unit, mr_value *in, const window *self, mr_value *weights)
{
    const correlation running = {*self};
    if (mr_type_is_complex(mr_value_type(weights))) {
        mr_value *real = correlate_parts(unit, in, &running, MR_EXPR(unit, "real(a)", weights));
        mr_value *other = correlate_parts(unit, in, &running, MR_EXPR(unit, "imag(a)", weights));
        return MR_EXPR(unit, "complex(real(a) + imag(b), imag(a) - real(b))", real, other);
    }
    const mr_array *known = mr_value_known(weights);
    if (!known)
        return correlate_parts(unit, in, &running, weights);
    g_autofree double *numbers = g_new0(double, mr_shape_count(self->size));
    for (int64_t tap = 0; tap < mr_shape_count(self->size); tap++)
        numbers[tap] = mr_array_real(known, tap);
    return correlate_known(unit, in, self, numbers);
}

static void define_correlate(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *weights = mr_input(unit, "weights");
    if (!in || !weights)
        return;
    const mr_shape shape = mr_value_shape(in), size = mr_value_shape(weights);
    if (size.rank > shape.rank || mr_shape_count(size) == 0) {
        mr_fail_at(unit, "weights", "weights of shape %s %s an input of shape %s",
                   mr_shape_text(size).text,
                   size.rank > shape.rank ? "have more axes than" : "are empty, and cannot filter",
                   mr_shape_text(shape).text);
        return;
    }
    if (!window_allowed(unit, "weights", (double)mr_shape_count(size)))
        return;
    window self = {ones(shape.rank), mr_choice(unit, "mode")};
    for (int axis = 0; axis < size.rank; axis++)
        self.size.extent[shape.rank - size.rank + axis] = size.extent[axis];
    mr_output(unit, "out", correlate_with(unit, in, &self, weights));
}

const mr_unit_type correlate_unit = {
    .name = "correlate",
    .help = "The weighted sum of each element's neighbourhood, over the trailing axes. As "
            "scipy.ndimage.correlate: the centre of the weights is at extent // 2, zero weights "
            "are skipped, and complex ones are conjugated.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to filter."},
            {"weights", MR_INPUT,
             "An axis for each trailing axis of the input, and up to 16,777,216 elements. A small "
             "list of weights is compiled into the kernel."},
            WINDOW_MODE_ATTRIBUTE,
            {"out", MR_OUTPUT, "The input's shape, in its float or complex type."},
            {0},
        },
    .define = define_correlate,
};

/* An offset of at most `extent` that reads the same element from anywhere on an axis. */
static int64_t nearer_offset(int64_t offset, int64_t extent, mr_edge edge)
{
    if (edge == MR_NEAREST || edge == MR_CONSTANT)
        return CLAMP(offset, -extent, extent);
    const int64_t period = edge == MR_WRAP ? extent : MAX(2 * extent - 2 * (edge == MR_MIRROR), 1);
    offset %= period;
    return offset > extent ? offset - period : offset < -extent ? offset + period : offset;
}

/* Taps that reach past the whole axis join nearer ones, so the array bounds the work. */
static mr_value *gaussian_along(mr_unit *unit, mr_value *in, int axis, double sigma)
{
    const double reach = floor(mr_real(unit, "truncate") * sigma + 0.5);
    if (!in || !window_allowed(unit, "sigma", 2 * reach + 1))
        return NULL;
    const mr_shape shape = mr_value_shape(in);
    const int64_t radius = MIN((int64_t)reach, shape.extent[axis]), taps = 2 * radius + 1;
    if (radius == 0)
        return in;
    window self = {ones(shape.rank), mr_choice(unit, "mode")};
    self.size.extent[axis] = taps;
    g_autofree double *weights = g_new0(double, taps);
    double total = 0;
    for (int64_t offset = -(int64_t)reach; offset <= (int64_t)reach; offset++) {
        const double weight = exp(-0.5 * pow((double)offset / sigma, 2));
        weights[radius + nearer_offset(offset, shape.extent[axis], self.edge)] += weight;
        total += weight;
    }
    for (int64_t tap = 0; tap < taps; tap++)
        weights[tap] /= total;
    return correlate_known(unit, in, &self, weights);
}

static void define_gaussian(mr_unit *unit)
{
    mr_value *value = mr_input(unit, "in");
    double sigma[MR_MAX_RANK];
    if (!value || !per_axis(unit, "sigma", mr_value_shape(value).rank, 0, sigma))
        return;
    const int rank = mr_value_shape(value).rank;
    value = mr_cast(unit, value, mr_float_type(value));
    for (int axis = 0; axis < rank; axis++)
        value = gaussian_along(unit, value, axis, sigma[axis]);
    mr_output(unit, "out", value);
}

const mr_unit_type gaussian_unit = {
    .name = "gaussian",
    .help = "Smooths with a Gaussian, one axis after another. As scipy.ndimage.gaussian_filter.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to smooth."},
            {"sigma", MR_REALS,
             "The standard deviation in elements, for each trailing axis or one for every axis. "
             "0 leaves an axis alone. `sigma * truncate` must be below 8,388,607.",
             .range = "0.."},
            {"truncate", MR_REAL, "The filter ends at this many standard deviations.",
             .fallback = "4", .range = "0.."},
            WINDOW_MODE_ATTRIBUTE,
            {"out", MR_OUTPUT, "The input's shape, in its float or complex type."},
            {0},
        },
    .define = define_gaussian,
};
