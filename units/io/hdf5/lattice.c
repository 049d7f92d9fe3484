/* The geometry of HDF5's selections: boxes, evenly spaced boxes, and their order of elements. */
#include "units/io/hdf5/lattice.h"

box box_at(const int64_t *origin, mr_shape shape)
{
    box self = {shape};
    for (int axis = 0; axis < shape.rank; axis++)
        self.origin[axis] = origin[axis];
    return self;
}

static int64_t end_of(const box *self, int axis)
{
    return self->origin[axis] + self->shape.extent[axis];
}

static void set_span(box *self, int axis, int64_t first, int64_t end)
{
    self->origin[axis] = first;
    self->shape.extent[axis] = MAX(end - first, 0);
}

box box_overlap(const box *a, const box *b)
{
    box shared = *a;
    for (int axis = 0; axis < a->shape.rank; axis++)
        set_span(&shared, axis, MAX(a->origin[axis], b->origin[axis]),
                 MIN(end_of(a, axis), end_of(b, axis)));
    return shared;
}

bool box_is_empty(const box *self)
{
    for (int axis = 0; axis < self->shape.rank; axis++)
        if (self->shape.extent[axis] == 0)
            return true;
    return false;
}

int64_t comb_place(comb self, int64_t index)
{
    return self.start + index / self.block * self.stride + index % self.block;
}

int64_t comb_count(comb self, int64_t place)
{
    const int64_t distance = MAX(place - self.start, 0);
    if (self.stride == 1)
        return distance;
    return distance / self.stride * self.block + MIN(distance % self.stride, self.block);
}

/* The index after the last neighbour of `index`, or `end` if that comes first. */
static int64_t end_of_block(comb self, int64_t index, int64_t end)
{
    return self.stride == 1 ? end : MIN(end, (index / self.block + 1) * self.block);
}

lattice lattice_of_box(const box *self)
{
    lattice all = {self->shape};
    for (int axis = 0; axis < self->shape.rank; axis++)
        all.combs[axis] = (comb){self->origin[axis], 1, 1};
    return all;
}

box lattice_part(const lattice *self, const box *region)
{
    box part = {self->shape};
    for (int axis = 0; axis < self->shape.rank; axis++)
        set_span(
            &part, axis, comb_count(self->combs[axis], region->origin[axis]),
            MIN(comb_count(self->combs[axis], end_of(region, axis)), self->shape.extent[axis]));
    return part;
}

box lattice_bounds(const lattice *self, const box *part)
{
    box bounds = *part;
    for (int axis = 0; axis < self->shape.rank; axis++)
        set_span(&bounds, axis, comb_place(self->combs[axis], part->origin[axis]),
                 comb_place(self->combs[axis], end_of(part, axis) - 1) + 1);
    return bounds;
}

static bool visit_blocks(const lattice *self, box part, int axis, box_visitor visit, void *data)
{
    if (axis == self->shape.rank) {
        const box region = lattice_bounds(self, &part);
        return visit(&region, data);
    }
    const int64_t end = end_of(&part, axis);
    for (int64_t index = part.origin[axis]; index < end; index = end_of(&part, axis)) {
        set_span(&part, axis, index, end_of_block(self->combs[axis], index, end));
        if (!visit_blocks(self, part, axis + 1, visit, data))
            return false;
    }
    return true;
}

bool lattice_visit(const lattice *self, const box *part, box_visitor visit, void *data)
{
    return visit_blocks(self, *part, 0, visit, data);
}

typedef struct {
    const lattice *cells;
    const box *part;
    const int64_t *origin;
    const mr_array *block;
    char *packed;
    bool is_gathering;
} packing;

/* `memory` is a slice of the block, `bytes` long, in which the earlier axes are fixed. */
static void pack(packing *work, int axis, char *memory, int64_t bytes)
{
    const comb teeth = work->cells->combs[axis];
    const int64_t end = end_of(work->part, axis), step = bytes / work->block->shape.extent[axis];
    for (int64_t index = work->part->origin[axis]; index < end;) {
        char *at = memory + (comb_place(teeth, index) - work->origin[axis]) * step;
        if (axis + 1 < work->part->shape.rank) {
            pack(work, axis + 1, at, step);
            index++;
            continue;
        }
        const int64_t count = end_of_block(teeth, index, end) - index;
        memcpy(work->is_gathering ? work->packed : at, work->is_gathering ? at : work->packed,
               count * step);
        work->packed += count * step;
        index += count;
    }
}

void lattice_gather(const lattice *self, const box *part, void *packed, const int64_t *origin,
                    const mr_array *block)
{
    pack(&(packing){self, part, origin, block, packed, true}, 0, block->data,
         (int64_t)mr_array_bytes(block));
}

void lattice_scatter(const lattice *self, const box *part, void *packed, const int64_t *origin,
                     const mr_array *block)
{
    pack(&(packing){self, part, origin, block, packed, false}, 0, block->data,
         (int64_t)mr_array_bytes(block));
}

static int by_start(const void *a, const void *b, void *axis)
{
    const int64_t first = (*(const lattice *const *)a)->combs[*(int *)axis].start;
    const int64_t second = (*(const lattice *const *)b)->combs[*(int *)axis].start;
    return (first > second) - (first < second);
}

/* Puts those of `begun` that select `place` into `present`, and drops those that lie behind it.
 * Gives the next place, up to `end`, where that changes. */
static int64_t sort_out(GPtrArray *begun, int axis, int64_t place, int64_t end, GPtrArray *present)
{
    g_ptr_array_set_size(present, 0);
    for (guint left = begun->len; left-- > 0;) {
        lattice *cells = begun->pdata[left];
        const comb teeth = cells->combs[axis];
        const int64_t index = comb_count(teeth, place), count = cells->shape.extent[axis];
        if (index >= count) {
            g_ptr_array_remove_index_fast(begun, left);
        } else if (comb_place(teeth, index) == place) {
            g_ptr_array_add(present, cells);
            end = MIN(end, place + end_of_block(teeth, index, count) - index);
        } else {
            end = MIN(end, comb_place(teeth, index));
        }
    }
    return end;
}

/* Cuts the region along one axis wherever the lattices that cross it change. */
static bool sweep(GPtrArray *lattices, box region, int axis, box_visitor visit, void *data)
{
    if (lattices->len == 0)
        return visit(&region, data);
    if (axis == region.shape.rank)
        return true;
    g_ptr_array_sort_with_data(lattices, by_start, &axis);
    g_autoptr(GPtrArray) begun = g_ptr_array_new();
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    const int64_t end = end_of(&region, axis);
    guint next = 0;
    for (int64_t place = region.origin[axis]; place < end; place = end_of(&region, axis)) {
        int64_t change = end;
        for (; next < lattices->len; next++) {
            const int64_t start = ((lattice *)lattices->pdata[next])->combs[axis].start;
            if (start > place) {
                change = MIN(end, start);
                break;
            }
            g_ptr_array_add(begun, lattices->pdata[next]);
        }
        set_span(&region, axis, place, sort_out(begun, axis, place, change, present));
        if (!sweep(present, region, axis + 1, visit, data))
            return false;
    }
    return true;
}

bool lattices_visit_rest(GPtrArray *lattices, const box *region, box_visitor visit, void *data)
{
    return box_is_empty(region) || sweep(lattices, *region, 0, visit, data);
}

/* Counts only in the first `rank` axes, and leaves the others of `piece` as they are. */
static bool visit_leading_range(mr_shape shape, int rank, box piece, int64_t first, int64_t end,
                                box_visitor visit, void *data)
{
    while (first < end) {
        int64_t taken = 0;
        for (int axis = 0; axis < rank; axis++) {
            const int64_t span = mr_shape_span(shape, axis + 1, rank);
            const int64_t place = first / span % shape.extent[axis];
            int64_t count = taken ? shape.extent[axis] : 1;
            if (!taken && first % span == 0 && end - first >= span) {
                count = MIN((end - first) / span, shape.extent[axis] - place);
                taken = count * span;
            }
            set_span(&piece, axis, place, place + count);
        }
        if (!visit(&piece, data))
            return false;
        first += MAX(taken, 1);
    }
    return true;
}

bool visit_range(mr_shape shape, int64_t first, int64_t end, box_visitor visit, void *data)
{
    return visit_leading_range(shape, shape.rank, (box){shape}, first, end, visit, data);
}

bool visit_reshaped(const box *self, mr_shape from, mr_shape to, box_visitor visit, void *data)
{
    /* The axes that both shapes end with stay as they are, such as those of a frame. */
    box piece = {to};
    int rank = from.rank, new_rank = to.rank;
    while (rank > 0 && new_rank > 0) {
        if (from.extent[rank - 1] == to.extent[new_rank - 1]) {
            rank--;
            set_span(&piece, --new_rank, self->origin[rank], end_of(self, rank));
        } else if (from.extent[rank - 1] == 1) {
            rank--;
        } else if (to.extent[new_rank - 1] == 1) {
            new_rank--;
        } else {
            break;
        }
    }
    /* In the others, the box is a number of unbroken runs. */
    int outer = MAX(rank - 1, 0);
    while (outer > 0 && self->shape.extent[outer] == from.extent[outer])
        outer--;
    const int64_t length = mr_shape_span(self->shape, outer, rank);
    for (int64_t run = 0, runs = mr_shape_span(self->shape, 0, outer); run < runs; run++) {
        int64_t first = 0;
        for (int axis = 0; axis < rank; axis++) {
            first = first * from.extent[axis] + self->origin[axis];
            if (axis < outer)
                first +=
                    run / mr_shape_span(self->shape, axis + 1, outer) % self->shape.extent[axis];
        }
        if (!visit_leading_range(to, new_rank, piece, first, first + length, visit, data))
            return false;
    }
    return true;
}
