/* The axes along which a target can be streamed, and what each would cost. */
#include "engine/stream/candidates.h"

#include <math.h>

/* A read or a write costs as much as this many more bytes. */
enum { SEEK_BYTES = 4096 };

double chunks_for(const divider *self, const region *work)
{
    double bytes = 0;
    for (guint place = 0; place < work->pieces->len; place++) {
        const node *value = ((const piece *)work->pieces->pdata[place])->value;
        bytes += value->kind == NODE_RESULT || place == 0 ? (double)node_bytes(value) : 0;
    }
    const double extent = (double)((const piece *)work->targets->pdata[0])->extent;
    return CLAMP(bytes / MIN((double)self->device_bytes / 3, 1 << 29), MIN(2, extent), extent);
}

static double chunk_length(const region *work, const piece *part, double chunks)
{
    return (double)((const piece *)work->targets->pdata[0])->extent / chunks * fabs(part->scale);
}

/* How many times over a source is decoded, if its chunks are thinner than its grain. */
static double decodings(const region *work, const piece *part, double chunks)
{
    if (part->is_cut || part->value->kind != NODE_RESULT ||
        !node_is_source(part->value->operands[0]))
        return 1;
    const int64_t grain = part->value->operands[0]->task->host.grain.extent[part->axis];
    return MAX((double)MIN(grain, part->extent) / chunk_length(work, part, chunks), 1);
}

bool needs_store(const region *work, const piece *part, double chunks)
{
    return part->is_cut || (part != work->targets->pdata[0] && decodings(work, part, chunks) > 2);
}

static double transfer_cost(const node *value, int axis, double length)
{
    const double run = length * (double)mr_type_size(value->type) *
                       (double)mr_shape_span(value->shape, axis + 1, value->shape.rank);
    return (double)node_bytes(value) * (1 + SEEK_BYTES / run);
}

/* In bytes moved between the device and the host or its disks. */
static double region_cost(const divider *self, const region *work)
{
    const double chunks = chunks_for(self, work);
    const piece *target = work->targets->pdata[0];
    const double length = chunk_length(work, target, chunks);
    double cost = 0;
    double halos = 0;
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *each = work->pieces->pdata[place];
        const node *value = each->value;
        halos += 2 * (double)each->halo / chunk_length(work, each, chunks);
        /* Chunks that wait for each other's state cannot share the work among devices. */
        if (each->carries)
            cost += (double)node_bytes(value->results[0]) / 8;
        if (needs_store(work, each, chunks))
            cost += 2 * (double)node_bytes(value);
        if (each->is_cut || (value->kind == NODE_RESULT && node_is_source(value->operands[0])))
            cost += transfer_cost(value, each->axis, chunk_length(work, each, chunks)) *
                    (needs_store(work, each, chunks) ? 1 : decodings(work, each, chunks));
    }
    cost *= (1 + halos) * MAX((double)work->multiple / length, 1);
    for (guint place = 0; place < work->wholes->len; place++)
        cost += chunks * (double)node_bytes(work->wholes->pdata[place]);
    if (target->combines)
        return cost + 2 * chunks * (double)node_bytes(target->value->results[0]);
    return cost +
           transfer_cost(node_is_sink(target->value) ? target->value->operands[0] : target->value,
                         target->axis, length);
}

region *region_for(const divider *self, const candidate *choice, const GArray *companions)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(region_target));
    region_target next = choice->target;
    const node *task = next.value->kind == NODE_RESULT ? next.value->operands[0] : NULL;
    for (int port = 0; port < (task ? task->result_count : 1); port++) {
        next.value = task ? task->results[port] : next.value;
        if (task && next.axis >= next.value->shape.rank)
            return NULL;
        g_array_append_val(targets, next);
    }
    if (companions)
        g_array_append_vals(targets, companions->data, companions->len);
    return region_new(self->staging->graph, (region_target *)(void *)targets->data,
                      (int)targets->len, choice->whole_bytes);
}

static void consider(const divider *self, GArray *found, region_target target)
{
    const uint64_t allowances[] = {self->small_bytes, self->device_bytes};
    for (size_t place = 0; place < G_N_ELEMENTS(allowances); place++) {
        candidate next = {target, allowances[place]};
        g_autoptr(region) work = region_for(self, &next, NULL);
        const piece *first = work ? work->targets->pdata[0] : NULL;
        if (!first || first->is_cut || first->extent < 2 || work->multiple >= first->extent)
            continue;
        next.cost = region_cost(self, work);
        g_array_append_val(found, next);
    }
}

bool sink_takes_slabs(const node *sink, int axis)
{
    const host_info *info = &sink->task->host;
    return info->has_grain && info->grain.extent[axis] < sink->operands[0]->shape.extent[axis];
}

static int by_cost(const void *first, const void *second)
{
    const double a = ((const candidate *)first)->cost;
    const double b = ((const candidate *)second)->cost;
    return (a > b) - (a < b);
}

GArray *candidates_for(const divider *self, node *target)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(candidate));
    if (node_is_sink(target) && target->operand_count == 0)
        return found;
    const node *shaped = node_is_sink(target) ? target->operands[0] : target;
    for (int axis = 0; node_count(shaped) > 0 && axis < shaped->shape.rank; axis++) {
        if (!node_is_sink(target) || sink_takes_slabs(target, axis))
            consider(self, found, (region_target){target, axis, -1});
    }
    node *task = target->kind == NODE_RESULT ? target->operands[0] : NULL;
    for (int operand = 0; task && operand < task->operand_count; operand++) {
        for (int axis = 0; axis < task->operands[operand]->shape.rank; axis++) {
            axis_link link;
            if (axes_link(task, operand, axis, &link) && link.combine)
                consider(self, found, (region_target){task, axis, operand});
        }
    }
    g_array_sort(found, by_cost);
    return found;
}
