/* Finds the pieces of a region, and their ranges. */
#include "engine/stream/region.h"

#include <math.h>

/* Ranges of one node that lie this close are computed as one. */
enum { NEAR = 256 };

typedef struct {
    region *region;
    GPtrArray **by_node; /* its pieces */
    uint64_t whole_bytes;
} finder;

static piece *find_piece(finder *self, const piece *pattern)
{
    GPtrArray **known = &self->by_node[pattern->value->id];
    if (!*known)
        *known = g_ptr_array_new();
    for (guint place = 0; place < (*known)->len; place++) {
        piece *other = (*known)->pdata[place];
        if (other->axis == pattern->axis && other->combines == pattern->combines &&
            fabs(other->scale / pattern->scale - 1) < 1e-9 &&
            fabs(other->offset - pattern->offset) <= NEAR)
            return other;
    }
    piece *fresh = g_memdup2(pattern, sizeof(piece));
    fresh->multiple = 1;
    fresh->operands = g_new0(piece *, fresh->value->operand_count + 1);
    g_ptr_array_add(*known, fresh);
    return fresh;
}

/* The axis of a view's input that moves with `axis`: -1 for none, and -2 for more than one. */
static int viewed_axis(const node *view, int axis)
{
    int found = -1;
    for (int inner = 0; inner < view->operands[0]->shape.rank; inner++) {
        const view_place *place = &view->places[inner];
        if (!place->operand && place->step && place->axis == axis)
            found = found == -1 ? inner : -2;
    }
    return found;
}

static bool link_serves(const piece *self, const axis_link *link)
{
    const node *operand = self->value->operands[link->operand];
    const bool same_extent = operand->shape.extent[link->operand_axis] == self->extent;
    if (self->combines)
        return link->combine && same_extent;
    return link->result_axis == self->axis && (same_extent || self->value->kind == NODE_RESHAPE);
}

/* The axis of an operand that is taken in ranges with the piece, or -1. */
static int linked_axis(piece *self, int operand)
{
    const node *value = self->value;
    if (value->kind == NODE_RESULT)
        return self->axis;
    if (node_is_sink(value))
        return operand == 0 ? self->axis : -1;
    if (value->kind == NODE_VIEW && operand == 0)
        return viewed_axis(value, self->axis);
    int found = -1;
    for (int axis = 0; axis < value->operands[operand]->shape.rank; axis++) {
        axis_link link;
        if (axes_link(value, operand, axis, &link) && link_serves(self, &link) &&
            (found < 0 || axis == self->axis)) {
            found = axis;
            self->halo = MAX(self->halo, link.halo);
        }
    }
    return found;
}

static bool moves_blocks(const node *task)
{
    const host_info *info = &task->task->host;
    return info->has_grain && !info->state && (node_is_sink(task) || task->result_count == 1);
}

static bool task_can_split(const piece *self, int links)
{
    const node *task = self->value;
    for (int port = 0; !self->combines && port < task->result_count; port++) {
        const mr_shape shape = task->results[port]->shape;
        if (self->axis >= shape.rank || shape.extent[self->axis] != self->extent)
            return false;
    }
    if (task->kind == NODE_HOST && (node_is_source(task) || node_is_sink(task)))
        return moves_blocks(task);
    return links > 0 && !(task->kind == NODE_HOST && task->task->host.state);
}

static bool scans_along(const node *task, int axis)
{
    return task->kind == NODE_SCAN && task->task->scan.axis == axis;
}

/* Chunks must take a scan forwards, and also compute what lies before and between their ranges. */
static bool can_carry(const finder *self, const piece *part)
{
    const double step_bytes = (double)node_bytes(part->value->operands[0]) / (double)part->extent;
    return part->scale > 0 &&
           (part->offset + part->scale - 1) * step_bytes <= (double)self->whole_bytes;
}

static bool can_split(const finder *self, piece *part, int *axes)
{
    const node *value = part->value;
    int links = 0;
    for (int operand = 0; operand < value->operand_count; operand++) {
        axes[operand] = value->kind == NODE_LOOP ? -1 : linked_axis(part, operand);
        links += axes[operand] >= 0;
        if (axes[operand] == -2 ||
            (axes[operand] < 0 && node_bytes(value->operands[operand]) > self->whole_bytes))
            return false;
    }
    if (scans_along(value, part->axis) && !can_carry(self, part))
        return false;
    if (node_is_task(value))
        return task_can_split(part, links);
    return value->kind != NODE_CONSTANT && (value->kind != NODE_RESHAPE || links);
}

static piece operand_pattern(region *whole, piece *self, int operand, int axis)
{
    node *value = self->value->operands[operand];
    piece inner = {value, axis, node_is_task(value) ? self->extent : value->shape.extent[axis],
                   self->scale, self->offset};
    if (self->value->kind == NODE_VIEW && operand == 0) {
        const view_place *place = &self->value->places[axis];
        inner.scale *= (double)place->step;
        inner.offset = (double)place->start + (double)place->step * self->offset;
    } else if (self->value->kind == NODE_RESHAPE) {
        self->multiple = MAX(self->extent / common_divisor(self->extent, inner.extent), 1);
        const int64_t moved = llround((double)whole->multiple * fabs(self->scale));
        whole->multiple *= self->multiple / common_divisor(self->multiple, moved);
        inner.scale *= (double)inner.extent / (double)self->extent;
        inner.offset *= (double)inner.extent / (double)self->extent;
    }
    return inner;
}

static void add_whole(region *self, node *value)
{
    if (value && !g_ptr_array_find(self->wholes, value, NULL))
        g_ptr_array_add(self->wholes, value);
}

static void pull(finder *self, piece *part)
{
    node *value = part->value;
    g_ptr_array_add(self->region->pieces, part);
    /* A task is cut at its results, since only values can be kept. */
    piece trial = *part;
    trial.value = value->kind == NODE_RESULT ? value->operands[0] : value;
    g_autofree int *axes = g_new(int, trial.value->operand_count + 1);
    part->is_cut = !can_split(self, &trial, axes);
    if (part->is_cut)
        return;
    if (value->kind == NODE_RESULT)
        axes[0] = part->axis;
    else
        part->halo = trial.halo;
    part->carries = scans_along(value, part->axis);
    add_whole(self->region, value->gate);
    for (int operand = 0; operand < value->operand_count; operand++) {
        if (axes[operand] < 0) {
            add_whole(self->region, value->operands[operand]);
            continue;
        }
        const piece pattern = operand_pattern(self->region, part, operand, axes[operand]);
        part->operands[operand] = find_piece(self, &pattern);
    }
}

static void piece_free(void *self)
{
    g_free(((piece *)self)->operands);
    g_free(self);
}

region *region_new(const graph *owner, const region_target *targets, int count,
                   uint64_t whole_bytes)
{
    region *self = g_new(region, 1);
    *self = (region){g_ptr_array_new(), g_ptr_array_new_with_free_func(piece_free),
                     g_ptr_array_new(), 1};
    g_autofree GPtrArray **by_node = NODE_TABLE(GPtrArray *, owner);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    finder search = {self, by_node, whole_bytes};
    for (int place = 0; place < count; place++) {
        const region_target *target = &targets[place];
        const node *shaped = node_is_task(target->value)
                                 ? target->value->operands[MAX(target->operand, 0)]
                                 : target->value;
        const piece pattern = {target->value, target->axis, shaped->shape.extent[target->axis],
                               .scale = 1, .combines = target->operand >= 0};
        g_ptr_array_add(self->targets, find_piece(&search, &pattern));
        g_ptr_array_add(roots, target->value);
    }
    g_autoptr(GPtrArray) order = graph_order(owner, roots);
    for (guint place = order->len; place-- > 0;) {
        g_autoptr(GPtrArray) pieces = by_node[((node *)order->pdata[place])->id];
        for (guint each = 0; pieces && each < pieces->len; each++)
            pull(&search, pieces->pdata[each]);
    }
    return self;
}

void region_free(region *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->targets);
    g_ptr_array_unref(self->pieces);
    g_ptr_array_unref(self->wholes);
    g_free(self);
}

range piece_needs(const piece *self, int operand)
{
    const piece *inner = self->operands[operand];
    const range own = self->computed;
    if (self->value->kind == NODE_RESHAPE) {
        const int64_t share = inner->extent / (self->extent / self->multiple);
        return (range){own.first / self->multiple * share, own.end / self->multiple * share};
    }
    if (self->value->kind != NODE_VIEW || operand != 0)
        return own;
    const view_place *place = &self->value->places[inner->axis];
    const int64_t first = place->start + place->step * own.first;
    const int64_t last = place->start + place->step * (own.end - 1);
    return (range){MIN(first, last), MAX(first, last) + 1};
}

static void want(piece *self, range part)
{
    self->wanted = (range){MIN(self->wanted.first, part.first), MAX(self->wanted.end, part.end)};
}

static void place_pieces(region *self, range part, bool opens)
{
    for (guint place = 0; place < self->pieces->len; place++)
        ((piece *)self->pieces->pdata[place])->wanted = (range){INT64_MAX, 0};
    for (guint place = 0; place < self->targets->len; place++)
        want(self->targets->pdata[place], part);
    for (guint place = 0; place < self->pieces->len; place++) {
        piece *next = self->pieces->pdata[place];
        if (next->carries)
            want(next, (range){opens ? 0 : INT64_MAX, next->handover});
        const int64_t first = MAX(next->wanted.first - next->halo, 0);
        const int64_t end = MIN(next->wanted.end + next->halo, next->extent);
        next->computed = (range){first / next->multiple * next->multiple,
                                 (end + next->multiple - 1) / next->multiple * next->multiple};
        for (int operand = 0; operand < next->value->operand_count; operand++) {
            if (next->operands[operand])
                want(next->operands[operand], piece_needs(next, operand));
        }
    }
}

void region_place(region *self, range part, bool is_chunk)
{
    bool carries = false;
    for (guint place = 0; place < self->pieces->len; place++) {
        piece *each = self->pieces->pdata[place];
        each->handover = 0;
        carries |= each->carries;
    }
    if (carries && is_chunk && part.end < ((const piece *)self->targets->pdata[0])->extent) {
        place_pieces(self, (range){part.end, part.end + 1}, false);
        for (guint place = 0; place < self->pieces->len; place++) {
            piece *each = self->pieces->pdata[place];
            each->handover = each->carries ? each->computed.first : 0;
        }
    }
    place_pieces(self, part, !is_chunk || part.first == 0);
}
