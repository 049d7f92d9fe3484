/* Projection and backprojection in any geometry. Volumes are [slices, height, width] and
 * projections [views, rows, columns]. An input with two axes has one slice or row, and so has its
 * result. */
#pragma once

#include "units/tomography/vectors.h"

/* The matched pair: each is the other's exact adjoint, and so gives its derivative. */
mr_value *cone_sum(mr_unit *unit, mr_value *volume, const beam_geometry *geometry);
mr_value *cone_spread(mr_unit *unit, mr_value *projections, const beam_geometry *geometry);

/* FDK's backprojection: the sum over views of the value on which a voxel falls, over its depth
 * squared. `table` is the view_table(). */
mr_value *cone_smear(mr_unit *unit, mr_value *projections, const beam_geometry *geometry,
                     mr_value *table);

/* A division of the slices and of the rows into `blocks` equal parts. Those of one number see only
 * those of the other that are at most `halo` away, so the work can be cut into slabs of both. */
typedef struct {
    int64_t blocks, halo;
} slabs;

/* There are no blocks if the slabs would be too thick to help, or the vectors are not known yet. */
slabs find_slabs(mr_unit *unit, const beam_geometry *geometry);
