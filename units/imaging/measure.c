/* The measure unit: each label's area, centroid and mean. */
#include "units/common.h"

enum { USUAL_LIMIT = 1 << 20, LEAST_LIMIT = 1 << 16 };

typedef struct {
    mr_unit *unit;
    mr_value *labels;
    int64_t limit;
} objects;

/* [limit, count]: each label's sums of values of one type, from one pass. */
static mr_value *tally(const objects *self, int count, mr_value *const *values)
{
    mr_unit *unit = self->unit;
    const mr_shape shape = mr_value_shape(self->labels);
    /* The values go along a new first axis, for which the labels may have to give one up. */
    mr_shape row = shape;
    if (shape.rank < MR_MAX_RANK) {
        row = with_rank(shape, shape.rank + 1);
    } else {
        row.extent[1] *= row.extent[0];
        row.extent[0] = 1;
    }
    mr_value *labels = mr_reshape(unit, self->labels, row);
    mr_value *rows[1 + MR_MAX_RANK];
    for (int place = 0; place < count; place++)
        rows[place] = mr_reshape(unit, mr_broadcast(unit, values[place], shape), row);
    mr_value *counts =
        MR_EXPR(unit, "a >= 1 and a <= b", labels, mr_literal_integer(unit, self->limit));
    mr_value *sums =
        mr_scatter(unit, MR_SCATTER_SUM, mr_concat(unit, 0, count, rows),
                   MR_EXPR(unit, "i64(a) - 1", labels), counts, row.rank - 1, self->limit);
    return mr_move_axis(unit, sums, 0, 1);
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
        tally(self, MR_VALUES(mr_formula(unit, MR_I64, high, NULL, MR_VALUES(image)),
                              mr_formula(unit, MR_I64, "return (u32)a;", NULL, MR_VALUES(image))));
    return mr_formula(unit, MR_F64, "return (f64)(a + (i64)((u64)b >> 32)) * 0x1p32f + (u32)b;",
                      NULL, MR_VALUES(column_of(unit, halves, 0), column_of(unit, halves, 1)));
}

static mr_value *means(const objects *self, mr_value *image, mr_value *area)
{
    mr_value *sums = mr_type_is_integer(mr_value_type(image))
                         ? integer_sums(self, image)
                         : tally(self, MR_VALUES(mr_cast(self->unit, image, MR_F64)));
    return MR_EXPR(self->unit, "a / b", sums, area);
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
    mr_value *sums = tally(&self, 1 + shape.rank, moments), *area = column_of(unit, sums, 0);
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
             "left out, it is the number of elements, kept between 65,536 and 1,048,576.",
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
