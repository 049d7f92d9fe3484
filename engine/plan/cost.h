/* What every choice of the planner is priced in: clocks of the device, for launches, for bytes and
 * for instructions. The figures describe a large GPU and a server's core, and have only to rank
 * choices. */
#pragma once

#include <glib.h>
#include <millrace/unit.h>

typedef struct {
    double launch; /* clocks */
    /* Of one compute unit: what it does in a clock, and the threads that it runs at once. */
    double bytes;        /* to or from memory */
    double instructions; /* on one element each: four of a warp, or two of a vector of eight */
    int threads;
    double hidden; /* of a CPU's computing, the share that goes on while it waits for memory */
} device_figures;

static inline device_figures figures_of(const mr_target *target)
{
    return target->is_cpu ? (device_figures){40000, 5, 16, 1, 0.6}
                          : (device_figures){3000, 12.5, 128, 2048};
}

static inline double clocks_to_launch(const mr_target *target)
{
    return figures_of(target).launch;
}

/* These two are for work that all compute units share, in a kernel that streams its data. */
static inline double clocks_to_move(const mr_target *target, double bytes)
{
    return bytes / figures_of(target).bytes / target->compute_units;
}

static inline double clocks_to_compute(const mr_target *target, double instructions)
{
    const device_figures figures = figures_of(target);
    return (1 - figures.hidden) * instructions / figures.instructions / target->compute_units;
}

/* What one more kernel has to save. It also takes about a second to compile, so even a small device
 * asks for as much work as a large GPU does in the time of a launch. */
static inline double clocks_for_a_kernel(const mr_target *target)
{
    return MAX(clocks_to_launch(target), clocks_to_compute(target, 6e7));
}

/* Whether so many instructions take longer than moving so many bytes. */
static inline bool outweighs_bytes(const mr_target *target, double instructions, double bytes)
{
    return clocks_to_compute(target, instructions) > clocks_to_move(target, bytes);
}

static inline int64_t threads_to_fill(const mr_target *target)
{
    return (int64_t)target->compute_units * figures_of(target).threads;
}
