/* Turns steps into device commands, and records those that come again. */
#include "engine/execute/executor.h"

typedef struct {
    GArray *commands;
    GPtrArray *buffers; /* of all the commands, which point into it once it is complete */
    GPtrArray *steps;
} command_list;

static command_list list_new(void)
{
    return (command_list){g_array_new(FALSE, FALSE, sizeof(device_command)), g_ptr_array_new(),
                          g_ptr_array_new()};
}

static void list_clear(command_list *list)
{
    g_array_unref(list->commands);
    g_ptr_array_unref(list->buffers);
    g_ptr_array_unref(list->steps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_list, list_clear)

static void add_buffers(const executor *self, command_list *list, const GPtrArray *values)
{
    for (guint place = 0; place < values->len; place++)
        g_ptr_array_add(list->buffers, *executor_slot(self, values->pdata[place]));
}

static void add_pass(const executor *self, command_list *list, step *const *steps, int count)
{
    for (int place = 0; place < count; place++) {
        step *work = steps[place];
        if (!step_is_command(work) || (work->kind == STEP_KERNEL && work->groups == 0))
            continue;
        add_buffers(self, list, work->reads);
        /* Passed as read, since any one fault will do, and it must not put kernels in order. */
        if (work->has_checks)
            g_ptr_array_add(list->buffers, self->buffers[0]);
        add_buffers(self, list, work->writes);
        const device_command command = {
            .kind = work->kind == STEP_KERNEL ? COMMAND_LAUNCH : COMMAND_PRODUCT,
            .buffer_count = (int)(work->reads->len + work->has_checks + work->writes->len),
            .read_count = (int)(work->reads->len + work->has_checks),
            .kernel = g_hash_table_lookup(self->kernels, work),
            .groups = work->groups,
            .threads = work->threads,
            .product = work->kind == STEP_PRODUCT ? &work->root->task->product : NULL,
            .may_be_skipped = work->root->gate,
            .word_count = work->word_count,
            .words = work->words,
        };
        g_array_append_val(list->commands, command);
        g_ptr_array_add(list->steps, work);
    }
}

static const device_command *list_complete(command_list *list)
{
    device_command *commands = (device_command *)(void *)list->commands->data;
    device_buffer **buffers = (device_buffer **)list->buffers->pdata;
    for (guint place = 0; place < list->commands->len; place++) {
        commands[place].buffers = buffers;
        buffers += commands[place].buffer_count;
    }
    return commands;
}

static void swap_slots(executor *self, int first, int second)
{
    device_buffer *buffer = self->buffers[first];
    self->buffers[first] = self->buffers[second];
    self->buffers[second] = buffer;
}

void commands_swap(executor *self, const node *loop, int count)
{
    for (int place = 0; place < count; place++) {
        const value_place *next = &self->plan->places[loop_next(loop, place)->id];
        swap_slots(self, next->slot, next->other_slot);
    }
}

void commands_hand_over(executor *self, const node *loop)
{
    const value_place *places = self->plan->places;
    for (int place = 0; place < loop->task->loop.carried_count; place++) {
        const node *next = loop_next(loop, place);
        if (next->kind == NODE_COPY && next->role == COPY_HANDED)
            swap_slots(self, places[next->id].slot, places[node_base(next->operands[0])->id].slot);
    }
}

static bool submit_timed(executor *self, const device_command *command, const step *work,
                         GError **cause)
{
    const device_functions *call = self->device->call;
    const double start = session_seconds(self->session);
    device_marker *before = call->mark(self->queue, cause);
    device_marker *after = before && device_submit(self->device, self->queue, command, 1, cause)
                               ? call->mark(self->queue, cause)
                               : NULL;
    const bool done = after && call->await(after, NULL, cause);
    if (done)
        session_record(self->session, self->track, work->kind == STEP_KERNEL ? "kernel" : "library",
                       work, start, call->seconds_between(before, after), step_bytes(work));
    call->marker_free(before);
    call->marker_free(after);
    return done;
}

static bool submit(executor *self, command_list *list, GError **cause)
{
    const device_command *commands = list_complete(list);
    if (!self->session->options.profile)
        return device_submit(self->device, self->queue, commands, (int)list->commands->len, cause);
    for (guint place = 0; place < list->commands->len; place++) {
        if (!submit_timed(self, &commands[place], list->steps->pdata[place], cause))
            return false;
    }
    return true;
}

/* The first pass's step and buffers, and the number of passes, decide all the commands. */
static GBytes *recording_key(const command_list *first_pass, int64_t passes)
{
    GByteArray *key = g_byte_array_new();
    g_byte_array_append(key, (const guint8 *)&passes, sizeof passes);
    g_byte_array_append(key, (const guint8 *)first_pass->steps->pdata, sizeof(step *));
    g_byte_array_append(key, (const guint8 *)first_pass->buffers->pdata,
                        first_pass->buffers->len * sizeof(device_buffer *));
    return g_byte_array_free_to_bytes(key);
}

bool commands_queue(executor *self, step *const *steps, int count, const node *loop, int64_t passes,
                    mr_error **error)
{
    const device_functions *call = self->device->call;
    const int carried = loop ? loop->task->loop.carried_count : 0;
    g_auto(command_list) list = list_new();
    add_pass(self, &list, steps, count);
    const int64_t launches = list.commands->len * passes;
    self->session->launches += launches;
    g_autoptr(GBytes) key = launches ? recording_key(&list, passes) : NULL;
    device_recording *recording = NULL;
    const bool has_come =
        launches > 1 && !self->session->options.profile &&
        g_hash_table_lookup_extended(self->recordings, key, NULL, (void **)&recording) &&
        (recording ||
         device_can_record(self->device, list_complete(&list), (int)list.commands->len));
    const bool is_single = loop && (count == 0 || steps[0]->root->loop == loop->task->loop.frame);
    for (int64_t pass = 0; pass < passes; pass++) {
        if (pass > 0 && !recording)
            add_pass(self, &list, steps, count);
        if (is_single)
            commands_hand_over(self, loop);
        commands_swap(self, loop, carried);
    }
    if (launches == 0)
        return true;

    g_autoptr(GError) cause = NULL;
    if (!recording) {
        if (has_come)
            recording = call->record(self->queue, list_complete(&list), (int)launches, &cause);
        g_hash_table_insert(self->recordings, g_steal_pointer(&key), recording);
    }
    const bool done = has_come ? recording && call->replay(self->queue, recording, &cause)
                               : submit(self, &list, &cause);
    return executor_check(self, done, &cause, error);
}
