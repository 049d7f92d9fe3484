/* Writes selection networks.
 *
 * Neighbouring windows overlap, so what a block of them has in common is sorted once. The block is
 * then halved again and again, and each half merges in what else its own windows share. After each
 * merge, the ranks that can no longer be the median are dropped. */
#include "units/imaging/network.h"

#include <glib.h>
#include <stdbool.h>

typedef enum { WIRE_INPUT, WIRE_MIN, WIRE_MAX } wire_kind;

typedef struct {
    wire_kind kind;
    int a, b; /* two wires, or an input's layer and its place in that layer */
    bool written;
} wire;

typedef struct {
    int count;
    int wire[NETWORK_MAX_TAPS];
} run;

enum { LAYERS, DOWN, ACROSS, AXES };

typedef struct {
    int start[AXES], end[AXES];
} box;

typedef struct {
    int size[AXES];
    GArray *wires;
    GHashTable *known; /* so that no wire is made twice */
    GString *text;
} network;

enum { ROW_PITCH = 2 * NETWORK_MAX_TAPS };

static int wire_for(network *self, wire_kind kind, int a, int b)
{
    const gint64 key = ((gint64)a << 32 | b) * 3 + kind;
    gpointer found;
    if (g_hash_table_lookup_extended(self->known, &key, NULL, &found))
        return GPOINTER_TO_INT(found);
    const wire made = {kind, a, b};
    g_hash_table_insert(self->known, g_memdup2(&key, sizeof key),
                        GINT_TO_POINTER(self->wires->len));
    g_array_append_val(self->wires, made);
    return (int)self->wires->len - 1;
}

/* Only what a median depends on is written. */
static void write_wire(network *self, int number)
{
    wire *it = &g_array_index(self->wires, wire, number);
    if (it->written)
        return;
    it->written = true;
    if (it->kind == WIRE_INPUT) {
        g_string_append_printf(self->text, "const element_type w%d = AT(%d, %d, %d); ", number,
                               it->a, it->b / ROW_PITCH, it->b % ROW_PITCH);
        return;
    }
    write_wire(self, it->a);
    write_wire(self, it->b);
    g_string_append_printf(self->text, "const element_type w%d = %s(w%d, w%d); ", number,
                           it->kind == WIRE_MIN ? "LESSER" : "GREATER", it->a, it->b);
}

static void append_ordered(network *self, run *to, int a, int b)
{
    to->wire[to->count++] = wire_for(self, WIRE_MIN, MIN(a, b), MAX(a, b));
    to->wire[to->count++] = wire_for(self, WIRE_MAX, MIN(a, b), MAX(a, b));
}

static run part_of(const run *from, int start, int end, int step)
{
    run part = {0};
    for (int i = start; i < MIN(end, from->count); i += step)
        part.wire[part.count++] = from->wire[i];
    return part;
}

/* Batcher's odd-even merge, for runs of any lengths. */
static run merge(network *self, run a, run b)
{
    if (a.count == 0 || b.count == 0)
        return a.count ? a : b;
    run merged = {0};
    if (a.count + b.count == 2) {
        append_ordered(self, &merged, a.wire[0], b.wire[0]);
        return merged;
    }
    const run even = merge(self, part_of(&a, 0, a.count, 2), part_of(&b, 0, b.count, 2));
    const run odd = merge(self, part_of(&a, 1, a.count, 2), part_of(&b, 1, b.count, 2));
    merged.wire[merged.count++] = even.wire[0];
    for (int i = 0; i < odd.count || i + 1 < even.count; i++) {
        if (i < odd.count && i + 1 < even.count)
            append_ordered(self, &merged, odd.wire[i], even.wire[i + 1]);
        else
            merged.wire[merged.count++] = i < odd.count ? odd.wire[i] : even.wire[i + 1];
    }
    return merged;
}

static int extent_of(box area, int axis)
{
    return area.end[axis] - area.start[axis];
}

static int count_of(box area)
{
    return extent_of(area, LAYERS) * extent_of(area, DOWN) * extent_of(area, ACROSS);
}

static void halve(box area, int axis, box halves[2])
{
    halves[0] = halves[1] = area;
    halves[0].end[axis] = halves[1].start[axis] = area.start[axis] + extent_of(area, axis) / 2;
}

/* Columns are sorted first, since most windows can share those. */
static run sort_box(network *self, box area)
{
    for (int axis = ACROSS; axis >= LAYERS; axis--) {
        if (extent_of(area, axis) == 1)
            continue;
        box halves[2];
        halve(area, axis, halves);
        const run first = sort_box(self, halves[0]);
        return merge(self, first, sort_box(self, halves[1]));
    }
    const int place = area.start[DOWN] * ROW_PITCH + area.start[ACROSS];
    return (run){1, {wire_for(self, WIRE_INPUT, area.start[LAYERS], place)}};
}

/* The inputs that all the windows of a block cover. */
static box shared_by(const network *self, box block)
{
    box shared;
    for (int axis = 0; axis < AXES; axis++) {
        shared.start[axis] = block.end[axis] - 1;
        shared.end[axis] = block.start[axis] + self->size[axis];
    }
    return shared;
}

/* `sorted` stands for all that the block shares. Once the rest is merged in, the median is at
 * `rank`. */
static void select_medians(network *self, box block, run sorted, int rank)
{
    const box shared = shared_by(self, block);
    const int unseen =
        self->size[LAYERS] * self->size[DOWN] * self->size[ACROSS] - count_of(shared);
    const int dropped = MAX(rank - unseen, 0);
    sorted = part_of(&sorted, dropped, rank + 1, 1);
    if (count_of(block) == 1) {
        write_wire(self, sorted.wire[0]);
        g_string_append_printf(self->text, "MEDIAN(%d, %d) = w%d; ", block.start[DOWN],
                               block.start[ACROSS], sorted.wire[0]);
        return;
    }
    const int axis = extent_of(block, ACROSS) >= extent_of(block, DOWN) ? ACROSS : DOWN;
    box halves[2];
    halve(block, axis, halves);
    for (int half = 0; half < 2; half++) {
        box more = shared_by(self, halves[half]);
        if (half == 0)
            more.end[axis] = shared.start[axis];
        else
            more.start[axis] = shared.end[axis];
        select_medians(self, halves[half], merge(self, sorted, sort_box(self, more)),
                       rank - dropped);
    }
}

char *median_network(int depth, int height, int width, int rows, int columns)
{
    g_autoptr(GArray) wires = g_array_new(false, false, sizeof(wire));
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    network self = {{depth, height, width}, wires, known, g_string_new(NULL)};
    const box block = {.end = {1, rows, columns}};
    select_medians(&self, block, sort_box(&self, shared_by(&self, block)),
                   depth * height * width / 2);
    return g_string_free(self.text, false);
}
