/* Which values need double precision.
 *
 * An integer type does not say how many digits a value has: sums of 16-bit data, counters and
 * indices are i64, as timestamps are. So integers are *wide* if they come from 32 or 64 bits of
 * data, from a double, or from a large number that the workflow names. Only those compute in f64.
 */
#pragma once

#include "engine/graph/context.h"

/* Whether a node that `unit` has just made is wide. */
bool digits_are_wide(const mr_unit *unit, const node *fresh);
/* The more precise of two types that differ only in precision, and else the first. */
mr_type digits_join(mr_type first, mr_type second);
