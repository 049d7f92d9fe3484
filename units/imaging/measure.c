/* The measure unit: each label's area, centroid and mean.
 *
 * All sums are of integers, which come out the same in any order. Floats are first scaled so that
 * the largest of their own object has FIXED_BITS bits. */
#include "units/common.h"

#include "kernels/tally.h"

enum { FIXED_BITS = 60, EXPONENT_BIAS = 2048, USUAL_LIMIT = 1 << 20, LEAST_LIMIT = 1 << 16 };

typedef struct {
    int count;
    bool sums;
} tallying;

typedef struct {
    mr_unit *unit;
    mr_value *labels;
    int64_t limit;
} objects;

static void lower_tally(mr_unit *unit, const mr_lowering *job)
{
    const tallying *self = job->data;
    const mr_shape flat = MR_SHAPE(mr_shape_count(mr_value_shape(job->inputs[0])));
    const int64_t limit = job->shapes[0].extent[0], run = job->target->is_cpu ? 256 : 32;
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "tally", tally_source, divide_up(flat.extent[0], run));
    mr_kernel_define(kernel, "COLUMNS", self->count);
    mr_kernel_define(kernel, "SUMS", self->sums);
    mr_kernel_define(kernel, "LIMIT", limit);
    mr_kernel_define(kernel, "RUN", run);
    mr_kernel_load(kernel, "labels", mr_reshape(unit, job->inputs[0], flat));
    const char *loads = "";
    for (int column = 0; column < self->count; column++) {
        const char *name = mr_format(unit, "column%d", column);
        mr_kernel_load(kernel, name, mr_reshape(unit, job->inputs[1 + column], flat));
        loads = mr_format(unit, "%svalues[%d] = load_%s(at); ", loads, column, name);
    }
    mr_kernel_define_text(kernel, "LOADS", loads);
    mr_value *table =
        mr_kernel_update(kernel, "table", zeros(unit, MR_U32, MR_SHAPE(limit, self->count, 2)));
    job->outputs[0] =
        mr_formula(unit, MR_I64, "return (i64)((u64)b << 32 | a);", NULL,
                   MR_VALUES(mr_slice(unit, table, 2, 0, 1, 1), mr_slice(unit, table, 2, 1, 1, 1)));
}

/* i64 [limit, count]: each label's sums, or its maxima of values from 0 to 2^32 - 1. */
static mr_value *tally(const objects *self, bool sums, int count, mr_value *const *values)
{
    mr_unit *unit = self->unit;
    const mr_shape shape = mr_value_shape(self->labels);
    const tallying how = {count, sums};
    mr_task *task = mr_device_task(unit, lower_tally, kept(unit, &how, sizeof how));
    mr_task_input(task, self->labels);
    for (int column = 0; column < count; column++)
        mr_task_input(task, mr_broadcast(unit, values[column], shape));
    for (int input = 0; input <= count; input++)
        for (int axis = 0; axis < shape.rank; axis++)
            mr_task_combine(task, input, axis, sums ? MR_FOLD_SUM : MR_FOLD_MAX);
    return mr_task_output(task, MR_I64, MR_SHAPE(self->limit, count));
}

static mr_value *column_of(mr_unit *unit, mr_value *table, int column)
{
    return mr_slice(unit, table, 1, column, 1, 1);
}

/* As f64 [limit, 1]. The halves are summed apart, so that neither sum overflows. */
static mr_value *integer_sums(const objects *self, mr_value *image)
{
    mr_unit *unit = self->unit;
    const char *high = mr_value_type(image) == MR_U64 ? "return a >> 32;" : "return (i64)a >> 32;";
    mr_value *halves =
        tally(self, true,
              MR_VALUES(mr_formula(unit, MR_I64, high, NULL, MR_VALUES(image)),
                        mr_formula(unit, MR_I64, "return (u32)a;", NULL, MR_VALUES(image))));
    return mr_formula(unit, MR_F64, "return (f64)(a + (i64)((u64)b >> 32)) * 0x1p32f + (u32)b;",
                      NULL, MR_VALUES(column_of(unit, halves, 0), column_of(unit, halves, 1)));
}

static mr_value *float_means(const objects *self, mr_value *image, mr_value *area)
{
    mr_unit *unit = self->unit;
    mr_value *bias = mr_literal_integer(unit, EXPONENT_BIAS);
    mr_value *exponent =
        mr_formula(unit, MR_I64, "return a != 0 && isfinite(a) ? ilogb(a) + 1 + b : 0;", NULL,
                   MR_VALUES(image, bias));
    mr_value *peaks =
        tally(self, false,
              MR_VALUES(exponent, MR_EXPR(unit, "not isfinite(a) and not a < 0", image),
                        MR_EXPR(unit, "not isfinite(a) and not a > 0", image)));
    mr_value *scale = MR_EXPR(unit, "a - (b - c)", mr_literal_integer(unit, FIXED_BITS),
                              column_of(unit, peaks, 0), bias);
    const mr_place own[] = {{.index = MR_EXPR(unit, "i64(a) - 1", self->labels)}, {0}};
    mr_value *fixed =
        mr_formula(unit, MR_I64, "return isfinite(a) ? (i64)rint(ldexp(a, (int)b)) : 0;", NULL,
                   MR_VALUES(image, mr_view(unit, scale, mr_value_shape(self->labels), own)));
    return mr_formula(
        unit, MR_F64,
        "return c && d ? MR_NAN : c ? MR_INFINITY : d ? -MR_INFINITY : ldexp(a, -(int)b);", NULL,
        MR_VALUES(MR_EXPR(unit, "a / b", integer_sums(self, fixed), area), scale,
                  column_of(unit, peaks, 1), column_of(unit, peaks, 2)));
}

static mr_value *means(const objects *self, mr_value *image, mr_value *area)
{
    if (mr_type_is_integer(mr_value_type(image)))
        return MR_EXPR(self->unit, "a / b", integer_sums(self, image), area);
    return float_means(self, image, area);
}

/* The greatest label. */
static mr_value *object_count(const objects *self)
{
    mr_unit *unit = self->unit;
    const unsigned axes = (1U << mr_value_shape(self->labels).rank) - 1;
    mr_value *count = mr_cast(unit, mr_fold(unit, MR_FOLD_MAX, axes, self->labels), MR_I64);
    mr_value *fits = MR_EXPR(unit, "a <= b", count, mr_literal_integer(unit, self->limit));
    return mr_checked(
        unit, count, fits,
        mr_format(unit, "there is a label above %d: raise `limit`", (int)self->limit));
}

static objects objects_of(mr_unit *unit, mr_value *image)
{
    objects self = {unit, mr_input(unit, "in")};
    const mr_shape shape = mr_value_shape(self.labels);
    if (self.labels && !mr_type_is_integer(mr_value_type(self.labels)))
        mr_fail_at(unit, "in", "labels are integers, not %s: give it the result of a label unit",
                   mr_type_name(mr_value_type(self.labels)));
    if (image && mr_type_is_complex(mr_value_type(image)))
        mr_fail_at(unit, "image", "the image is complex: take abs(), real() or imag() first");
    if (image && !mr_shape_equal(mr_value_shape(image), shape))
        mr_fail_at(unit, "image", "the image is %s, but the labels are %s",
                   mr_shape_text(mr_value_shape(image)).text, mr_shape_text(shape).text);
    self.limit = mr_has(unit, "limit") ? mr_integer(unit, "limit")
                                       : CLAMP(mr_shape_count(shape), LEAST_LIMIT, USUAL_LIMIT);
    return self;
}

static void define(mr_unit *unit)
{
    mr_value *image = mr_input(unit, "image");
    const objects self = objects_of(unit, image);
    if (mr_failed(unit))
        return;
    const mr_shape shape = mr_value_shape(self.labels), list = MR_SHAPE(self.limit);
    mr_tolerate_f32(unit);
    mr_value *moments[1 + MR_MAX_RANK] = {mr_literal_integer(unit, 1)};
    for (int axis = 0; axis < shape.rank; axis++)
        moments[1 + axis] = mr_coordinate(unit, shape, axis);
    mr_value *sums = tally(&self, true, 1 + shape.rank, moments), *area = column_of(unit, sums, 0);
    mr_value *centroid =
        MR_EXPR(unit, "f64(a) / b", mr_slice(unit, sums, 1, 1, 1, shape.rank), area);
    mr_value *mean = image ? means(&self, image, area) : MR_EXPR(unit, "f64(a) / a", area);
    mr_value *columns[] = {
        MR_EXPR(unit, "f64(a + 1)", mr_coordinate(unit, MR_SHAPE(self.limit, 1), 0)),
        mr_cast(unit, area, MR_F64), centroid, mean};
    mr_value *count = object_count(&self);
    mr_output(unit, "table", mr_bounded(unit, mr_concat(unit, 1, image ? 4 : 3, columns), count));
    mr_output(unit, "area",
              mr_bounded(unit, mr_as_count(unit, mr_reshape(unit, area, list)), count));
    mr_output(unit, "centroid", mr_bounded(unit, centroid, count));
    mr_output(unit, "mean", mr_bounded(unit, mr_reshape(unit, mean, list), count));
}

const mr_unit_type measure_unit = {
    .name = "measure",
    .help = "Each labelled object's area, centroid and mean. Every output has a row for each label "
            "from 1 to the greatest. A label that no element has gets the area 0, and NaN for the "
            "rest.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Integer labels of any rank. Those below 1 are the background."},
            {"image", MR_INPUT, "The values to take the means of, in the shape of the labels.",
             .optional = true},
            {"limit", MR_INTEGER,
             "The greatest label to make room for. The run fails if there is a greater one. If "
             "left out, the number of elements, but from 65,536 to 1,048,576.",
             .optional = true, .range = "1..2147483647"},
            {"table", MR_OUTPUT,
             "`f64` columns: the label, the area, the centroid along each axis, and with an image "
             "the mean."},
            {"area", MR_OUTPUT, "The number of elements, as `i64`."},
            {"centroid", MR_OUTPUT, "The mean index along each axis, as `f64`."},
            {"mean", MR_OUTPUT, "The mean of the image, as `f64`. Without an image, 1."},
            {0},
        },
    .define = define,
};
