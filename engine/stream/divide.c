/* Decides the stages of a workflow that does not run whole.
 *
 * A target is streamed along its cheapest axis. What that axis cannot reach is made by earlier
 * stages and kept in stores: whole-array values such as a mean, and arrays that have to be
 * re-sliced along another axis. From then on the graph reads those from their stores. */
#include "engine/stream/candidates.h"

static GPtrArray *cone_of(const divider *self, node *value)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, value);
    return graph_order(self->staging->graph, roots);
}

static uint64_t largest_operand(const node *value)
{
    uint64_t bytes = 0;
    for (int place = 0; place < value->operand_count; place++) {
        if (!node_is_task(value->operands[place]))
            bytes = MAX(bytes, node_bytes(value->operands[place]));
    }
    return bytes;
}

static bool has_large_operand(const divider *self, const node *value)
{
    return largest_operand(value) > self->small_bytes;
}

bool is_at_hand(const divider *self, node *value)
{
    g_autoptr(GPtrArray) cone = cone_of(self, value);
    for (guint place = 0; place < cone->len; place++) {
        const node *each = cone->pdata[place];
        if (each->kind == NODE_RESULT ? !store_behind(each)
                                      : has_large_operand(self, each) && each->kind != NODE_RESHAPE)
            return false;
    }
    return true;
}

static bool runs_once(const node *task)
{
    return task->kind == NODE_LOOP ||
           (task->kind == NODE_HOST && task->result_count && task->task->host.state);
}

bool is_made_of_small(const divider *self, node *value)
{
    g_autoptr(GPtrArray) cone = cone_of(self, value);
    for (guint place = 0; place < cone->len; place++) {
        if (is_large(self, cone->pdata[place]) || runs_once(cone->pdata[place]))
            return false;
    }
    return true;
}

void strike_root(divider *self, const node *root)
{
    guint place = 0;
    if (!g_ptr_array_find(self->roots, root, &place))
        return;
    self->roots->pdata[place] = NULL;
    /* A loop's next value is read from its store by the rest of the pass. But a task's results can
     * only change together. */
    node *kept = store_of(root) ? root->operands[0] : NULL;
    if (kept && (kept->kind != NODE_RESULT || kept->operands[0]->result_count == 1))
        node_become(self->staging->graph, kept,
                    store_source(&self->unit, store_of(root), kept->shape));
}

/* What a whole stage leaves in stores: its target, and the small results of the host's own work on
 * the way, which later stages then need not repeat. */
static GPtrArray *values_to_keep(const divider *self, node *top)
{
    GPtrArray *values = g_ptr_array_new();
    if (!node_is_task(top))
        g_ptr_array_add(values, top);
    g_autoptr(GPtrArray) cone = cone_of(self, top);
    for (guint place = 0; place < cone->len; place++) {
        const node *each = cone->pdata[place];
        const bool is_host_work = each->kind == NODE_HOST && !each->loop && !node_is_source(each);
        for (int port = 0; port < each->result_count; port++) {
            if (each == top || (is_host_work && !is_large(self, each->results[port])))
                g_ptr_array_add(values, each->results[port]);
        }
    }
    return values;
}

bool produce_whole(divider *self, node *target, bool bounds_host)
{
    node *task = target->kind == NODE_RESULT ? target->operands[0] : target;
    g_autoptr(GPtrArray) values = values_to_keep(self, task);
    const guint first_store = self->staging->stores->len;
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    self->unit.instance = target->unit;
    if (node_is_sink(task) || task->kind == NODE_LOOP)
        g_ptr_array_add(sinks, task);
    for (guint place = 0; place < values->len; place++) {
        node *value = values->pdata[place];
        store *kept = divider_new_store(self, value->type, node_count(value));
        g_ptr_array_add(sinks, store_sink(&self->unit, kept, value->shape, value, 0, 0));
    }
    stage *found = mr_failed(&self->unit) ? NULL : stage_whole(self, sinks, bounds_host);
    if (!found) {
        g_ptr_array_set_size(self->staging->stores, (int)first_store);
        return false;
    }
    found->content = content_of_whole(self->staging, sinks);
    g_ptr_array_add(self->staging->stages, found);
    strike_root(self, task);
    for (guint place = 0; place < values->len; place++) {
        node *value = values->pdata[place];
        store *kept = self->staging->stores->pdata[first_store + place];
        node_become(self->staging->graph, value, store_source(&self->unit, kept, value->shape));
    }
    return true;
}

/* Its blockers would take passes of their own, and leave its operand as large as it is. */
static bool is_better_divided(const divider *self, const node *task)
{
    return task->kind == NODE_DEVICE && task->task->device.divide && !self->is_eager &&
           task->operand_count && node_bytes(task->operands[0]) > self->device_bytes;
}

node *blocker_of(const divider *self, node *top)
{
    g_autoptr(GPtrArray) cone = cone_of(self, top);
    for (guint place = 0; place < cone->len; place++) {
        node *each = cone->pdata[place];
        if (each->kind == NODE_RESULT && each->operands[0]->result_count == 1 && !each->loop &&
            is_better_divided(self, each->operands[0]))
            return each;
    }
    /* The last of those that take a whole pass, since its chunks may make the earlier ones on their
     * way. What comes after it may then fit whole. */
    node *small = NULL, *large = NULL;
    uint64_t most = 0;
    for (guint place = 0; place < cone->len; place++) {
        node *each = cone->pdata[place];
        const node *maker = each->kind == NODE_RESULT ? each->operands[0] : each;
        if (each != top && !node_is_task(each) && !each->loop && !is_large(self, each) &&
            has_large_operand(self, maker) && largest_operand(maker) >= most / 4) {
            small = each;
            most = MAX(most, largest_operand(maker));
        }
        for (int operand = 0; (each == top || each->loop) && operand < each->operand_count;
             operand++) {
            node *used = each->operands[operand];
            if (!used->loop && is_large(self, used) && !store_behind(node_base(used)))
                large = used;
        }
    }
    return small ? small : large;
}

/* Has a unit put other work in place of its task. */
static bool divide_task(divider *self, node *task)
{
    if (task->kind != NODE_DEVICE || !task->task->device.divide || self->is_eager)
        return false;
    g_autofree mr_shape *shapes = g_new(mr_shape, task->result_count);
    g_autofree node **outputs = g_new0(node *, task->result_count);
    for (int port = 0; port < task->result_count; port++)
        shapes[port] = task->results[port]->shape;
    const device_info *info = &task->task->device;
    self->unit.instance = task->unit;
    self->unit.gate = task->gate;
    const GPtrArray *nodes = self->staging->graph->nodes;
    const guint first = nodes->len;
    self->unit.is_dividing = true;
    info->divide(&self->unit, &(mr_lowering){NULL, info->data, task->operands, shapes, outputs},
                 (int64_t)MIN(self->device_bytes / 2, self->buffer_bytes));
    self->unit.gate = NULL;
    self->unit.is_dividing = false;
    for (int port = 0; port < task->result_count; port++) {
        outputs[port] = mr_reshape(&self->unit, outputs[port], shapes[port]);
        if (!outputs[port])
            return false;
    }
    for (int port = 0; port < task->result_count; port++)
        node_become(self->staging->graph, task->results[port], outputs[port]);
    for (guint place = first, end = nodes->len; place < end && !mr_failed(&self->unit); place++) {
        node *each = nodes->pdata[place];
        /* The run starts only the workflow's own host tasks. */
        if (each->kind == NODE_HOST)
            ((task_info *)each->task)->host.is_concurrent = true;
        else if (each->kind == NODE_VIEW && !each->loop)
            look_up_rows(self, each);
    }
    return !mr_failed(&self->unit);
}

/* A loop comes first, since it may read in each pass what would else count as its blockers. */
static bool produce_divided(divider *self, node *target)
{
    node *base = node_base(target);
    const bool is_of_loop = base->kind == NODE_RESULT && base->operands[0]->kind == NODE_LOOP;
    return (!is_of_loop || produce(self, base)) && produce(self, target);
}

bool refuse(divider *self, const node *target)
{
    g_autofree char *needed = g_format_size_full(self->needed, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit = g_format_size_full(self->device_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *buffer = g_format_size_full(self->buffer_bytes, G_FORMAT_SIZE_IEC_UNITS);
    self->unit.instance = target->unit;
    if (self->needs_more_chunks)
        mr_fail(&self->unit, "it would take more than %d chunks to fit in %s of device memory",
                MAX_CHUNKS, limit);
    else
        mr_fail(&self->unit,
                "it needs %s of device memory at once, and cannot be cut smaller; the limit is %s, "
                "and %s in one buffer",
                needed, limit, buffer);
    return false;
}

/* This is quicker to see than a plan is to make, which counts in a long chain. */
static bool reads_too_much(const divider *self, node *top)
{
    g_autoptr(GPtrArray) cone = cone_of(self, top);
    for (guint place = 0; place < cone->len; place++) {
        const node *each = cone->pdata[place];
        if (each->kind == NODE_RESULT && node_is_source(each->operands[0]) &&
            node_bytes(each) > self->device_bytes)
            return true;
    }
    return false;
}

bool produce(divider *self, node *target)
{
    narrow_when_needed(self, target);
    /* A store takes any shape. */
    store *kept = target->kind == NODE_RESHAPE ? store_behind(node_base(target)) : NULL;
    if (kept) {
        node *source = store_source(&self->unit, kept, target->shape);
        target->kind = NODE_RESULT;
        target->port = 0;
        target->operands = source->operands;
        target->operands[0]->results[0] = target;
        return true;
    }
    node *top = target->kind == NODE_RESULT ? target->operands[0] : target;
    if (top->kind == NODE_LOOP)
        return produce_loop(self, top);
    const bool moves_much = is_large(self, target) || has_large_operand(self, top);
    if (!(self->dealing && moves_much) &&
        !(self->is_eager && (moves_much || blocker_of(self, top))) && !reads_too_much(self, top) &&
        produce_whole(self, target, true))
        return true;
    /* With its gate in a store, a sink's stage can be left out. */
    if (node_is_sink(top) && top->gate && !store_behind(node_base(top->gate)) &&
        !produce(self, top->gate))
        return false;
    g_autoptr(GArray) choices = candidates_for(self, target);
    for (guint place = 0; moves_much && place < choices->len && !mr_failed(&self->unit); place++) {
        if (produce_in_chunks(self, &g_array_index(choices, candidate, place)))
            return true;
    }
    if (!mr_failed(&self->unit) && is_better_divided(self, top) && divide_task(self, top))
        return produce_divided(self, target);
    node *blocker = mr_failed(&self->unit) ? NULL : blocker_of(self, top);
    if (blocker)
        return produce(self, blocker) && produce(self, target);
    /* Some files can only be read or written whole, which is the one thing that may exceed the
     * bound on host memory. */
    self->needed = UINT64_MAX;
    self->needs_more_chunks = false;
    if (produce_whole(self, target, false))
        return true;
    for (guint place = 0; place < choices->len && !mr_failed(&self->unit); place++) {
        if (produce_in_chunks(self, &g_array_index(choices, candidate, place)))
            return true;
    }
    return divide_task(self, top) ? produce_divided(self, target) : refuse(self, target);
}

void divide(divider *self)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint place = self->first_root; place < self->roots->len; place++)
        g_ptr_array_add(roots, self->roots->pdata[place]);
    /* Loops and tasks with state must run exactly once, whichever stages use their results. */
    g_autoptr(GPtrArray) order = graph_order(self->staging->graph, roots);
    for (guint place = 0; place < order->len && !mr_failed(&self->unit); place++) {
        node *each = order->pdata[place];
        if (each->loop)
            continue;
        if (each->kind == NODE_VIEW)
            look_up_rows(self, each);
        else if (runs_once(each))
            produce(self, each->results[0]);
        else if (node_is_sink(each) && g_ptr_array_find(self->roots, each, NULL))
            produce(self, each);
    }
}
