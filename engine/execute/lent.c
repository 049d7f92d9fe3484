/* Device memory that the host program lends. It takes the place of a slot's own buffer, so kernels
 * read the inputs and write the outputs where they lie. */
#include "engine/execute/executor.h"

/* Kernels move so many bytes at once. */
enum { ALIGNMENT = 16 };
/* Recordings hold addresses, so those for memory that does not come again would pile up. */
enum { MOST_RECORDINGS = 256 };

static device_buffer *memory_of(const step *work)
{
    return work->root->task->host.lent->data;
}

static bool is_usable(const executor *self, const step *work)
{
    const bool is_address = self->device->call->follow;
    return memory_of(work) && (!is_address || work->root->task->host.is_looked_up ||
                               (uintptr_t)memory_of(work) % ALIGNMENT == 0);
}

static bool borrow(executor *self, const step *work, GError **cause)
{
    const int slot = work->lent_slot;
    device_buffer *memory = memory_of(work);
    if (!is_usable(self, work)) {
        if (!self->spares[slot])
            self->spares[slot] = self->device->call->buffer_new(
                self->device, g_array_index(self->plan->slots, uint64_t, slot), cause);
        memory = self->spares[slot];
    }
    if (memory != self->buffers[slot] && g_hash_table_size(self->recordings) > MOST_RECORDINGS)
        g_hash_table_remove_all(self->recordings);
    self->buffers[slot] = memory;
    return memory;
}

bool lent_begin(executor *self, mr_error **error)
{
    const GPtrArray *steps = self->plan->lent;
    if (steps->len == 0)
        return true;
    const device_functions *call = self->device->call;
    /* A new handle may equal one that was freed, and yet stand for other memory. */
    const int returned = g_atomic_int_get(&self->device->buffers_returned);
    if (!call->follow && returned != self->buffers_returned)
        g_hash_table_remove_all(self->recordings);
    self->buffers_returned = returned;
    g_autoptr(GError) cause = NULL;
    bool done = !call->follow || call->follow(self->queue, self->session->stream, &cause);
    for (guint place = 0; done && place < steps->len; place++) {
        const step *work = steps->pdata[place];
        done = !work->lent_slot || borrow(self, work, &cause);
    }
    return executor_check(self, done, &cause, error);
}

static node *value_of(const step *work)
{
    return node_is_sink(work->root) ? work->root->operands[0] : work->root->results[0];
}

/* The number of rows that count, of an output whose length depends on the data. Or NULL. */
static node *length_of(const step *work)
{
    const host_info *info = &work->root->task->host;
    const int operand = info->input_count ? info->inputs[0].length : 0;
    return operand ? node_base(work->root->operands[operand]) : NULL;
}

bool lent_is_in_place(const executor *self, const step *work)
{
    return work->kind == STEP_HOST && work->root->task->host.lent && !length_of(work) &&
           *executor_slot(self, node_base(value_of(work))) == memory_of(work);
}

bool lent_run(executor *self, const step *work, mr_error **error)
{
    const bool is_output = node_is_sink(work->root);
    node *value = value_of(work);
    device_buffer *own = *executor_slot(self, node_base(value)), *lent = memory_of(work);
    const device_command copy = {
        COMMAND_COPY, 2, 1, (device_buffer *[]){is_output ? own : lent, is_output ? lent : own},
        .bytes = node_bytes(value)};
    g_autoptr(GError) cause = NULL;
    if (!executor_check(self, self->device->call->submit(self->queue, &copy, 1, &cause), &cause,
                        error))
        return false;
    if (!length_of(work))
        return true;
    int64_t rows = 0;
    if (!executor_fetch(self, length_of(work), &rows, error))
        return false;
    work->root->task->host.lent->shape.extent[0] = CLAMP(rows, 0, value->shape.extent[0]);
    return true;
}
