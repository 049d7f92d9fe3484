/* The peak_local_max unit. */
#include "units/imaging/morphology.h"
#include "units/imaging/sort.h"

#include "kernels/peak_list.h"
#include "kernels/peaks.h"

enum { PASS_LAUNCHES = 2 };

typedef struct {
    int leading;
    int64_t distance;
} peak_search;

/* Its inputs are the image, the labels, and where a peak may be. */
static mr_kernel *peaks_kernel(mr_unit *unit, const mr_lowering *job, bool spaces)
{
    const peak_search *self = job->data;
    const mr_shape volumes = as_volumes(unit, job->shapes[0], self->leading);
    const mr_shape flat = MR_SHAPE(mr_shape_count(volumes));
    mr_kernel *kernel = kernel_for_each(unit, job->target, spaces ? "space_peaks" : "find_peaks",
                                        peaks_source, flat.extent[0]);
    mr_kernel_define(kernel, "PLANES", volumes.extent[1]);
    mr_kernel_define(kernel, "ROWS", volumes.extent[2]);
    mr_kernel_define(kernel, "COLUMNS", volumes.extent[3]);
    mr_kernel_define(kernel, "SPACES", spaces);
    mr_kernel_define(kernel, "REACH", self->distance - spaces);
    mr_kernel_load(kernel, "labels", mr_reshape(unit, job->inputs[1], flat));
    if (!spaces)
        mr_kernel_load(kernel, "in", mr_reshape(unit, job->inputs[0], flat));
    return kernel;
}

static mr_value *space_peaks(mr_unit *unit, mr_value **states, void *job)
{
    for (int launch = 0; launch < PASS_LAUNCHES; launch++)
        *states = mr_kernel_take_over(peaks_kernel(unit, job, true), "states", *states);
    return MR_EXPR(unit, "not a",
                   fold_frames(unit, MR_FOLD_MAX, 0, MR_EXPR(unit, "a == 1", *states)));
}

static void lower_peaks(mr_unit *unit, const mr_lowering *job)
{
    mr_value *hopes = mr_reshape(unit, mr_cast(unit, job->inputs[2], MR_U8),
                                 MR_SHAPE(mr_shape_count(job->shapes[0])));
    mr_value *states = mr_kernel_update(peaks_kernel(unit, job, false), "states", hopes);
    mr_iterate(unit, 1, &states, space_peaks, (void *)job);
    job->outputs[0] = MR_EXPR(unit, "a != 0", states);
}

static void lower_list(mr_unit *unit, const mr_lowering *job)
{
    mr_kernel *kernel = kernel_for_each(unit, job->target, "peak_list", peak_list_source,
                                        mr_shape_count(mr_value_shape(job->inputs[0])));
    mr_kernel_load(kernel, "marks", job->inputs[0]);
    mr_kernel_load(kernel, "ends", job->inputs[1]);
    job->outputs[0] = mr_kernel_update(kernel, "list", zeros(unit, MR_I64, job->shapes[0]));
}

typedef struct {
    mr_value *places; /* flat, by frame and then from the highest down. Only `count` are real */
    mr_value *count;
    mr_value *ends; /* how many there are up to each frame's end */
} peak_list;

static peak_list list_peaks(mr_unit *unit, mr_value *image, mr_value *mask, int leading)
{
    const mr_shape shape = mr_value_shape(mask), flat = MR_SHAPE(mr_shape_count(shape));
    const int64_t frames = mr_shape_span(shape, 0, leading), size = flat.extent[0] / frames;
    const int64_t limit = MIN(mr_integer(unit, "limit"), flat.extent[0]);
    mask = mr_reshape(unit, mask, flat);
    mr_value *ends = mr_scan(unit, MR_FOLD_SUM, 0, mr_cast(unit, mask, order_type(flat.extent[0])));
    mr_task *task = mr_device_task(unit, lower_list, NULL);
    mr_task_input(task, mask);
    mr_task_input(task, ends);
    peak_list self = {mr_task_output(task, MR_I64, MR_SHAPE(limit)),
                      mr_slice(unit, ends, 0, flat.extent[0] - 1, 1, 1),
                      mr_slice(unit, ends, 0, size - 1, size, frames)};
    mr_value *fits = MR_EXPR(unit, "a <= b", self.count, mr_literal_integer(unit, limit));
    self.count =
        mr_checked(unit, self.count, fits,
                   mr_format(unit, "there are more than %d peaks: raise `limit`", (int)limit));
    mr_value *is_real = MR_EXPR(unit, "a < b", mr_coordinate(unit, MR_SHAPE(limit), 0), self.count);
    const mr_type type = mr_value_type(image);
    const char *falling = type == MR_BOOL ? "!b" : mr_type_is_integer(type) ? "~b" : "-b";
    mr_value *key = mr_formula(
        unit, type, mr_format(unit, "return a ? %s : MR_HIGHEST_%s;", falling, mr_type_name(type)),
        NULL, MR_VALUES(is_real, gather(unit, mr_reshape(unit, image, flat), 0, self.places)));
    self.places = gather(unit, self.places, 0, sort_along(unit, key, 0, SORT_ORDER).order);
    if (frames > 1) {
        key = MR_EXPR(unit, "u32(where(a, b // c, d))", is_real, self.places,
                      mr_literal_integer(unit, size), mr_literal_integer(unit, frames));
        self.places = gather(unit, self.places, 0, sort_along(unit, key, 0, SORT_ORDER).order);
    }
    return self;
}

/* Keeps the peaks that come no later than number `num_peaks` of their frame. */
static mr_value *highest_peaks(mr_unit *unit, mr_value *image, mr_value *mask, int leading)
{
    const peak_list all = list_peaks(unit, image, mask, leading);
    const mr_shape shape = mr_value_shape(mask), flat = MR_SHAPE(mr_shape_count(shape));
    const int64_t frames = mr_shape_span(shape, 0, leading);
    const mr_shape table = MR_SHAPE(frames, flat.extent[0] / frames);
    mr_value *starts =
        mr_slice(unit, mr_pad(unit, all.ends, 0, 1, 0, MR_CONSTANT), 0, 0, 1, frames);
    mr_value *wanted = mr_literal_integer(unit, MIN(mr_integer(unit, "num_peaks"), flat.extent[0]));
    mr_value *last =
        gather(unit, all.places, 0, MR_EXPR(unit, "min(a + b, c) - 1", starts, wanted, all.ends));
    mr_value *height = gather(unit, mr_reshape(unit, image, flat), 0, last);
    mr_value *is_high =
        MR_EXPR(unit, "a > b or (a == b and c <= d)", mr_reshape(unit, image, table),
                mr_reshape(unit, height, MR_SHAPE(frames, 1)),
                mr_reshape(unit, mr_coordinate(unit, flat, 0), table),
                mr_reshape(unit, last, MR_SHAPE(frames, 1)));
    return MR_EXPR(unit, "a and b", mask, mr_reshape(unit, is_high, shape));
}

/* As [peaks, axes], in the order of the input's axes. */
static mr_value *coordinates_of(mr_unit *unit, const framing *frames, mr_value *image,
                                mr_value *mask)
{
    const mr_shape shape = mr_value_shape(mask);
    const peak_list list = list_peaks(unit, image, mask, frames->leading);
    mr_value *places =
        mr_reshape(unit, list.places, MR_SHAPE(mr_value_shape(list.places).extent[0], 1));
    mr_value *columns[MR_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        columns[frames->order[axis]] =
            MR_EXPR(unit, "a // b % c", places,
                    mr_literal_integer(unit, mr_shape_span(shape, axis + 1, shape.rank)),
                    mr_literal_integer(unit, shape.extent[axis]));
    return mr_bounded(unit, mr_as_count(unit, mr_concat(unit, 1, shape.rank, columns)), list.count);
}

static mr_value *is_past_border(mr_unit *unit, mr_shape shape, int leading, int64_t distance)
{
    const mr_array *given = mr_value_known(mr_input(unit, "exclude_border"));
    const int count = shape.rank - leading;
    double widths[MR_MAX_RANK] = {0};
    bool suits = given && mr_type_is_integer(given->type) &&
                 (given->shape.rank == 0 || mr_shape_equal(given->shape, MR_SHAPE(count)));
    for (int i = 0; suits && i < count; i++) {
        widths[leading + i] = mr_array_real(given, given->shape.rank ? i : 0) *
                              (given->type == MR_BOOL ? (double)distance : 1);
        suits = widths[leading + i] >= 0;
    }
    if (!suits)
        mr_fail_at(
            unit, "exclude_border",
            "`exclude_border` is true, false, a width, or a width for each of a frame's %d axes",
            count);
    return is_inside_border(unit, shape, leading, widths);
}

static mr_value *is_above_threshold(mr_unit *unit, const framing *frames, mr_value *image)
{
    mr_value *least = mr_has(unit, "threshold_abs")
                          ? framed_input(unit, frames, "threshold_abs")
                          : fold_frames(unit, FOLD_LEAST_NUMBER, frames->leading, image);
    mr_value *above = MR_EXPR(unit, "a > b", image, least);
    if (!mr_has(unit, "threshold_rel"))
        return above;
    return MR_EXPR(unit, "a and b > c * d", above, image,
                   fold_frames(unit, FOLD_GREATEST_NUMBER, frames->leading, image),
                   mr_literal(unit, mr_real(unit, "threshold_rel")));
}

static mr_value *find_peaks(mr_unit *unit, const framing *frames, mr_value *image)
{
    const mr_shape shape = mr_value_shape(image);
    const mr_shape volumes = as_volumes(unit, shape, frames->leading);
    const int64_t distance = mr_integer(unit, "min_distance");
    const int64_t longest = MAX(MAX(volumes.extent[1], volumes.extent[2]), volumes.extent[3]);
    const peak_search how = {frames->leading, MIN(distance, longest)};
    mr_value *inside = is_past_border(unit, shape, frames->leading, distance);
    mr_value *allowed = MR_EXPR(unit, "a and b", inside, is_above_threshold(unit, frames, image));
    mr_value *labels = framed_input(unit, frames, "labels");
    if (labels && !mr_type_is_integer(mr_value_type(labels)))
        mr_fail_at(unit, "labels", "labels are integers, not %s",
                   mr_type_name(mr_value_type(labels)));
    if (labels) {
        labels = mr_formula(unit, mr_value_type(labels), "return a ? b : 0;", NULL,
                            MR_VALUES(inside, labels));
        allowed = MR_EXPR(unit, "a and b > 0", allowed, labels);
    } else if (distance > 0 && mr_has(unit, "threshold_abs")) {
        allowed = MR_EXPR(unit, "a and b", allowed, is_varied(unit, image, frames->leading));
    }
    /* Most elements lose to a neighbour, and so need no search. */
    const neighbourhood near = {frames->leading, distance > 0 ? MR_MAX_RANK : 0};
    allowed = MR_EXPR(unit, "a and b", allowed, is_unbeaten(unit, image, labels, near, true));
    if (distance <= 1)
        return allowed;
    labels = labels ? labels : zeros(unit, MR_U8, shape);
    mr_task *task = frame_task(unit, frames->leading, lower_peaks, kept(unit, &how, sizeof how),
                               MR_VALUES(image, labels, allowed));
    return mr_task_output(task, MR_BOOL, shape);
}

static void define(mr_unit *unit)
{
    mr_value *image = ordered_input(unit);
    const framing frames = framing_of(unit, image);
    if (frames.shape.rank == 0 || mr_shape_count(frames.shape) == 0)
        mr_fail_at(unit, "in", "an array of shape %s has no room for peaks",
                   mr_shape_text(frames.shape).text);
    image = to_frames(unit, &frames, image);
    mr_value *mask = image ? find_peaks(unit, &frames, image) : NULL;
    if (mask && mr_has(unit, "num_peaks"))
        mask = highest_peaks(unit, image, mask, frames.leading);
    if (!mask)
        return;
    mr_output(unit, "coordinates", coordinates_of(unit, &frames, image, mask));
    mr_output(unit, "mask", from_frames(unit, &frames, mask));
}

const mr_unit_type peak_local_max_unit = {
    .name = "peak_local_max",
    .help = "Finds the elements that are the highest of all within some distance. As "
            "skimage.feature.peak_local_max, for frames of up to three axes. Of equal peaks that "
            "lie too close, the first stays.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The image. A NaN counts as no element."},
            {"min_distance", MR_INTEGER, "The least distance between peaks, along some axis.",
             .fallback = "1", .range = "0.."},
            {"threshold_abs", MR_INPUT,
             "Peaks are above this. If left out, above their frame's minimum.", .optional = true},
            {"threshold_rel", MR_REAL, "Peaks are also above this share of their frame's maximum.",
             .optional = true},
            {"exclude_border", MR_INPUT,
             "The width of a border without peaks: one number, one for each axis of a frame, or "
             "`true` for `min_distance`.",
             .fallback = "true"},
            {"num_peaks", MR_INTEGER, "Keeps only so many of each frame's highest.",
             .optional = true, .range = "1.."},
            {"labels", MR_INPUT,
             "Regions to search apart from each other. Those below 1 are left out.",
             .optional = true},
            FRAME_AXES_ATTRIBUTE,
            {"limit", MR_INTEGER,
             "The most peaks to make room for in `coordinates`, before `num_peaks` applies. The "
             "run "
             "fails if there are more.",
             .fallback = "1048576", .range = "1..2147483647"},
            {"coordinates", MR_OUTPUT,
             "`i64`: a row for each peak, with a column for each axis of the input. Frame by "
             "frame, "
             "the highest come first."},
            {"mask", MR_OUTPUT, "`bool`, in the input's shape: true at the peaks."},
            {0},
        },
    .define = define,
};
