/* The unit `segment`: cuts a signal into pieces for short-time transforms. */
#include "units/basic/sliding.h"

#include <inttypes.h>

static void define_segment(mr_unit *unit)
{
    mr_value *signal = mr_input(unit, "in");
    const mr_shape shape = mr_value_shape(signal);
    const int last = shape.rank - 1;
    const int64_t size = mr_integer(unit, "size");
    const int64_t step = mr_has(unit, "step") ? mr_integer(unit, "step") : size;
    if (shape.rank == 0 || shape.rank == MR_MAX_RANK)
        mr_fail_at(unit, "in", "the signal must have 1 to %d axes", MR_MAX_RANK - 1);
    else if (shape.extent[last] < size)
        mr_fail(unit, "a segment takes %" PRId64 " samples, but the signal has only %" PRId64, size,
                shape.extent[last]);
    if (mr_failed(unit))
        return;
    mr_output(unit, "out", slide_along(unit, signal, last, (sliding){size, step, 1}));
}

const mr_unit_type segment_unit = {
    .name = "segment",
    .help = "Cuts the last axis into segments, which may overlap, and drops what is left over. It "
            "is a view: NumPy's `sliding_window_view(in, size, -1)[..., ::step, :]`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The signal: [..., samples]."},
            {"size", MR_INTEGER, "The samples in a segment.", .range = "1.."},
            {"step", MR_INTEGER, "The samples from one segment to the next, by default `size`.",
             .optional = true, .range = "1.."},
            {"out", MR_OUTPUT, "The segments: [..., segments, size]."},
            {NULL},
        },
    .define = define_segment,
};
