/* Morphology that reaches as far as things are connected: reconstruction, local extremes, and
 * filling holes. */
#include "units/imaging/morphology.h"

#include "units/imaging/keys.h"
#include "units/imaging/label.h"
#include "units/imaging/spread.h"

mr_value *reconstruct(mr_unit *unit, mr_value *seed, mr_value *mask, neighbourhood near,
                      bool dilates)
{
    const char beats = dilates ? '>' : '<';
    const spread_rule rule = {
        mr_format(unit, "(other %c own) & (own_ground %c own)", beats, beats),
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

/* The search for a neighbour that beats an element. */
typedef struct {
    mr_unit *unit;
    const char *stays; /* an expression: whether b holds its own against a */
    mr_value *own, *own_label;
    mr_value *result;
} contest;

/* At an edge, the element itself or another neighbour stands in. */
static mr_value *moved_by(mr_unit *unit, mr_value *value, int axis, int step)
{
    return value ? mr_slice(unit, mr_pad(unit, value, axis, 1, 1, MR_NEAREST), axis, 1 + step, 1,
                            mr_value_shape(value).extent[axis])
                 : NULL;
}

/* Meets `other`, and those that lie along up to `steps` more axes from it, from `first` on. */
static void meet(contest *self, mr_value *other, mr_value *label, int first, int steps)
{
    mr_unit *unit = self->unit;
    const mr_shape shape = mr_value_shape(other);
    mr_value *stays = MR_EXPR(unit, self->stays, other, self->own);
    if (label)
        stays = MR_EXPR(unit, "a or b != c", stays, label, self->own_label);
    self->result = MR_EXPR(unit, "a and b", self->result, stays);
    for (int axis = first; steps > 0 && axis < shape.rank; axis++)
        for (int step = -1; step <= 1 && shape.extent[axis] > 1; step += 2)
            meet(self, moved_by(unit, other, axis, step), moved_by(unit, label, axis, step),
                 axis + 1, steps - 1);
}

mr_value *is_unbeaten(mr_unit *unit, mr_value *in, mr_value *labels, neighbourhood near,
                      bool by_higher)
{
    as_volumes(unit, mr_value_shape(in), near.leading);
    contest self = {unit, by_higher ? "not a > b" : "not a < b", in, labels,
                    MR_EXPR(unit, "a == a", in)};
    meet(&self, in, labels, near.leading, near.connectivity);
    return self.result;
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
    mr_value *hopes = MR_EXPR(unit, "a and b", is_unbeaten(unit, in, NULL, near, are_maxima),
                              is_inside_border(unit, shape, near.leading, widths));
    const spread_rule rule = {"(own > other) & (own_ground == other_ground)", "0", "1"};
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
