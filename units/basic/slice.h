/* NumPy's index text, for other units. */
#pragma once

#include <millrace/unit.h>

typedef struct {
    int64_t start, step, count;
} index_range;

/* What an attribute such as `7` or `10:20` picks from one axis. It may fail the unit. */
index_range read_index(mr_unit *unit, const char *attribute, int64_t extent);
