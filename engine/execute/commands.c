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

/* Gives how many of them are only read. Those come first. */
static int add_arguments(const executor *self, command_list *list, const step *work)
{
    const guint before = list->buffers->len;
    if (work->slots) {
        for (guint place = 0; place < work->slots->len; place++)
            g_ptr_array_add(list->buffers, self->buffers[g_array_index(work->slots, int, place)]);
        if (work->pass_seconds > 0)
            g_ptr_array_add(list->buffers, self->control);
        return work->read_slot_count;
    }
    add_buffers(self, list, work->reads);
    /* Passed as read, since any one fault will do, and it must not put kernels in order. */
    if (work->has_checks)
        g_ptr_array_add(list->buffers, self->buffers[0]);
    const guint read_count = list->buffers->len - before;
    add_buffers(self, list, work->writes);
    return (int)read_count;
}

static void add_pass(const executor *self, command_list *list, step *const *steps, int count)
{
    for (int place = 0; place < count; place++) {
        step *work = steps[place];
        if (!step_is_command(work) || (work->kind == STEP_KERNEL && work->groups == 0))
            continue;
        const guint before = list->buffers->len;
        const int read_count = add_arguments(self, list, work);
        const device_command command = {
            .kind = work->kind == STEP_KERNEL ? COMMAND_LAUNCH : COMMAND_PRODUCT,
            .buffer_count = (int)(list->buffers->len - before),
            .read_count = read_count,
            .kernel = g_hash_table_lookup(self->kernels, work),
            .groups = work->groups,
            .threads = work->threads,
            .product = work->kind == STEP_PRODUCT ? &work->root->task->product : NULL,
            .may_be_skipped = work->root->gate,
            .word_count = work->word_count,
            .words = work->words,
            .is_resident = work->pass_seconds > 0 && work->groups > 1,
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

static void swap_slots(void *runner, int first, int second)
{
    executor *self = runner;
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

/* The buffers soon come back to where they were, so whole rounds need no swapping. */
void commands_end_passes(executor *self, const node *loop, bool are_single, int64_t passes)
{
    const size_t bytes = self->plan->slots->len * sizeof(device_buffer *);
    g_autofree device_buffer **start = passes > 2 ? g_memdup2(self->buffers, bytes) : NULL;
    for (int64_t done = 1; done <= passes; done++) {
        plan_end_pass(self->plan, loop, are_single, swap_slots, self);
        if (start && memcmp(start, self->buffers, bytes) == 0)
            passes = done + passes % done;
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

bool commands_submit_resident(executor *self, const step *loop, int64_t passes, GError **cause)
{
    g_auto(command_list) list = list_new();
    add_pass(self, &list, &loop->resident, 1);
    commands_end_passes(self, loop->root, true, passes);
    self->session->launches++;
    return submit(self, &list, cause);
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
    const int64_t listed = recording ? 1 : passes;
    for (int64_t pass = 1; pass < listed; pass++) {
        commands_end_passes(self, loop, is_single, 1);
        add_pass(self, &list, steps, count);
    }
    if (loop)
        commands_end_passes(self, loop, is_single, passes - listed + 1);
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
