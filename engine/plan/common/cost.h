/* What every choice of the planner is priced in: clocks of the device, for launches, for bytes and
 * for instructions. */
#pragma once

#include "base/hardware.h"

static inline double clocks_to_launch(const mr_target *target)
{
    return hardware_of(target)->launch;
}

/* These two are for work that all compute units share, in a kernel that streams its data. */
static inline double clocks_to_move(const mr_target *target, double bytes)
{
    return bytes / hardware_of(target)->bytes / target->compute_units;
}

static inline double clocks_to_compute(const mr_target *target, double instructions)
{
    const hardware *figures = hardware_of(target);
    return (1 - figures->hidden) * instructions / figures->instructions / target->compute_units;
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
    return (int64_t)target->compute_units * hardware_of(target)->threads;
}
