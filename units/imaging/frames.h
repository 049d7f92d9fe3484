/* Stacks of frames, for the units that need each frame whole, and the neighbours in a frame. */
#pragma once

#include "units/common.h"

#define FRAME_AXES_ATTRIBUTE                                                                       \
    {                                                                                              \
        "axes", MR_INTEGERS,                                                                       \
            "The axes of one frame. The others count the frames, and each is treated alone: for "  \
            "a stack of pictures, give [-2, -1].",                                                 \
            .optional = true, .choices = "all"                                                     \
    }
#define CONNECTIVITY_HELP                                                                          \
    "Along how many axes neighbours may differ: 1 if they share a side, and 2 or 3 for corners."

typedef struct {
    mr_shape shape;         /* of the unit's input */
    int leading;            /* the number of axes that count frames */
    int order[MR_MAX_RANK]; /* the input's axes, with a frame's last */
    const mr_value *in;
} framing;

/* By the attribute `axes`. */
framing framing_of(mr_unit *unit, const mr_value *in);
/* A value, broadcast to the input's shape, with a frame's axes last. */
mr_value *to_frames(mr_unit *unit, const framing *self, mr_value *value);
/* The same for an input of the unit, or NULL if that is left out. */
mr_value *framed_input(mr_unit *unit, const framing *self, const char *attribute);
mr_value *from_frames(mr_unit *unit, const framing *self, mr_value *value);

/* From here on, a value's frames follow its `leading` axes. */

mr_value *fold_frames(mr_unit *unit, const mr_folding *folding, int leading, mr_value *value);
/* Whether an element has at least widths[axis] others before and after it, along a frame's axes. */
mr_value *is_inside_border(mr_unit *unit, mr_shape shape, int leading, const double *widths);
/* A task that can be cut between frames. */
mr_task *frame_task(mr_unit *unit, int leading,
                    void (*lower)(mr_unit *unit, const mr_lowering *job), void *data, int count,
                    mr_value *const *inputs);

typedef struct {
    int leading, connectivity;
} neighbourhood;

/* By the attribute `connectivity`, which takes in every corner if it is left out. */
neighbourhood neighbourhood_of(mr_unit *unit, const framing *frames);
/* A shape as [frames, planes, rows, columns]. Fails if a frame has more axes than those. */
mr_shape as_volumes(mr_unit *unit, mr_shape shape, int leading);
/* Gives a kernel neighbours.cl. */
void include_neighbours(mr_kernel *kernel, mr_shape volumes, int connectivity);
