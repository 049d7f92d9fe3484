/* Small things that the families of built-in units share. */
#pragma once

#include <glib.h>
#include <millrace/unit.h>

static inline int64_t divide_up(int64_t count, int64_t each)
{
    return (count + each - 1) / each;
}

/* The least power of two that is at least `count`. */
static inline int64_t power_of_two(int64_t count)
{
    return count > 1 ? INT64_C(1) << g_bit_storage(count - 1) : 1;
}

/* A copy that lasts as long as the unit's values: for a task's data. */
void *kept(mr_unit *unit, const void *bytes, size_t count);

/* `shape` after as many extents of 1 as make `rank` axes. */
mr_shape with_rank(mr_shape shape, int rank);

static inline mr_shape ones(int rank)
{
    return with_rank(MR_SCALAR, rank);
}

/* A bit for each axis that an attribute names, or for every axis if it is left out. */
unsigned axes_named(mr_unit *unit, const char *attribute, int rank);

static inline unsigned chosen_axes(mr_unit *unit, int rank)
{
    return axes_named(unit, "axis", rank);
}

/* One number for each of `rank` axes, from an attribute that has one for every axis or a list for
 * the trailing ones. The axes before those get `rest`. False if the unit has failed. */
bool per_axis(mr_unit *unit, const char *attribute, int rank, double rest, double *numbers);

/* For a kernel that would like so many. Where barriers are costly, a group is one thread. */
static inline int threads_in_group(const mr_target *target, int wanted)
{
    return target->is_cpu ? 1 : MIN(wanted, target->max_threads);
}

/* A launch with a thread for each of `count` items, which ignores the threads to spare. */
mr_kernel *kernel_for_each(mr_unit *unit, const mr_target *target, const char *name,
                           const char *source, int64_t count);

/* Says that the last axes of a new value mean what those of `model` do. */
mr_value *with_axes_of(mr_unit *unit, mr_value *value, const mr_value *model);

/* A shape as [before, extent, after] around one axis. */
mr_shape around(mr_shape shape, int axis);
/* Declares that the outputs follow an input along every axis but one. */
void follow_others(mr_task *task, int input, int rank, int axis);

/* The first `count` extents as the items of an array, after a 1 that keeps it from being empty. */
const char *leading_text(mr_unit *unit, mr_shape shape, int count);
/* Gives a kernel that list as LEADING_EXTENTS. Its FIRST_EXTENT is a name, and so may vary. */
void define_leading_extents(mr_unit *unit, mr_kernel *kernel, mr_shape shape, int count);

/* The type in which elements add up. */
static inline mr_type sum_type(mr_type type)
{
    return type == MR_U64 ? type : mr_type_is_integer(type) ? MR_I64 : mr_type_inexact(type);
}

/* Zero in the kernel dialect. */
const char *zero_text(mr_type type);
/* A number as an f64 scalar, which unlike a literal widens what it meets. */
mr_value *exact(mr_unit *unit, double number);
mr_value *zeros(mr_unit *unit, mr_type type, mr_shape shape);
/* The elements at `index` along one axis. `index` has the value's rank and broadcasts. */
mr_value *gather(mr_unit *unit, mr_value *value, int axis, mr_value *index);

/* Whether the number of rows is known only while running. */
bool is_bounded(mr_unit *unit, mr_value *value);
/* A bounded value as an ordinary one. The rows past its length hold `filler`, an expression in the
 * kernel dialect. Any other value comes back as it is. */
mr_value *all_rows(mr_unit *unit, mr_value *value, const char *filler);
