/* Keeps launches short on a card whose watchdog would end a long one.
 *
 * A kernel's first launch is made in parts of growing size, each of them timed. If all together
 * were short, it is launched whole from then on. Otherwise it is always launched in parts. */
#include "devices/backend.h"

/* The first part just fills the device, and a launch of no more than that cannot be made shorter.
 */
enum { FIRST_GROUPS_PER_UNIT = 2, GROWTH = 4, USUAL_MILLISECONDS = 250 };

double launch_limit(bool has_watchdog)
{
    const char *text = g_getenv("MILLRACE_LAUNCH_MS");
    const double milliseconds = text && *text  ? g_ascii_strtod(text, NULL)
                                : has_watchdog ? USUAL_MILLISECONDS
                                               : 0;
    return milliseconds > 0 ? milliseconds / 1000 : 0;
}

double device_launch_limit(const device *self)
{
    return base_of(self)->launch_seconds;
}

static int64_t least_groups(const device_base *self)
{
    return (int64_t)self->device.traits.target.compute_units * FIRST_GROUPS_PER_UNIT;
}

/* One kernel does more work or less, by its groups and its words. */
static GBytes *launch_key(const device_command *command)
{
    GByteArray *key = g_byte_array_new();
    g_byte_array_append(key, (const guint8 *)&command->kernel, sizeof(device_kernel *));
    g_byte_array_append(key, (const guint8 *)&command->groups, sizeof command->groups);
    if (command->word_count)
        g_byte_array_append(key, (const guint8 *)command->words,
                            command->word_count * sizeof(uint32_t));
    return g_byte_array_free_to_bytes(key);
}

/* The caller holds the pacing lock. */
static bool may_be_long(const device_base *self, const device_command *command)
{
    if (command->kind != COMMAND_LAUNCH || command->groups <= least_groups(self))
        return false;
    g_autoptr(GBytes) key = launch_key(command);
    return !g_hash_table_contains(self->short_launches, key);
}

bool device_can_record(device *self, const device_command *commands, int count)
{
    device_base *base = (device_base *)self;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&base->pacing_lock);
    for (int i = 0; base->launch_seconds > 0 && i < count; i++)
        if (may_be_long(base, &commands[i]))
            return false;
    return true;
}

static bool launch_in_parts(device_base *self, device_queue *queue, const device_command *whole,
                            GError **error)
{
    const device_functions *call = self->device.call;
    if (!call->finish(queue, error))
        return false;
    device_command part = *whole;
    double total = 0, wanted = 0;
    for (; part.first_group < whole->groups; part.first_group += part.groups) {
        wanted = MAX(wanted, (double)least_groups(self));
        part.groups = (int64_t)MIN(wanted, (double)(whole->groups - part.first_group));
        const gint64 start = g_get_monotonic_time();
        if (!call->submit(queue, &part, 1, error) || !call->finish(queue, error))
            return false;
        const double seconds = (double)(g_get_monotonic_time() - start + 1) / G_USEC_PER_SEC;
        total += seconds;
        wanted = (double)part.groups * MIN(self->launch_seconds / seconds, GROWTH);
    }
    if (total < self->launch_seconds && !whole->may_be_skipped)
        g_hash_table_add(self->short_launches, launch_key(whole));
    return true;
}

bool device_submit(device *self, device_queue *queue, const device_command *commands, int count,
                   GError **error)
{
    device_base *base = (device_base *)self;
    if (base->launch_seconds == 0)
        return self->call->submit(queue, commands, count, error);
    /* Other queues wait, since they would spoil the timing, and CUDA keeps a part's first group in
     * the kernel. */
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&base->pacing_lock);
    for (int i = 0; i < count; i++)
        if (!(may_be_long(base, &commands[i]) ? launch_in_parts(base, queue, &commands[i], error)
                                              : self->call->submit(queue, &commands[i], 1, error)))
            return false;
    return true;
}
