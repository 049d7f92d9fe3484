/* How each kind of device works. The engine asks for the trait that a choice depends on, and only
 * this file knows which devices have it. */
#pragma once

#include <glib.h>
#include <millrace/unit.h>

typedef struct {
    /* A group is one thread, whose loops work in its cache. Barriers are costly. */
    bool is_serial;
    /* The compiler makes vectors of loops over lanes, unless they have steps, tests or calls. Maths
     * functions are fast only in vectors. */
    bool vectorises_loops;
    bool aligns_vectors;        /* a wide load or store must start at a multiple of its size */
    bool coalesces;             /* neighbouring threads should touch neighbouring elements */
    bool keeps_registers;       /* a thread's arrays are fast only if they are small and unrolled */
    bool needs_many_threads;    /* to hide the wait for memory */
    bool may_be_watched;        /* by a watchdog, which ends long launches */
    bool opens_slowly;          /* so that a run had better plan meanwhile */
    double bytes_a_millisecond; /* that the whole device moves, if it is a modest one */

    /* These describe a large GPU and a server's core, and have only to rank choices. */
    double launch; /* clocks */
    /* Of one compute unit: what it does in a clock, and the threads that it runs at once. */
    double bytes;        /* to or from memory */
    double instructions; /* on one element each: four of a warp, or two of a vector of eight */
    int threads;
    double hidden; /* the share of its computing that goes on while it waits for memory */
} hardware;

static inline const hardware *hardware_of(const mr_target *target)
{
    static const hardware cpu = {
        .is_serial = true,
        .vectorises_loops = true,
        .bytes_a_millisecond = 0x1p20,
        .launch = 40000,
        .bytes = 5,
        .instructions = 16,
        .threads = 1,
        .hidden = 0.6,
    };
    static const hardware gpu = {
        .aligns_vectors = true,
        .coalesces = true,
        .keeps_registers = true,
        .needs_many_threads = true,
        .may_be_watched = true,
        .opens_slowly = true,
        .bytes_a_millisecond = 0x1p30,
        .launch = 3000,
        .bytes = 12.5,
        .instructions = 128,
        .threads = 2048,
    };
    return target->is_cpu ? &cpu : &gpu;
}

static inline int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

/* The least power of two that reaches `count`, or `limit` if that is less. */
static inline int power_of_two(int64_t count, int limit)
{
    int power = 1;
    while (power < count && power * 2 <= limit)
        power *= 2;
    return power;
}

/* For a kernel that would like so many. */
static inline int threads_in_group(const mr_target *target, int wanted)
{
    return hardware_of(target)->is_serial ? 1 : power_of_two(wanted, target->max_threads);
}
