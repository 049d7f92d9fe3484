/* Gives each value a slot of device memory, and a place on the host if it needs one. */
#include "engine/plan/steps.h"

/* In a loop, sharing a slot orders kernels that could run side by side, so small values never do.
 */
enum { SMALL_BYTES = 1 << 18, HOST_ALIGNMENT = 256 };

typedef struct {
    plan *plan;
    GTree *idle; /* slots, by size */
    /* By node id. */
    const step **last_readers;
    bool *held; /* its slot is not freed by its last reader */
} placer;

static uint64_t *slot_bytes(const plan *self, int slot)
{
    return &g_array_index(self->slots, uint64_t, slot);
}

typedef struct {
    uint64_t bytes;
    int slot;
} idle_slot;

static int by_size(const void *first, const void *second, void *unused)
{
    (void)unused;
    const idle_slot *a = first;
    const idle_slot *b = second;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? -1 : 1) : a->slot - b->slot;
}

static int new_slot(placer *self, const node *value)
{
    const uint64_t bytes = node_bytes(value);
    g_array_append_val(self->plan->slots, bytes);
    self->plan->device_bytes += bytes;
    if (!self->plan->largest || bytes > node_bytes(self->plan->largest))
        self->plan->largest = value;
    return (int)self->plan->slots->len - 1;
}

/* The smallest idle slot that is large enough, and at most `slack` times too large. */
static int take_slot(placer *self, const node *value, uint64_t slack)
{
    const uint64_t bytes = node_bytes(value);
    GTreeNode *found = g_tree_lower_bound(self->idle, &(idle_slot){bytes, 0});
    const idle_slot best = found ? *(idle_slot *)g_tree_node_key(found) : (idle_slot){0};
    if (!found || best.bytes > slack * bytes || (value->loop && bytes < SMALL_BYTES))
        return new_slot(self, value);
    g_tree_remove(self->idle, &best);
    return best.slot;
}

static void free_slot(placer *self, int slot)
{
    const idle_slot key = {*slot_bytes(self->plan, slot), slot};
    g_tree_insert(self->idle, g_memdup2(&key, sizeof key), NULL);
}

static value_place *place_of(const placer *self, const node *value)
{
    return &self->plan->places[value->id];
}

static void hold(placer *self, const node *value)
{
    if (!place_of(self, value)->slot)
        place_of(self, value)->slot = new_slot(self, value);
    self->held[value->id] = true;
}

static void place_on_host(placer *self, const node *value)
{
    value_place *place = place_of(self, value);
    if (place->on_host || value->kind == NODE_CONSTANT)
        return;
    place->on_host = true;
    place->host_start = self->plan->host_bytes;
    self->plan->host_bytes += (node_bytes(value) / HOST_ALIGNMENT + 1) * HOST_ALIGNMENT;
}

/* A kernel's results take over the memory of the copies that it changes in place. */
static void pass_on_updates(placer *self, const node *kernel, bool before)
{
    for (int place = 0; place < kernel->task->kernel.binding_count; place++) {
        const kernel_binding *binding = &kernel->task->kernel.bindings[place];
        if (binding->kind != BIND_UPDATE)
            continue;
        const node *copy = kernel->operands[binding->operand];
        if (before)
            self->held[copy->id] = true;
        else if (node_count(copy))
            place_of(self, kernel->results[binding->port])->slot = place_of(self, copy)->slot;
    }
}

static void retire(placer *self, const node *value, const step *now, const loop_frame *frame)
{
    const step *last = self->last_readers[value->id];
    if (value->loop != frame || self->held[value->id] || (last && last != now))
        return;
    self->held[value->id] = true;
    free_slot(self, place_of(self, value)->slot);
}

static void place_steps(placer *self, const GPtrArray *steps, const loop_frame *frame);

/* What the host looks at after a pass must outlast it, and the skipped passes that follow. */
static void hold_for_host(placer *self, const node *loop)
{
    if (loop_until(loop))
        hold(self, loop_until(loop));
    for (int place = loop_first_sink(loop);
         loop->task->loop.is_guarded && place < loop->operand_count; place++) {
        const node *sink = loop->operands[place];
        hold(self, sink->gate);
        for (int operand = 0; operand < sink->operand_count; operand++)
            hold(self, sink->operands[operand]);
    }
}

/* A stride reads and writes the memory that single passes do. */
static void place_stride(placer *self, const step *loop)
{
    const loop_info *info = &loop->root->task->loop;
    for (int place = 0; place < info->carried_count; place++) {
        const value_place single = *place_of(self, loop_next(loop->root, place));
        const node *next = loop_stride_next(loop->root, place);
        const node *carried = loop->carried->pdata[info->carried_count + place];
        *place_of(self, next) = single;
        self->held[next->id] = true;
        if (carried) {
            place_of(self, carried)->slot = single.other_slot;
            self->held[carried->id] = true;
        }
    }
    place_steps(self, loop->stride, info->stride.frame);
}

static void place_loop(placer *self, const step *loop)
{
    const node *task = loop->root;
    const loop_info *info = &task->task->loop;
    for (int place = 0; place < info->carried_count; place++) {
        /* The two are swapped, so they are of exactly one size. */
        value_place *next = place_of(self, loop_next(task, place));
        const bool is_record = loop_is_record(info->frame, place);
        const node *like = is_record ? loop_next(task, place) : loop_start(task, place);
        next->slot = take_slot(self, like, 1);
        next->other_slot = is_record ? next->slot : take_slot(self, like, 1);
        self->held[loop_next(task, place)->id] = true;
        const node *carried = loop->carried->pdata[place];
        if (carried) {
            place_of(self, carried)->slot = next->other_slot;
            self->held[carried->id] = true;
        }
    }
    hold_for_host(self, task);
    place_steps(self, loop->body, info->frame);
    if (loop->stride)
        place_stride(self, loop);
    const int passes = task->result_count - 1;
    if (self->last_readers[task->results[passes]->id])
        hold(self, task->results[passes]);
    for (int place = 0; place < passes; place++) {
        const value_place *next = place_of(self, loop_next(task, place));
        place_of(self, task->results[place])->slot = next->other_slot;
        if (next->slot != next->other_slot)
            free_slot(self, next->slot);
        retire(self, task->results[place], loop, task->loop);
    }
}

static void place_host_task(placer *self, const step *now)
{
    for (guint read = 0; read < now->reads->len; read++)
        place_on_host(self, now->reads->pdata[read]);
    for (int port = 0; port < now->root->result_count; port++)
        place_on_host(self, now->root->results[port]);
}

static void place_steps(placer *self, const GPtrArray *steps, const loop_frame *frame)
{
    for (guint place = 0; place < steps->len; place++) {
        const step *now = steps->pdata[place];
        for (guint read = 0; read < now->reads->len; read++) {
            const node *value = now->reads->pdata[read];
            if (value->loop == frame)
                self->last_readers[value->id] = now;
        }
        if (now->root->kind == NODE_KERNEL)
            pass_on_updates(self, now->root, true);
    }
    for (guint place = 0; place < steps->len; place++) {
        const step *now = steps->pdata[place];
        if (now->root->kind == NODE_KERNEL)
            pass_on_updates(self, now->root, false);
        for (guint write = 0; write < now->writes->len; write++) {
            value_place *written = place_of(self, now->writes->pdata[write]);
            if (!written->slot)
                written->slot = take_slot(self, now->writes->pdata[write], 4);
        }
        if (now->kind == STEP_LOOP)
            place_loop(self, now);
        if (now->kind == STEP_HOST && !now->root->task->host.lent)
            place_host_task(self, now);
        for (guint read = 0; read < now->reads->len; read++)
            retire(self, now->reads->pdata[read], now, frame);
        for (guint write = 0; write < now->writes->len; write++)
            retire(self, now->writes->pdata[write], now, frame);
    }
}

/* The value that a kernel changes in place to give this one, or NULL. */
static const node *before_update(const node *value)
{
    const node *kernel = value->kind == NODE_RESULT ? value->operands[0] : value;
    for (int place = 0; kernel->kind == NODE_KERNEL && place < kernel->task->kernel.binding_count;
         place++) {
        const kernel_binding *binding = &kernel->task->kernel.bindings[place];
        if (binding->kind == BIND_UPDATE && binding->port == value->port)
            return kernel->operands[binding->operand];
    }
    return NULL;
}

/* An output that comes to lie elsewhere, as an input or a loop's result does, will be copied. */
static void place_lent(placer *self, step *now)
{
    const bool is_output = node_is_sink(now->root);
    const node *value = (is_output ? now->reads : now->writes)->pdata[0];
    g_ptr_array_add(self->plan->lent, now);
    self->held[value->id] = true;
    while (before_update(value))
        value = before_update(value);
    if (place_of(self, value)->slot)
        return;
    hold(self, value);
    now->lent_slot = place_of(self, value)->slot;
    if (!is_output) /* it is there already */
        self->plan->device_bytes -= node_bytes(value);
}

void plan_place_values(plan *self, bool keep_sources)
{
    g_autoptr(GTree) idle = g_tree_new_full(by_size, NULL, g_free, NULL);
    g_autofree const step **last_readers = NODE_TABLE(const step *, self->graph);
    g_autofree bool *held = NODE_TABLE(bool, self->graph);
    placer all = {self, idle, last_readers, held};
    self->places = NODE_TABLE(value_place, self->graph);
    self->device_bytes = sizeof(int32_t);
    g_array_append_val(self->slots, self->device_bytes);
    for (guint place = 0; place < self->constants->len; place++)
        hold(&all, self->constants->pdata[place]);
    for (guint place = 0; keep_sources && place < self->steps->len; place++) {
        const step *now = self->steps->pdata[place];
        if (now->kind == STEP_UPLOAD)
            hold(&all, now->root);
    }
    for (guint place = 0; place < self->steps->len; place++) {
        step *now = self->steps->pdata[place];
        if (now->kind == STEP_HOST && now->root->task->host.lent)
            place_lent(&all, now);
    }
    place_steps(&all, self->steps, NULL);
}
