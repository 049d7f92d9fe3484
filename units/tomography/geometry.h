/* Parallel-beam geometry, as the tomography units share it. The pixel that is u to the right of
 * [size // 2, size // 2] and v below it falls on column u cos(angle) - v sin(angle) + centre. */
#pragma once

#include "units/common.h"

/* Kernels find their place in a plane with 32-bit integers and floats. */
#define LARGEST_SIDE 1048576

/* An input as floats. Fails, and gives NULL, if it is complex or has fewer than `rank` axes. */
mr_value *real_input(mr_unit *unit, const char *attribute, int rank, const char *layout);

/* The input `angles`, which must have one axis, of `count` elements unless that is negative. */
mr_value *angles_input(mr_unit *unit, int64_t count);

/* The input `centre`, by default the middle of a detector of `bins`. */
mr_value *centre_input(mr_unit *unit, int64_t bins);

/* A copy to be freed. Fails, and gives NULL, unless all are finite. */
double *finite_angles(mr_unit *unit, const mr_array *angles);

/* Fails unless the centres broadcast against the leading axes of planes that are not empty. */
bool beam_fits(mr_unit *unit, mr_value *planes, mr_value *centre);

/* Makes a task that turns each plane of `planes` into one of `rows` by `columns`. It broadcasts the
 * planes against `centre`. */
typedef struct {
    mr_value *planes, *angles, *centre;
    int64_t rows, columns;
    bool rows_are_angles;
    void (*lower)(mr_unit *unit, const mr_lowering *job);
} beam_task;
mr_value *beam_define(mr_unit *unit, beam_task work);

/* Such a task's inputs while lowering, with the leading axes as one. */
typedef struct {
    mr_type type;
    int64_t slices;
    mr_value *planes;     /* [slices, ., .] */
    mr_value *directions; /* [angles], as cos + i sin */
    mr_value *centres;    /* [slices] */
    bool one_centre;
    mr_shape result; /* [slices, rows, columns] */
} beam_inputs;
beam_inputs beam_flatten(mr_unit *unit, const mr_lowering *job);

/* Gives a kernel `directions` and `centres`. */
void beam_load(mr_kernel *kernel, const beam_inputs *inputs, double rereads);
