/* Spreading values from neighbour to neighbour until nothing changes. */
#pragma once

#include "units/imaging/frames.h"

/* Expressions in the kernel dialect. They see an element's value and its ground as `own` and
 * `own_ground`, and a neighbour's as `other` and `other_ground`. Values must move only one way, and
 * a neighbour that has moved further must offer no less. The result is then the same in any order.
 */
typedef struct {
    const char *takes;   /* whether the element changes */
    const char *becomes; /* to what */
    const char *beyond;  /* a value that no element takes from, for those outside the frame */
} spread_rule;

/* `start` and `ground` have one shape. The rule's texts must last. */
mr_value *spread(mr_unit *unit, mr_value *start, mr_value *ground, neighbourhood near,
                 spread_rule rule);
