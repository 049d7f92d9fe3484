/* The geometry of HDF5's selections: boxes, evenly spaced boxes, and their order of elements. */
#pragma once

#include "units/io/format.h"

typedef struct {
    mr_shape shape;
    int64_t origin[MR_MAX_RANK];
} box;

/* Along one axis, `block` neighbours in every `stride`. Both are 1 where nothing is skipped. */
typedef struct {
    int64_t start, stride, block;
} comb;

/* Selected elements of an array. Pushed together, they would make an array of `shape`, and a
 * "part" is a box of that one. */
typedef struct {
    mr_shape shape;
    comb combs[MR_MAX_RANK];
} lattice;

/* Returns false to stop, and then so does the function that called it. */
typedef bool (*box_visitor)(const box *found, void *data);

box box_at(const int64_t *origin, mr_shape shape);
box box_overlap(const box *a, const box *b);
bool box_is_empty(const box *self);

/* The place of the selected element `index`, and how many are selected before `place`. */
int64_t comb_place(comb self, int64_t index);
int64_t comb_count(comb self, int64_t place);

lattice lattice_of_box(const box *self);
/* The part that lies in a region of the array. */
box lattice_part(const lattice *self, const box *region);
/* The smallest region that holds a part, which must not be empty. */
box lattice_bounds(const lattice *self, const box *part);
/* Visits the regions that make up a part. */
bool lattice_visit(const lattice *self, const box *part, box_visitor visit, void *data);
/* Both copy a part between `packed` and a block of the array that holds all of it. */
void lattice_gather(const lattice *self, const box *part, void *packed, const int64_t *origin,
                    const mr_array *block);
void lattice_scatter(const lattice *self, const box *part, void *packed, const int64_t *origin,
                     const mr_array *block);
/* Visits what none of the lattices selects in a region. Reorders the list. */
bool lattices_visit_rest(GPtrArray *lattices, const box *region, box_visitor visit, void *data);

/* Visits the boxes that make up the elements from `first` to before `end`, in C order. */
bool visit_range(mr_shape shape, int64_t first, int64_t end, box_visitor visit, void *data);
/* Visits the boxes that a box of an array becomes when that is reshaped, in its own C order. */
bool visit_reshaped(const box *self, mr_shape from, mr_shape to, box_visitor visit, void *data);
