/* What small kernels cost apart and merged, and so how a merged kernel is laid out. */
#include "base/hardware.h"
#include "engine/plan/merge.h"

#include <math.h>

/* In nanoseconds. */
typedef struct {
    double wait;    /* of a task for memory, however little it does */
    double alone;   /* the same in a resident kernel of one group, whose data stays in its cache */
    double element; /* for one thread, while its compute unit has no more than `threads` */
    double meeting; /* of several groups, between two levels */
    int threads;
} costs;

static const costs gpu_costs = {
    .wait = 600, .alone = 170, .element = 8, .meeting = 800, .threads = 256};
static const costs cpu_costs = {
    .wait = 10, .alone = 10, .element = 0.2, .meeting = 300, .threads = 1};

/* More threads would leave each of them too few registers. */
enum { MOST_THREADS = 512 };

/* ---- Levels */

static bool share_slot(const plan *owner, const GPtrArray *some, const GPtrArray *others)
{
    for (guint first = 0; first < some->len; first++)
        for (guint second = 0; second < others->len; second++)
            if (owner->places[((node *)some->pdata[first])->id].slot ==
                owner->places[((node *)others->pdata[second])->id].slot)
                return true;
    return false;
}

static bool are_ordered(const merging *self, const merged_part *first, const merged_part *second)
{
    const step *a = first->step, *b = second->step;
    return share_slot(self->plan, a->writes, b->reads) ||
           share_slot(self->plan, a->reads, b->writes) ||
           share_slot(self->plan, a->writes, b->writes);
}

static int by_level(const void *first, const void *second)
{
    return ((const merged_part *)first)->level - ((const merged_part *)second)->level;
}

merging merging_of(const plan *owner, const device_traits *traits, step *const *kernels, int count)
{
    merging self = {owner, traits, g_array_new(FALSE, FALSE, sizeof(merged_part))};
    for (int place = 0; place < count; place++) {
        merged_part next = {kernels[place]};
        for (int before = 0; before < place; before++)
            if (are_ordered(&self, merging_part(&self, before), &next))
                next.level = MAX(next.level, merging_part(&self, before)->level + 1);
        self.level_count = MAX(self.level_count, next.level + 1);
        g_array_append_val(self.parts, next);
    }
    g_array_sort(self.parts, by_level);
    return self;
}

merging merging_slice(const merging *self, int first, int end)
{
    merging slice = {self->plan, self->traits, g_array_new(FALSE, FALSE, sizeof(merged_part)),
                     end - first, self->is_resident};
    for (guint place = 0; place < self->parts->len; place++) {
        merged_part part = *merging_part(self, place);
        part.level -= first;
        if (part.level >= 0 && part.level < slice.level_count)
            g_array_append_val(slice.parts, part);
    }
    return slice;
}

void merging_clear(merging *self)
{
    g_clear_pointer(&self->parts, g_array_unref);
}

int64_t merging_tasks(const merging *self, int level)
{
    int64_t tasks = 0;
    for (guint place = 0; place < self->parts->len; place++)
        tasks += merging_part(self, place)->level == level ? merging_part(self, place)->tasks : 0;
    return tasks;
}

/* ---- Time */

static const costs *costs_of(const merging *self)
{
    return hardware_of(&self->traits->target)->is_serial ? &cpu_costs : &gpu_costs;
}

/* For a compute unit to run so many of a kernel's groups at once, apart from the first wait. */
static double time_of(const merging *self, const step *kernel, int64_t groups)
{
    const costs *cost = costs_of(self);
    const double per_thread = kernel->part->work / (double)kernel->groups / kernel->threads;
    const double crowding = MAX((double)groups * kernel->threads / cost->threads, 1);
    return per_thread * cost->element * crowding;
}

double merging_time_apart(const merging *self)
{
    const device_traits *traits = self->traits;
    double total = 0, longest = 0;
    for (guint place = 0; place < self->parts->len; place++) {
        const merged_part *part = merging_part(self, place);
        const int64_t groups = divide_up(part->step->groups, traits->target.compute_units);
        const double own =
            traits->launch_nanoseconds + costs_of(self)->wait + time_of(self, part->step, groups);
        if (!traits->overlaps_kernels || (place && part[-1].level != part->level))
            longest = 0;
        total += MAX(own - longest, 0);
        longest = MAX(own, longest);
    }
    return total;
}

/* Tasks are dealt out in turn, and the group that gets the most work ends the level. */
static double level_time(const merging *self, int level, int64_t groups)
{
    const double wait =
        self->is_resident && self->groups == 1 ? costs_of(self)->alone : costs_of(self)->wait;
    double total = 0, longest = 0;
    for (guint place = 0; place < self->parts->len; place++) {
        const merged_part *part = merging_part(self, place);
        if (part->level != level)
            continue;
        const double own = wait + time_of(self, part->step, MIN(part->pack, part->step->groups));
        total += own * (double)part->tasks;
        longest = MAX(longest, own * (double)divide_up(part->tasks, groups));
    }
    const int64_t tasks = merging_tasks(self, level);
    if (tasks <= groups)
        return longest;
    const double turns = (double)divide_up(tasks, groups);
    return MAX(total / (double)tasks * turns, longest);
}

static double time_merged(const merging *self)
{
    const int64_t at_once = MIN(self->groups, self->traits->target.compute_units);
    double total = 0;
    for (int level = 0; level < self->level_count; level++)
        total += level_time(self, level, at_once) +
                 (self->groups > 1 && self->is_resident ? costs_of(self)->meeting : 0);
    return total;
}

/* ---- Layout */

static bool pack_parts(merging *self, int threads, int64_t most_groups)
{
    self->threads = threads;
    self->shared_bytes = self->groups = 0;
    for (guint place = 0; place < self->parts->len; place++) {
        merged_part *part = merging_part(self, place);
        const step *kernel = part->step;
        const int64_t bytes = kernel->part->shared_bytes;
        part->width = bytes ? power_of_two(kernel->threads, INT_MAX / 2) : kernel->threads;
        part->pack = threads / part->width;
        if (part->pack == 0)
            return false;
        part->tasks = divide_up(kernel->groups, part->pack);
        self->shared_bytes = MAX(self->shared_bytes, bytes * part->pack);
    }
    for (int level = 0; level < self->level_count; level++)
        self->groups = MAX(self->groups, MIN(merging_tasks(self, level), most_groups));
    /* A few words are the merged kernel's own. */
    return self->shared_bytes + 64 <= self->traits->target.local_bytes;
}

/* From the last part back, so that those that follow have made room. */
static void put_off(merging *self)
{
    for (guint place = self->parts->len; place-- > 0;) {
        merged_part *part = merging_part(self, place);
        int end = self->level_count, best = part->level;
        for (guint later = place + 1; later < self->parts->len; later++)
            if (are_ordered(self, part, merging_part(self, later)))
                end = MIN(end, merging_part(self, later)->level);
        double least = time_merged(self);
        while (++part->level < end) {
            const double time = time_merged(self);
            best = time < least * (1 - 1e-6) ? part->level : best;
            least = MIN(least, time);
        }
        part->level = best;
    }
    g_array_sort(self->parts, by_level);
}

/* The part of a level that has the most to do in a task, of those that could have less. */
static merged_part *busiest_part(const merging *self, int level, int64_t spare_tasks)
{
    merged_part *busiest = NULL;
    double most = 0;
    for (guint place = 0; place < self->parts->len; place++) {
        merged_part *part = merging_part(self, place);
        const step *kernel = part->step;
        const int half = part->pack / 2;
        if (part->level != level || half == 0 || half * part->width % self->traits->target.warp ||
            divide_up(kernel->groups, half) - part->tasks > spare_tasks)
            continue;
        const double work = kernel->part->work / (double)part->tasks;
        busiest = work > most ? part : busiest;
        most = MAX(most, work);
    }
    return busiest;
}

/* A compute unit's loads queue up, so while some units are idle, tasks get fewer groups. That takes
 * a barrier for only some warps. */
static void loosen(merging *self, int64_t most_groups)
{
    for (int level = 0; level < self->level_count; level++) {
        merged_part *part;
        while ((part = busiest_part(self, level, most_groups - merging_tasks(self, level)))) {
            part->pack /= 2;
            part->tasks = divide_up(part->step->groups, part->pack);
        }
        self->groups = MAX(self->groups, MIN(merging_tasks(self, level), most_groups));
    }
}

double merging_lay_out(merging *self, int64_t most_groups)
{
    const mr_target *target = &self->traits->target;
    const int most = hardware_of(target)->is_serial ? 1 : MIN(target->max_threads, MOST_THREADS);
    int best = 0;
    double least = INFINITY;
    for (int threads = MAX(target->warp, 1); threads <= most; threads *= 2) {
        const double time = pack_parts(self, threads, most_groups) ? time_merged(self) : INFINITY;
        /* More threads have fewer registers, which only a lone group makes up for. */
        const double share = threads <= gpu_costs.threads ? 1 : self->groups == 1 ? 0.8 : 0.5;
        if (time < least * share) {
            least = time;
            best = threads;
        }
    }
    if (!best)
        return INFINITY;
    pack_parts(self, best, most_groups);
    put_off(self);
    pack_parts(self, best, most_groups);
    if (self->is_resident && target->warp && self->groups > 1)
        loosen(self, most_groups);
    return time_merged(self);
}
