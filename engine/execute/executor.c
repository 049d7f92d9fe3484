/* An executor's memory, and the order of its steps. */
#include "engine/execute/executor.h"

#include <inttypes.h>

#include "devices/host.h"

bool executor_check(const executor *self, bool done, GError **cause, mr_error **error)
{
    if (!done)
        error_set(error, MR_FAILED, "%s: %s", self->device->id, (*cause)->message);
    return done;
}

static void release(const executor *self, host_block *block)
{
    if (block->pinned)
        self->device->call->pinned_free(self->device, block->pinned);
    else
        free(block->memory);
    *block = (host_block){0};
}

bool executor_reserve(executor *self, host_block *block, uint64_t bytes, bool pinned,
                      mr_error **error)
{
    if (block->memory && block->bytes >= bytes)
        return true;
    release(self, block);
    block->bytes = bytes;
    if (pinned && !self->device->traits.shares_host_memory) {
        g_autoptr(GError) cause = NULL;
        block->pinned = self->device->call->pinned_new(self->device, bytes + 1,
                                                       (void **)&block->memory, &cause);
        return executor_check(self, block->pinned, &cause, error);
    }
    block->memory = host_allocate(bytes + 1);
    return block->memory ||
           error_set(error, MR_FAILED, "the host has no %" PRIu64 " bytes of memory free", bytes);
}

executor *executor_new(session *shared, device *target, int number, uint64_t host_bytes,
                       bool pinned, mr_error **error)
{
    g_autoptr(executor) self = g_new0(executor, 1);
    g_autoptr(GError) cause = NULL;
    self->session = shared;
    self->device = target;
    self->track = g_strdup_printf("%s queue %d", target->id, number);
    self->kernels = g_hash_table_new(NULL, NULL);
    self->recordings =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                              (GDestroyNotify)target->call->recording_free);
    self->queue = target->call->queue_new(target, shared->options.profile, &cause);
    if (!executor_check(self, self->queue, &cause, error))
        return NULL;
    return executor_reserve(self, &self->host, host_bytes, pinned, error) ? g_steal_pointer(&self)
                                                                          : NULL;
}

void executor_unload(executor *self)
{
    if (!self->plan)
        return;
    g_autoptr(GError) ignored = NULL;
    self->device->call->finish(self->queue, &ignored);
    g_hash_table_remove_all(self->recordings);
    g_hash_table_remove_all(self->kernels);
    for (guint place = 0; place < self->plan->lent->len; place++) {
        const int slot = ((const step *)self->plan->lent->pdata[place])->lent_slot;
        if (slot)
            self->buffers[slot] = self->spares[slot];
    }
    for (guint slot = 0; slot < self->plan->slots->len; slot++)
        self->device->call->buffer_free(self->device, self->buffers[slot]);
    g_clear_pointer(&self->buffers, g_free);
    g_clear_pointer(&self->spares, g_free);
    self->plan = NULL;
}

void executor_free(executor *self)
{
    if (!self)
        return;
    executor_unload(self);
    release(self, &self->host);
    release(self, &self->ferry);
    self->device->call->buffer_free(self->device, self->control);
    self->device->call->queue_free(self->queue);
    g_hash_table_unref(self->kernels);
    g_hash_table_unref(self->recordings);
    g_free(self->track);
    g_free(self);
}

device_buffer **executor_slot(const executor *self, const node *value)
{
    return &self->buffers[self->plan->places[value->id].slot];
}

static bool fill(executor *self, GError **cause)
{
    static const int32_t no_fault = 0;
    const device_functions *call = self->device->call;
    g_autofree bool *is_lent = g_new0(bool, self->plan->slots->len);
    for (guint place = 0; place < self->plan->lent->len; place++)
        is_lent[((const step *)self->plan->lent->pdata[place])->lent_slot] = true;
    for (guint slot = 0; slot < self->plan->slots->len; slot++) {
        if (slot && is_lent[slot])
            continue;
        const uint64_t bytes = g_array_index(self->plan->slots, uint64_t, slot);
        self->buffers[slot] = call->buffer_new(self->device, bytes, cause);
        if (!self->buffers[slot])
            return false;
    }
    for (guint place = 0; place < self->plan->constants->len; place++) {
        const node *value = self->plan->constants->pdata[place];
        if (!call->upload(self->queue, *executor_slot(self, value), 0, value->constant->array.data,
                          node_bytes(value), cause))
            return false;
    }
    g_autoptr(GPtrArray) steps = plan_all_steps(self->plan);
    for (guint place = 0; place < steps->len; place++) {
        step *work = steps->pdata[place];
        bool compiled = false;
        if (work->kind != STEP_KERNEL)
            continue;
        device_kernel *kernel =
            device_kernel_get(self->device, step_kernel_source(work), &compiled, cause);
        if (!kernel)
            return false;
        g_hash_table_insert(self->kernels, work, kernel);
    }
    return !self->plan->has_checks ||
           call->upload(self->queue, self->buffers[0], 0, &no_fault, sizeof no_fault, cause);
}

bool executor_load(executor *self, const plan *next, mr_error **error)
{
    if (self->plan == next)
        return true;
    executor_unload(self);
    self->plan = next;
    self->buffers = g_new0(device_buffer *, next->slots->len);
    self->spares = g_new0(device_buffer *, next->slots->len);
    g_autoptr(GError) cause = NULL;
    if (executor_check(self, fill(self, &cause), &cause, error))
        return true;
    executor_unload(self);
    return false;
}

/* Waits even if a copy could not be queued, since others may still use the caller's stack. */
static bool wait_after(executor *self, bool queued, GError **cause)
{
    return self->device->call->finish(self->queue, queued ? cause : NULL) && queued;
}

bool executor_finish_copy(executor *self, bool queued, GError **cause, mr_error **error)
{
    return queued ? executor_finish(self, error)
                  : executor_check(self, wait_after(self, false, cause), cause, error);
}

bool executor_finish(executor *self, mr_error **error)
{
    const device_functions *call = self->device->call;
    g_autoptr(GError) cause = NULL;
    int32_t fault = 0;
    const bool queued =
        !self->plan->has_checks ||
        call->download(self->queue, &fault, self->buffers[0], 0, sizeof fault, &cause);
    const bool done = wait_after(self, queued, &cause);
    if (!executor_check(self, done, &cause, error) || fault <= 0 ||
        (guint)fault > self->plan->graph->nodes->len)
        return done;
    const node *check = self->plan->graph->nodes->pdata[fault - 1];
    mr_unit unit = {.instance = check->unit, .failure = MR_FAILED};
    const char *message = check->kind == NODE_CHECK    ? check->message
                          : check->kind == NODE_KERNEL ? check->task->kernel.failure
                                                       : NULL;
    mr_fail(&unit, "%s", message ? message : "a kernel wrote out of range");
    return error_move(error, unit.error);
}

bool executor_fetch(executor *self, const node *value, void *into, mr_error **error)
{
    g_autoptr(GError) cause = NULL;
    const bool queued = self->device->call->download(self->queue, into, *executor_slot(self, value),
                                                     0, node_bytes(value), &cause);
    return executor_finish_copy(self, queued, &cause, error);
}

bool executor_put(executor *self, const node *value, const void *from, mr_error **error)
{
    g_autoptr(GError) cause = NULL;
    const bool queued = self->device->call->upload(self->queue, *executor_slot(self, value), 0,
                                                   from, node_bytes(value), &cause);
    return executor_finish_copy(self, queued, &cause, error);
}

static bool upload(executor *self, const step *work, mr_error **error)
{
    const node *value = work->root;
    if (held_serves(value->operands[0]))
        return held_move(self, work, error);
    if (shares_serve(self, value->operands[0]))
        return shares_move(self, work, error);
    if (ferry_serves(self, value->operands[0]))
        return ferry_in(self, work, error);
    const uint8_t *from = self->host.memory + self->plan->places[value->id].host_start;
    g_autoptr(GError) cause = NULL;
    if (!self->session->options.profile)
        return executor_check(self,
                              self->device->call->upload(self->queue, *executor_slot(self, value),
                                                         0, from, node_bytes(value), &cause),
                              &cause, error);
    const double start = session_seconds(self->session);
    const bool done = executor_put(self, value, from, error);
    session_record(self->session, self->track, "upload", work, start,
                   session_seconds(self->session) - start, node_bytes(value));
    return done;
}

static bool is_in_part(const step *work, run_part part)
{
    const node *task = work->kind == STEP_UPLOAD ? work->root->operands[0] : work->root;
    const bool is_source = node_is_source(task) && !task->loop && !task->gate;
    if (part == RUN_STEADY || part == RUN_CHANGING)
        return (is_source && store_of(task) && store_of(task)->is_steady) == (part == RUN_STEADY);
    return part == RUN_ALL || (!node_is_sink(task) && is_source == (part == RUN_SOURCES));
}

bool executor_run_steps(executor *self, const GPtrArray *steps, mr_error **error)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    for (guint place = 0; place <= steps->len; place++) {
        step *work = place < steps->len ? steps->pdata[place] : NULL;
        if (work && (!is_in_part(work, self->part) || lent_is_in_place(self, work)))
            continue;
        if (work && step_is_command(work)) {
            g_ptr_array_add(commands, work);
            continue;
        }
        if (!session_goes_on(self->session, error) ||
            !commands_queue(self, (step **)commands->pdata, (int)commands->len, NULL, 1, error))
            return false;
        g_ptr_array_set_size(commands, 0);
        if (work && !(work->kind == STEP_UPLOAD ? upload
                      : work->kind == STEP_HOST ? executor_run_host
                                                : executor_run_loop)(self, work, error))
            return false;
    }
    return true;
}

bool executor_run(executor *self, const chunk *work, int64_t chunk_number, run_part part,
                  mr_error **error)
{
    self->chunk = work;
    self->chunk_number = chunk_number;
    self->part = part;
    const bool done = lent_begin(self, error) && executor_run_steps(self, self->plan->steps, error);
    if (aside_end(self, error) && done)
        return true;
    /* Copies may be in flight, and the fault word may be set. */
    executor_unload(self);
    return false;
}
