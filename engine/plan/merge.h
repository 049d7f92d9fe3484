/* Merging: a loop's small kernels become parts of one kernel, which saves their launches.
 *
 * A merged kernel's groups take tasks, and a task is as many groups of one part as fit into it.
 * Parts are sorted into levels, and a level starts when all tasks of the one before are done. */
#pragma once

#include "base/hardware.h"
#include "engine/plan/common/fusion.h"
#include "engine/plan/plan.h"

/* A kernel, as it can be part of another. */
typedef struct kernel_part {
    char *text;           /* defines mr_part(), and needs MR_THREADS */
    node *flag, *gate;    /* its loop's and its own, which its caller must test. Or NULL */
    int64_t shared_bytes; /* of each group. 0 if it has no barrier */
    double work;          /* of all its groups, in elements loaded */
} kernel_part;

typedef struct {
    step *step;
    int level;
    /* Set by merging_lay_out(). */
    int width; /* the threads for each of its groups */
    int pack;  /* its groups in a task */
    int64_t tasks;
} merged_part;

typedef struct {
    const plan *plan;
    const device_traits *traits;
    GArray *parts; /* merged_part, by level */
    int level_count;
    bool is_resident; /* its first level follows its last */
    /* Set by merging_lay_out(). */
    int threads;
    int64_t groups;
    int64_t shared_bytes;
} merging;

static inline merged_part *merging_part(const merging *self, guint place)
{
    return &g_array_index(self->parts, merged_part, place);
}

/* The work of a group's kernel, which has so many instructions besides its loads and stores. It is
 * negative if the kernel calls code whose time is not known. */
double part_work(const fusion *fused, const group *host, double instructions);

/* Puts each of these kernels, which are in order, into the first level that it can have. */
merging merging_of(const plan *owner, const device_traits *traits, step *const *kernels, int count);
/* The levels from `first` up to `end`. */
merging merging_slice(const merging *self, int first, int end);
void merging_clear(merging *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(merging, merging_clear)

int64_t merging_tasks(const merging *self, int level);
/* Chooses the threads, and at most so many groups, and moves parts to later levels where that
 * helps. Gives the nanoseconds that all levels take, or INFINITY if the parts do not fit. */
double merging_lay_out(merging *self, int64_t most_groups);
/* The nanoseconds that the parts take as kernels of their own. */
double merging_time_apart(const merging *self);

/* Gives the kernel its source and slots. With `loop`, it runs that loop's passes. */
void code_merged(const merging *self, const step *loop, step *kernel);
