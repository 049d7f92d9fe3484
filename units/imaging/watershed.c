/* The watershed unit.
 *
 * A flood from the markers gives each element the label of the neighbour that it reaches first.
 * That order is found without flooding: by the level at which the water arrives, and on one level
 * by the steps from where it enters. Each element then follows its first neighbours down to a
 * marker. */
#include "units/imaging/keys.h"
#include "units/imaging/label.h"
#include "units/imaging/morphology.h"
#include "units/imaging/spread.h"

#include "kernels/watershed_descend.h"
#include "kernels/watershed_follow.h"

/* A marker's elements have 0 steps, and those with a neighbour on a lower level 1. */
#define UNREACHED "0xfffffffeu"
#define MASKED "0xffffffffu"

static void lower_descent(mr_unit *unit, const mr_lowering *job)
{
    const neighbourhood *near = job->data;
    const mr_shape volumes = as_volumes(unit, job->shapes[0], near->leading);
    const int64_t count = mr_shape_count(volumes);
    mr_kernel *kernel =
        kernel_for_each(unit, job->target, "watershed_descend", watershed_descend_source, count);
    include_neighbours(kernel, volumes, near->connectivity);
    mr_kernel_define_text(kernel, "UNREACHED", UNREACHED);
    mr_kernel_load(kernel, "levels", mr_reshape(unit, job->inputs[0], MR_SHAPE(count)));
    mr_kernel_load(kernel, "steps", mr_reshape(unit, job->inputs[1], MR_SHAPE(count)));
    mr_value *ways = mr_kernel_scratch(kernel, "ways", MR_I32, MR_SHAPE(count));

    kernel = kernel_for_each(unit, job->target, "watershed_follow", watershed_follow_source, count);
    include_neighbours(kernel, volumes, near->connectivity);
    mr_kernel_load(kernel, "markers", mr_reshape(unit, job->inputs[2], MR_SHAPE(count)));
    mr_kernel_take_over(kernel, "ways", ways);
    job->outputs[0] =
        mr_kernel_store(kernel, "out", mr_value_type(job->inputs[2]), MR_SHAPE(count));
}

static mr_value *highest_unless(mr_unit *unit, mr_value *condition, mr_value *value)
{
    const mr_type type = mr_value_type(value);
    return mr_formula(
        unit, type, mr_format(unit, "return a && b == b ? b : MR_HIGHEST_%s;", mr_type_name(type)),
        NULL, MR_VALUES(condition, value));
}

/* The markers are zero outside the mask. */
static mr_value *flood(mr_unit *unit, mr_value *image, mr_value *markers, mr_value *mask,
                       neighbourhood near)
{
    mr_value *is_marked = MR_EXPR(unit, "a != 0", markers);
    mr_value *levels = reconstruct(unit, highest_unless(unit, is_marked, image),
                                   highest_unless(unit, mask, image), near, false);
    mr_value *steps =
        mr_formula(unit, MR_U32, "return a ? 0 : !b ? " MASKED " : c ? " UNREACHED " : 1;", NULL,
                   MR_VALUES(is_marked, mask, is_unbeaten(unit, levels, NULL, near, false)));
    const spread_rule rule = {
        "(own_ground == other_ground) & (other < own) & (other + 1 < own) & (own != " MASKED ")",
        "other + 1", MASKED};
    steps = spread(unit, steps, levels, near, rule);
    mr_task *task = frame_task(unit, near.leading, lower_descent, kept(unit, &near, sizeof near),
                               MR_VALUES(levels, steps, markers));
    return mr_task_output(task, mr_value_type(markers), mr_value_shape(markers));
}

static void define(mr_unit *unit)
{
    mr_value *image = ordered_input(unit);
    const framing frames = framing_of(unit, image);
    const neighbourhood near = neighbourhood_of(unit, &frames);
    mr_value *markers = framed_input(unit, &frames, "markers");
    mr_value *mask = MR_EXPR(unit, "a != 0", framed_input(unit, &frames, "mask"));
    image = to_frames(unit, &frames, image);
    if (markers && !mr_type_is_integer(mr_value_type(markers)))
        mr_fail_at(unit, "markers",
                   "markers are integers, not %s: give it the result of a label unit",
                   mr_type_name(mr_value_type(markers)));
    if (!markers) {
        mr_value *minima = local_extremes(unit, image, near, false, 0);
        markers = label_objects(unit, MR_EXPR(unit, "a and b", minima, mask), near).labels;
    }
    mr_value *narrow = mr_cast(unit, markers, MR_I32);
    narrow = mr_checked(unit, narrow, MR_EXPR(unit, "a == b", narrow, markers),
                        "a marker's number does not fit i32");
    narrow = mr_formula(unit, MR_I32, "return a ? b : 0;", NULL, MR_VALUES(mask, narrow));
    mr_value *labels = mr_as_count(unit, flood(unit, image, narrow, mask, near));
    mr_output(unit, "labels", from_frames(unit, &frames, labels));
}

const mr_unit_type watershed_unit = {
    .name = "watershed",
    .help = "Floods an image from its markers, and labels each element by the one that reaches it "
            "first. As skimage.segmentation.watershed, for frames of up to three axes. A plateau "
            "is parted midway, and NaN counts as the highest value.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The heights. The lowest are flooded first."},
            {"markers", MR_INPUT,
             "Integer labels, with 0 for the elements to flood. If left out, the local minima.",
             .optional = true},
            {"connectivity", MR_INTEGER, CONNECTIVITY_HELP, .fallback = "1", .range = "1.."},
            {"mask", MR_INPUT, "Where the flood may go.", .fallback = "true"},
            FRAME_AXES_ATTRIBUTE,
            {"labels", MR_OUTPUT, "`i32`: the markers' numbers, and 0 where no flood arrives."},
            {0},
        },
    .define = define,
};
