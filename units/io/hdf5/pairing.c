/* Taking two selections that are not both lattices apart into pairs of lattices.
 *
 * H5Sselect_project_intersection() could do this, but reads past its own memory in HDF5 1.10. */
#include "units/io/hdf5/array.h"

/* Neighbours along the last of the axes that are taken apart. */
typedef struct {
    int64_t place[MR_MAX_RANK], length;
} row;

typedef struct {
    const selection *whole;
    int first, end; /* the axes that are taken apart */
    GArray *rows;
} side;

/* The extent of an axis on which the same is selected everywhere, or else 0. */
static int64_t even_extent(const side *self, int axis)
{
    const GArray *boxes = self->whole->boxes;
    const int64_t extent = self->whole->cells.shape.extent[axis];
    for (guint place = 0; boxes && place < boxes->len; place++)
        if (g_array_index(boxes, box, place).shape.extent[axis] != extent)
            return 0;
    return extent;
}

/* Axes that both sides start or end with stay whole, such as those of a frame. */
static void spare_axes(side *a, side *b, bool at_start)
{
    while (a->first < a->end && b->first < b->end) {
        const int64_t one = even_extent(a, at_start ? a->first : a->end - 1);
        const int64_t other = even_extent(b, at_start ? b->first : b->end - 1);
        const bool are_alike = one > 0 && one == other;
        const bool spares_a = are_alike || one == 1, spares_b = are_alike || other == 1;
        if (!spares_a && !spares_b)
            return;
        a->first += spares_a && at_start;
        a->end -= spares_a && !at_start;
        b->first += spares_b && at_start;
        b->end -= spares_b && !at_start;
    }
}

static bool add_rows(const box *block, void *data)
{
    const side *self = data;
    const int last = self->end - 1;
    const int64_t count = mr_shape_span(block->shape, self->first, last);
    if (count > MOST_PIECES - (int64_t)self->rows->len)
        return false;
    for (int64_t number = 0; number < count; number++) {
        row added = {.length = block->shape.extent[last]};
        added.place[last] = block->origin[last];
        for (int axis = self->first; axis < last; axis++)
            added.place[axis] =
                block->origin[axis] +
                number / mr_shape_span(block->shape, axis + 1, last) % block->shape.extent[axis];
        g_array_append_val(self->rows, added);
    }
    return true;
}

static int in_c_order(const void *a, const void *b)
{
    const int64_t *first = ((const row *)a)->place, *second = ((const row *)b)->place;
    for (int axis = 0; axis < MR_MAX_RANK; axis++)
        if (first[axis] != second[axis])
            return first[axis] < second[axis] ? -1 : 1;
    return 0;
}

static bool list_rows(side *self)
{
    const selection *whole = self->whole;
    box part = {shape_of_ones(whole->cells.shape.rank)};
    for (int axis = self->first; axis < self->end; axis++)
        part.shape.extent[axis] = whole->cells.shape.extent[axis];
    if (self->first == self->end ||
        (!whole->boxes && !lattice_visit(&whole->cells, &part, add_rows, self)))
        return false;
    for (guint place = 0; whole->boxes && place < whole->boxes->len; place++)
        if (!add_rows(&g_array_index(whole->boxes, box, place), self))
            return false;
    g_array_sort(self->rows, in_c_order);
    return true;
}

/* Takes `length` elements from the start of a row. */
static lattice take(const side *self, row *from, int64_t length)
{
    lattice piece = self->whole->cells;
    for (int axis = self->first; axis < self->end; axis++) {
        piece.combs[axis] = (comb){from->place[axis], 1, 1};
        piece.shape.extent[axis] = axis == self->end - 1 ? length : 1;
    }
    from->place[self->end - 1] += length;
    from->length -= length;
    return piece;
}

GArray *pair_selections(const selection *here, const selection *there)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(mapping));
    if (!here->boxes && !there->boxes) {
        g_array_append_vals(pairs, &(mapping){here->cells, there->cells}, 1);
        return g_steal_pointer(&pairs);
    }
    g_autoptr(GArray) near_rows = g_array_new(FALSE, FALSE, sizeof(row));
    g_autoptr(GArray) far_rows = g_array_new(FALSE, FALSE, sizeof(row));
    side near = {here, 0, here->cells.shape.rank, near_rows};
    side far = {there, 0, there->cells.shape.rank, far_rows};
    spare_axes(&near, &far, false);
    spare_axes(&near, &far, true);
    if (!list_rows(&near) || !list_rows(&far))
        return NULL;
    for (guint a = 0, b = 0; a < near_rows->len && b < far_rows->len;) {
        row *one = &g_array_index(near_rows, row, a), *other = &g_array_index(far_rows, row, b);
        const int64_t length = MIN(one->length, other->length);
        const mapping pair = {take(&near, one, length), take(&far, other, length)};
        g_array_append_val(pairs, pair);
        a += one->length == 0;
        b += other->length == 0;
    }
    return g_steal_pointer(&pairs);
}
