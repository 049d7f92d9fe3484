/* Sampling at any positions: map_coordinates and affine_transform. */
#include "units/imaging/resample.h"

/* Samples the `count` trailing axes. */
static void sample_trailing(mr_unit *unit, mr_value *in, mr_shape shape, int count,
                            mr_value *const *positions)
{
    int axes[MR_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        axes[i] = mr_value_shape(in).rank - count + i;
    mr_output(unit, "out", resample(unit, in, shape, count, axes, positions));
}

static mr_value *real_value(mr_unit *unit, const char *attribute, mr_value *value)
{
    if (mr_type_is_complex(mr_value_type(value)))
        mr_fail_at(unit, attribute, "`%s` holds real numbers, not complex ones", attribute);
    return value;
}

/* The first `leading` axes of `stack`, and then those of `frame` from `first` on. */
static mr_shape stacked(mr_unit *unit, mr_shape stack, int leading, mr_shape frame, int first)
{
    stack.rank = leading;
    if (leading + frame.rank - first > MR_MAX_RANK)
        mr_fail(unit, "the result would have more than %d axes", MR_MAX_RANK);
    for (int axis = first; axis < frame.rank && !mr_failed(unit); axis++)
        stack.extent[stack.rank++] = frame.extent[axis];
    return stack;
}

/* Gives their number. `grid` is the shape to which they broadcast. */
static int read_positions(mr_unit *unit, int rank, mr_value **positions, mr_shape *grid)
{
    const bool is_list = mr_is_list(unit, "coordinates");
    mr_value *all = is_list ? NULL : mr_input_at(unit, "coordinates", 0);
    const mr_shape shape = mr_value_shape(all);
    const int64_t count = is_list      ? mr_count(unit, "coordinates")
                          : shape.rank ? shape.extent[0]
                                       : 0;
    if (count < 1 || count > rank)
        mr_fail_at(unit, "coordinates",
                   "the input has %d %s, but there are coordinates for %" G_GINT64_FORMAT
                   ": give a list or a first axis with an item for each axis to sample",
                   rank, rank == 1 ? "axis" : "axes", count);
    for (int i = 0; i < count && !mr_failed(unit); i++) {
        positions[i] = real_value(unit, "coordinates",
                                  is_list ? mr_input_at(unit, "coordinates", i)
                                          : mr_reshape(unit, mr_slice(unit, all, 0, i, 1, 1),
                                                       stacked(unit, shape, 0, shape, 1)));
        if (!mr_shape_broadcast(*grid, mr_value_shape(positions[i]), grid))
            mr_fail_at(unit, "coordinates", "the shapes %s and %s do not broadcast",
                       mr_shape_text(*grid).text, mr_shape_text(mr_value_shape(positions[i])).text);
    }
    return (int)count;
}

static void define_map_coordinates(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *positions[MR_MAX_RANK] = {0};
    const mr_shape given = mr_value_shape(in);
    mr_shape grid = MR_SCALAR, stack = given, own;
    mr_tolerate_f32(unit);
    const int count = read_positions(unit, given.rank, positions, &grid);
    if (mr_failed(unit))
        return;
    stack.rank -= count;
    own = grid;
    own.rank = mr_flag(unit, "per_frame") ? stack.rank : 0;
    if (own.rank > grid.rank || !mr_shape_broadcast(stack, own, &stack)) {
        mr_fail_at(unit, "coordinates",
                   "coordinates of shape %s do not start with the axes that count the frames of %s",
                   mr_shape_text(grid).text, mr_shape_text(given).text);
        return;
    }
    sample_trailing(unit, in, stacked(unit, stack, stack.rank, grid, own.rank), count, positions);
}

const mr_unit_type map_coordinates_unit = {
    .name = "map_coordinates",
    .help = "Samples an array between its elements. As scipy.ndimage.map_coordinates, but "
            "coordinates for fewer axes sample each frame of a stack.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to sample."},
            {"coordinates", MR_INPUTS,
             "The positions along each trailing axis: a list of arrays that broadcast, or one "
             "array that stacks them. Their shape replaces those axes."},
            {"per_frame", MR_FLAG,
             "Whether the positions start with the input's leading axes, so that each frame has "
             "its own.",
             .fallback = "false"},
            RESAMPLE_ATTRIBUTES,
            {0},
        },
    .define = define_map_coordinates,
};

/* Item `place` of the last axis, without that axis. */
static mr_value *item_of(mr_unit *unit, mr_value *value, int64_t place)
{
    mr_shape shape = mr_value_shape(value);
    shape.rank--;
    return mr_reshape(unit, mr_slice(unit, value, shape.rank, place, 1, 1), shape);
}

/* A value for each frame, ready to broadcast over the frames' axes. */
static mr_value *over_frames(mr_unit *unit, mr_value *value, int count)
{
    const mr_shape shape = mr_value_shape(value);
    return mr_reshape(unit, value, stacked(unit, shape, shape.rank, ones(count), 0));
}

typedef struct {
    mr_value *matrix, *offset;
    int count; /* of the axes that it maps */
    bool is_diagonal;
} affine_map;

static affine_map read_map(mr_unit *unit, int rank)
{
    affine_map self = {
        mr_cast(unit, real_value(unit, "matrix", mr_input(unit, "matrix")), MR_F64),
        mr_cast(unit, real_value(unit, "offset", mr_input(unit, "offset")), MR_F64),
    };
    const mr_shape shape = mr_value_shape(self.matrix), offset = mr_value_shape(self.offset);
    self.is_diagonal = shape.rank == 1;
    const int64_t columns = shape.rank ? shape.extent[shape.rank - 1] : 0;
    const int64_t rows = shape.rank > 1 ? shape.extent[shape.rank - 2] : columns;
    const bool is_homogeneous = shape.rank > 1 && rows == rank + 1 && columns == rows;
    self.count = is_homogeneous ? rank : (int)MIN(rows, rank + 1);
    if (self.count < 1 || self.count > rank || (columns != rows && columns != rows + 1))
        mr_fail_at(unit, "matrix", "a matrix of shape %s does not suit an input of %d %s",
                   mr_shape_text(shape).text, rank, rank == 1 ? "axis" : "axes");
    else if (columns > self.count)
        self.offset = item_of(unit, self.matrix, self.count);
    else if (offset.rank == 0)
        self.offset = mr_broadcast(unit, self.offset, MR_SHAPE(self.count));
    else if (offset.extent[offset.rank - 1] != self.count)
        mr_fail_at(unit, "offset", "the offset is %s, but the matrix maps %d axes",
                   mr_shape_text(offset).text, self.count);
    if (is_homogeneous && !mr_failed(unit)) {
        mr_value *last = mr_slice(unit, self.matrix, shape.rank - 2, rank, 1, 1);
        mr_value *wrong =
            MR_EXPR(unit, "a != (b == c)", last, mr_coordinate(unit, MR_SHAPE(rows), 0),
                    mr_literal_integer(unit, rank));
        mr_value *any = mr_fold(unit, MR_FOLD_MAX, 1U << (shape.rank - 1), wrong);
        self.offset = mr_checked(unit, self.offset, MR_EXPR(unit, "not a", item_of(unit, any, 0)),
                                 "the last row of a homogeneous matrix must be 0, ..., 0, 1");
    }
    return self;
}

/* The shape of the result. The input gets as many leading axes. */
static mr_shape mapped_shape(mr_unit *unit, const affine_map *self, mr_value **in)
{
    const mr_shape given = mr_value_shape(*in);
    mr_shape stack = given, matrices = mr_value_shape(self->matrix);
    mr_shape offsets = mr_value_shape(self->offset);
    stack.rank -= self->count;
    matrices.rank = MAX(matrices.rank - 2, 0);
    offsets.rank--;
    const mr_shape frame = mr_has(unit, "output_shape")
                               ? mr_shape_of(unit, "output_shape")
                               : stacked(unit, given, 0, given, stack.rank);
    if (frame.rank != self->count)
        mr_fail_at(unit, "output_shape", "`output_shape` needs an extent for each of %d axes",
                   self->count);
    if (!mr_shape_broadcast(stack, matrices, &stack) || !mr_shape_broadcast(stack, offsets, &stack))
        mr_fail_at(unit, "matrix",
                   "the leading axes of the matrix, %s, and of the offset, %s, do not broadcast "
                   "against those of the input, which is %s",
                   mr_shape_text(matrices).text, mr_shape_text(offsets).text,
                   mr_shape_text(given).text);
    const mr_shape shape = stacked(unit, stack, stack.rank, frame, 0);
    if (!mr_failed(unit))
        *in = mr_reshape(unit, *in, with_rank(given, shape.rank));
    return shape;
}

static void define_affine_transform(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in"), *positions[MR_MAX_RANK] = {0};
    mr_tolerate_f32(unit);
    const affine_map self = read_map(unit, mr_value_shape(in).rank);
    const mr_shape shape = mr_failed(unit) ? MR_SCALAR : mapped_shape(unit, &self, &in);
    for (int row = 0; row < self.count && !mr_failed(unit); row++) {
        positions[row] = over_frames(unit, item_of(unit, self.offset, row), self.count);
        for (int column = 0; column < self.count; column++) {
            if (self.is_diagonal && column != row)
                continue;
            mr_value *factor = item_of(unit, self.matrix, column);
            if (!self.is_diagonal)
                factor = item_of(unit, factor, row);
            positions[row] =
                MR_EXPR(unit, "a + b * c", positions[row], over_frames(unit, factor, self.count),
                        mr_coordinate(unit, shape, shape.rank - self.count + column));
        }
    }
    if (!mr_failed(unit))
        sample_trailing(unit, in, shape, self.count, positions);
}

const mr_unit_type affine_transform_unit = {
    .name = "affine_transform",
    .help = "Gives each place the input's value at `matrix @ place + offset`. As "
            "scipy.ndimage.affine_transform, but a matrix for fewer axes maps each frame of a "
            "stack, and each frame can have its own.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to transform."},
            {"matrix", MR_INPUT,
             "For k trailing axes: [..., k, k], or a diagonal [k], or [..., k, k + 1] with the "
             "offset in its last column. For all axes it may be homogeneous. Leading axes "
             "broadcast against the input's."},
            {"offset", MR_INPUT, "One number, or [..., k].", .fallback = "0"},
            {"output_shape", MR_INTEGERS, "The k extents of the result. If left out, the input's.",
             .optional = true, .range = "0.."},
            RESAMPLE_ATTRIBUTES,
            {0},
        },
    .define = define_affine_transform,
};
