/* Copies a build of a live workflow, and readies it for being cut along the stream. */
#include "engine/live/flow.h"

#include "engine/graph/rewrite.h"
#include "engine/stream/divider.h"

#include <math.h>

enum { SMALL_BYTES = 64 << 20 };

/* A unit makes its tasks of each kind in the same order, whatever the length. */
static GHashTable *keys_of(const graph *owner)
{
    GHashTable *keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint place = 0; place < owner->nodes->len; place++) {
        const node *each = owner->nodes->pdata[place];
        if (!node_is_task(each) || g_hash_table_contains(keys, each->task))
            continue;
        char *kind = g_strdup_printf("%d %s", each->kind, unit_instance_name(each->unit));
        const int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, kind));
        g_hash_table_insert(keys, (void *)each->task, g_strdup_printf("%d %s", count, kind));
        g_hash_table_insert(counts, kind, GINT_TO_POINTER(count + 1));
    }
    return keys;
}

static void take_first_hosts(flow *self, const mr_workflow *first)
{
    g_autoptr(GHashTable) keys = keys_of(first->graph);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) order = graph_order(first->graph, first->sinks);
    for (guint place = 0; place < order->len; place++) {
        node *each = order->pdata[place];
        if (each->kind == NODE_HOST)
            g_hash_table_insert(hosts, g_hash_table_lookup(keys, each->task), each);
    }
    for (guint place = 0; place < self->graph->nodes->len; place++) {
        node *each = self->graph->nodes->pdata[place];
        if (each->kind != NODE_HOST)
            continue;
        const node *twin = g_hash_table_lookup(hosts, flow_key(self, each));
        if (!twin || twin->operand_count != each->operand_count ||
            twin->result_count != each->result_count) {
            flow_refuse(each, "what it reads or writes depends on the number of frames",
                        &self->unit.error);
            return;
        }
        each->task = twin->task;
        each->unit = twin->unit;
    }
}

static void follow(flow *self)
{
    g_free(self->facts);
    self->fact_count = self->graph->nodes->len;
    self->facts = flow_follow(self->graph, self->roots, self->is_long ? NULL : self->heads);
}

flow *flow_new(const mr_workflow *workflow, const flow *model)
{
    flow *self = g_new(flow, 1);
    *self =
        (flow){workflow, workflow->stream.length, graph_new(), .keys = keys_of(workflow->graph)};
    self->unit = (mr_unit){.graph = self->graph, .failure = MR_INVALID};
    self->is_long = !model;
    self->heads = model ? g_hash_table_ref(model->heads)
                        : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) order = graph_order(workflow->graph, workflow->sinks);
    g_auto(rewrite) copying = rewrite_begin(workflow->graph, self->graph);
    for (guint place = 0; place < order->len; place++)
        rewrite_copy(&copying, order->pdata[place]);
    self->roots = rewrite_roots(&copying, workflow->sinks);
    if (workflow->stream.first)
        take_first_hosts(self, workflow->stream.first);
    follow(self);
    return self;
}

void flow_free(flow *self)
{
    if (!self)
        return;
    graph_free(self->graph);
    g_ptr_array_unref(self->roots);
    g_hash_table_unref(self->keys);
    g_hash_table_unref(self->heads);
    mr_error_free(self->unit.error);
    g_free(self->facts);
    g_free(self);
}

flow_fact flow_fact_of(const flow *self, const node *value)
{
    return (guint)value->id < self->fact_count ? self->facts[value->id] : (flow_fact){FLOW_STILL};
}

const char *flow_key(const flow *self, const node *task)
{
    return g_hash_table_lookup(self->keys, task->task);
}

void flow_slice_loops(flow *self)
{
    g_autoptr(GPtrArray) order = graph_order(self->graph, self->roots);
    for (guint place = 0; place < order->len && !mr_failed(&self->unit); place++) {
        node *each = order->pdata[place];
        const slicing *how = flow_fact_of(self, each).slices;
        if (how && sliced_loop_replace(&self->unit, how))
            g_ptr_array_remove(self->roots, each);
    }
    follow(self);
}

static bool stays_whole(const void *user, const node *value)
{
    return flow_fact_of(user, value).kind != FLOW_MOVING && node_bytes(value) <= SMALL_BYTES;
}

region *flow_region(const flow *self, const region_target *targets, int count)
{
    return region_choosing(self->graph, targets, count, stays_whole, self);
}

range frames_of(const region *placed)
{
    range all = {INT64_MAX, 0};
    for (guint place = 0; place < placed->pieces->len; place++) {
        const piece *each = placed->pieces->pdata[place];
        if (is_live_source(each->value) && each->axis == 0)
            all = (range){MIN(all.first, each->computed.first), MAX(all.end, each->computed.end)};
    }
    return (range){MIN(all.first, all.end), all.end};
}

double frames_a_row(const region *work)
{
    double most = 0;
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *each = work->pieces->pdata[place];
        most = is_live_source(each->value) ? MAX(most, each->scale) : most;
    }
    return most;
}

static void note_end(flow *self, const node *view, const region *placed)
{
    const range frames = frames_of(placed);
    for (guint place = 0; place < placed->pieces->len; place++) {
        if (((const piece *)placed->pieces->pdata[place])->is_cut)
            flow_refuse(view, NEEDS_ALL, &self->unit.error);
    }
    /* Some frames may be left over after the last whole row. */
    const int64_t spare = (int64_t)ceil(frames_a_row(placed) * (double)placed->multiple);
    if (frames.end <= self->length / 16)
        self->head = MAX(self->head, frames.end);
    else if (self->length - frames.first <= self->length / 16)
        self->tail = MAX(self->tail, self->length - frames.first + spare);
    else
        flow_refuse(view, NEEDS_ALL, &self->unit.error);
}

static void take_end(flow *self, node *view, int axis)
{
    view_place *places = graph_copy_bytes(self->graph, view->places,
                                          view->operands[0]->shape.rank * sizeof(view_place));
    const range kept = kept_range(view, axis);
    if (self->is_long && flow_fact_of(self, view).kind == FLOW_STILL)
        g_hash_table_add(self->heads, slice_name(view, axis));
    g_autoptr(region) needed = flow_region(self, &(region_target){view->operands[0], axis, -1}, 1);
    region_place(needed, kept, false);
    if (self->is_long)
        note_end(self, view, needed);
    region_build(needed, &self->unit, NULL);
    node *part = piece_part(&self->unit, needed->targets->pdata[0], kept);
    if (!part)
        return;
    places[axis].start -= kept.first;
    view->places = places;
    view->operands[0] = part;
    self->facts[view->id] = (flow_fact){FLOW_STILL};
}

void flow_take_ends(flow *self, const GPtrArray *values)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_ptr_array_extend(due, (GPtrArray *)values, NULL, NULL);
    while (due->len && !mr_failed(&self->unit)) {
        node *next = g_ptr_array_steal_index_fast(due, due->len - 1);
        if (!g_hash_table_add(seen, next) || (self->is_long && flow_fact_of(self, next).is_total))
            continue;
        const flow_fact inner = next->kind == NODE_VIEW && (guint)next->id < self->fact_count
                                    ? flow_fact_of(self, next->operands[0])
                                    : (flow_fact){FLOW_STILL};
        if (inner.kind == FLOW_MOVING && !next->operands[0]->loop &&
            !next->places[inner.axis].operand && node_count(next) > 0)
            take_end(self, next, inner.axis);
        for (int operand = 0; operand < next->operand_count; operand++)
            g_ptr_array_add(due, next->operands[operand]);
        if (next->gate)
            g_ptr_array_add(due, next->gate);
    }
}
