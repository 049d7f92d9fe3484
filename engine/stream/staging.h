/* A workflow as stages that each fit in memory. One that fits whole is one stage of one chunk. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/stream/store.h"

typedef struct {
    int variant;      /* chunks of the same shapes share their plans */
    int64_t *origins; /* of its slides: see host_info */
} chunk;

/* A loop whose values stay in stores. Each sweep runs some stages, and swaps those stores. */
typedef struct swept_loop {
    const node *task;
    int64_t passes; /* of a sweep, which runs the stages from `first` up to `rest` */
    /* Those from `rest` up to `end` take all the passes that are too few for a sweep. */
    guint first, rest, end;
    store **carried, **nexts;       /* the last is the counter, which has no next */
    store *gate, *until;            /* or NULL */
    const struct swept_loop *inner; /* that starts at the same stage, or NULL */
} swept_loop;

typedef struct {
    const swept_loop *loop; /* the outermost that starts here, or NULL */
    const store *gate;      /* a bool without which its sinks would do nothing, or NULL */
    GArray *chunks;
    GPtrArray *plans; /* for each variant, one for each device */
    char *split;      /* in words, or NULL */
    char *content;    /* a checksum of what each chunk computes. NULL if the workflow runs whole */
    int workers;      /* chunks in flight on each device, each with memory of its own */
    uint64_t device_bytes, host_bytes; /* the most that one worker needs */
    uint64_t buffer_bytes;             /* its largest */
    uint64_t resident_bytes;           /* that spread stores take of each device meanwhile */
    bool is_dealt; /* each holder of spread stores has chunks of its own, and takes no others */
} stage;

typedef struct {
    GPtrArray *stages;
    int device_count;
    graph *graph;           /* owns the host tasks that chunks use */
    GPtrArray *stores;      /* store: the arrays that one stage leaves for others */
    struct live_plan *live; /* or NULL. Its outlets are the last stages, which list no chunks */
    bool has_spread_stores;
    uint64_t resident_bytes; /* that those take of each device's memory */
} staging;

typedef struct {
    const device_traits *const *devices;
    int device_count;
    uint64_t memory; /* for each device, or 0 */
    uint64_t host_memory;
    bool whole;          /* refuse to split */
    bool saves_loops;    /* so those that fit stay whole, and can be saved after any pass */
    bool may_repeat;     /* as a program's function does, for which a whole run keeps its memory */
    bool are_alike;      /* all the devices that share the chunks are of one model */
    bool spares_devices; /* keeps no store in their memory */
    plan_options plan;

    /* Where other processes work too. */
    int device_rivals; /* how many of them use the same device memory */
    int other_devices; /* that share the chunks */
    /* Makes each value the largest, and an error that of any, in all that share the chunks. They
     * decide only from what has passed through here, so they divide alike. Or NULL. */
    void (*take_largest)(void *others, bool are_limits, uint64_t values[3], mr_error **error);
    void *others;
} staging_options;

staging *staging_new(const graph *source, const GPtrArray *sinks, const staging_options *options,
                     mr_error **error);
void staging_free(staging *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(staging, staging_free)

/* Drivers and libraries need some memory too, and so does the host if it is its own. */
uint64_t staging_usable_bytes(const device_traits *traits);
/* Whether stages for one device suit it still, when it has turned out to have less memory. */
bool staging_fits(const staging *self, const device_traits *traits);

/* Gives the stores their memory or scratch files for one execution, and takes them back. */
bool staging_open_stores(staging *self, mr_error **error);
void staging_close_stores(staging *self);

/* Which of the stores a task reads or writes, or -1. */
int staging_store_place(const staging *self, const node *task);

/* Those of its sinks that write spread stores. */
GPtrArray *stage_spread_sinks(const stage *self);
/* For one of those in a stage that is dealt: each of `count` holders' first row, and the extent. */
void stage_bounds(const stage *self, const node *sink, int count, int64_t *bounds);

static inline int64_t stage_first_chunk(const stage *self, int holder, int count)
{
    return ((int64_t)self->chunks->len * holder + count - 1) / count;
}

static inline int staging_sharers(const staging_options *options)
{
    return options->device_count + options->other_devices;
}

/* Where a host task's block starts in its whole array, in one chunk. */
static inline void chunk_origin(const chunk *self, const host_info *task, int64_t *origin)
{
    memcpy(origin, task->origin, sizeof task->origin);
    if (task->slide)
        origin[task->slide_axis] += self->origins[task->slide - 1];
}

static inline const plan *stage_plan(const staging *all, const stage *self, int variant, int place)
{
    return self->plans->pdata[variant * all->device_count + place];
}
