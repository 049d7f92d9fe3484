/* Morphology that reaches as far as things are connected: reconstruction, local extremes, and
 * filling holes. */
#include "units/imaging/morphology.h"

#include "units/imaging/keys.h"
#include "units/imaging/label.h"
#include "units/imaging/spread.h"

#include "kernels/unbeaten.h"

mr_value *reconstruct(mr_unit *unit, mr_value *seed, mr_value *mask, neighbourhood near,
                      bool dilates)
{
    const char beats = dilates ? '>' : '<';
    const spread_rule rule = {
        mr_format(unit, "other %c own && own_ground %c own", beats, beats),
        mr_format(unit, "other %c own_ground ? own_ground : other", beats),
        mr_format(unit, "MR_%s_%s", dilates ? "LOWEST" : "HIGHEST",
                  mr_type_name(mr_value_type(seed))),
    };
    return spread(unit, seed, mask, near, rule);
}

static void define_reconstruction(mr_unit *unit)
{
    mr_value *seed = ordered_input(unit);
    const framing frames = framing_of(unit, seed);
    mr_value *mask = framed_input(unit, &frames, "mask");
    const bool dilates = mr_choice(unit, "method") == 0;
    seed = to_frames(unit, &frames, seed);
    const mr_type type = mr_value_type(seed) == mr_value_type(mask)
                             ? mr_value_type(seed)
                             : mr_value_type(MR_EXPR(unit, "min(a, b)", seed, mask));
    seed = mr_cast(unit, seed, type);
    mask = mr_cast(unit, mask, type);
    seed = mr_checked(unit, seed, MR_EXPR(unit, dilates ? "not a > b" : "not a < b", seed, mask),
                      dilates ? "to dilate, the seed must nowhere be above the mask"
                              : "to erode, the seed must nowhere be below the mask");
    mr_value *result = reconstruct(unit, seed, mask, neighbourhood_of(unit, &frames), dilates);
    mr_output(unit, "out", from_frames(unit, &frames, result));
}

#define ALL_CORNERS_ATTRIBUTE                                                                      \
    {                                                                                              \
        "connectivity", MR_INTEGER, CONNECTIVITY_HELP " If left out, along all.",                  \
            .optional = true, .range = "1.."                                                       \
    }

const mr_unit_type reconstruction_unit = {
    .name = "reconstruction",
    .help = "Dilates a seed under a mask, or erodes it over one, until nothing changes. As "
            "skimage.morphology.reconstruction, for frames of up to three axes. Nothing passes "
            "through a NaN.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The seed. The run fails where it lies beyond the mask."},
            {"mask", MR_INPUT, "How far each element may rise, or sink."},
            {"method", MR_CHOICE, "Whether the seed rises or sinks.", .fallback = "dilation",
             .choices = "dilation erosion"},
            ALL_CORNERS_ATTRIBUTE,
            FRAME_AXES_ATTRIBUTE,
            {"out", MR_OUTPUT, "In the inputs' type, or if they differ in that of their `min`."},
            {0},
        },
    .define = define_reconstruction,
};

typedef struct {
    neighbourhood near;
    bool by_higher;
} contest;

static void lower_unbeaten(mr_unit *unit, const mr_lowering *job)
{
    const contest *self = job->data;
    const mr_shape volumes = as_volumes(unit, job->shapes[0], self->near.leading);
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "unbeaten", unbeaten_source, mr_shape_count(volumes));
    include_neighbours(kernel, volumes, self->near.connectivity);
    mr_kernel_define_text(kernel, "BEATS", self->by_higher ? ">" : "<");
    mr_kernel_load(kernel, "in",
                   mr_reshape(unit, job->inputs[0], MR_SHAPE(mr_shape_count(volumes))));
    mr_kernel_rereads(kernel, "in", 9);
    job->outputs[0] = mr_kernel_store(kernel, "out", MR_BOOL, MR_SHAPE(mr_shape_count(volumes)));
}

mr_value *is_unbeaten(mr_unit *unit, mr_value *in, neighbourhood near, bool by_higher)
{
    const contest how = {near, by_higher};
    mr_task *task =
        frame_task(unit, near.leading, lower_unbeaten, kept(unit, &how, sizeof how), MR_VALUES(in));
    return mr_task_output(task, MR_BOOL, mr_value_shape(in));
}

mr_value *is_varied(mr_unit *unit, mr_value *in, int leading)
{
    return MR_EXPR(unit, "a < b", fold_frames(unit, FOLD_LEAST_NUMBER, leading, in),
                   fold_frames(unit, FOLD_GREATEST_NUMBER, leading, in));
}

mr_value *local_extremes(mr_unit *unit, mr_value *in, neighbourhood near, bool are_maxima,
                         int border)
{
    const mr_shape shape = mr_value_shape(in);
    double widths[MR_MAX_RANK];
    for (int axis = 0; axis < MR_MAX_RANK; axis++)
        widths[axis] = border;
    mr_value *hopes = MR_EXPR(unit, "a and b", is_unbeaten(unit, in, near, are_maxima),
                              is_inside_border(unit, shape, near.leading, widths));
    const spread_rule rule = {"own > other && own_ground == other_ground", "0", "1"};
    return MR_EXPR(unit, "a and b", spread(unit, hopes, in, near, rule),
                   is_varied(unit, in, near.leading));
}

static void define_extremes(mr_unit *unit, bool are_maxima)
{
    mr_value *in = ordered_input(unit);
    const framing frames = framing_of(unit, in);
    mr_value *found =
        local_extremes(unit, to_frames(unit, &frames, in), neighbourhood_of(unit, &frames),
                       are_maxima, !mr_flag(unit, "allow_borders"));
    mr_output(unit, "out", from_frames(unit, &frames, found));
}

static void define_maxima(mr_unit *unit)
{
    define_extremes(unit, true);
}

static void define_minima(mr_unit *unit)
{
    define_extremes(unit, false);
}

static const mr_attribute extremes_attributes[] = {
    {"in", MR_INPUT, "Frames of up to three axes. A NaN counts as no element."},
    ALL_CORNERS_ATTRIBUTE,
    {"allow_borders", MR_FLAG, "Whether a plateau may touch the edge.", .fallback = "true"},
    FRAME_AXES_ATTRIBUTE,
    {"out", MR_OUTPUT, "`bool`, in the input's shape."},
    {0},
};

const mr_unit_type local_maxima_unit = {
    .name = "local_maxima",
    .help = "Marks the elements and plateaus whose neighbours are all lower. As "
            "skimage.morphology.local_maxima.",
    .attributes = extremes_attributes,
    .define = define_maxima,
};

const mr_unit_type local_minima_unit = {
    .name = "local_minima",
    .help = "Marks the elements and plateaus whose neighbours are all higher. As "
            "skimage.morphology.local_minima.",
    .attributes = extremes_attributes,
    .define = define_minima,
};

/* With a margin of background, the outside is each frame's first object. */
static void define_fill_holes(mr_unit *unit)
{
    mr_value *in = MR_EXPR(unit, "a != 0", mr_input(unit, "in"));
    const framing frames = framing_of(unit, in);
    in = to_frames(unit, &frames, in);
    const mr_shape shape = mr_value_shape(in);
    for (int axis = frames.leading; axis < shape.rank; axis++)
        in = mr_pad(unit, in, axis, 1, 1, MR_CONSTANT);
    const labelling gaps =
        label_objects(unit, MR_EXPR(unit, "not a", in), neighbourhood_of(unit, &frames));
    mr_value *filled = MR_EXPR(unit, "a != 1", gaps.labels);
    /* A line has two outsides. */
    if (shape.rank - frames.leading == 1)
        filled = MR_EXPR(unit, "a and b != c", filled, gaps.labels,
                         fold_frames(unit, MR_FOLD_MAX, frames.leading, gaps.labels));
    for (int axis = frames.leading; axis < shape.rank; axis++)
        filled = mr_slice(unit, filled, axis, 1, 1, shape.extent[axis]);
    mr_output(unit, "out", from_frames(unit, &frames, filled));
}

const mr_unit_type binary_fill_holes_unit = {
    .name = "binary_fill_holes",
    .help = "Fills the background that is cut off from the edge. As "
            "scipy.ndimage.binary_fill_holes.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "An array of any rank. Its zeros are the background."},
            {"connectivity", MR_INTEGER, CONNECTIVITY_HELP " This is the background's.",
             .fallback = "1", .range = "1.."},
            FRAME_AXES_ATTRIBUTE,
            {"out", MR_OUTPUT, "`bool`, in the input's shape."},
            {0},
        },
    .define = define_fill_holes,
};
