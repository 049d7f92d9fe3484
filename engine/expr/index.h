/* NumPy's indexing, by ranges, numbers and arrays of integers. */
#pragma once

#include "engine/graph/context.h"

/* An index is a letter for each subscript, and the values that those take, in order. */
enum {
    SUBSCRIPT_INDEX = 'i',
    SUBSCRIPT_NEW_AXIS = 'n',
    SUBSCRIPT_ELLIPSIS = 'e',
    SUBSCRIPT_RANGE = '0', /* plus 1 if it has a start, 2 for a stop and 4 for a step */
};

node *index_apply(mr_unit *unit, node *value, const char *subscripts, node *const *operands);
