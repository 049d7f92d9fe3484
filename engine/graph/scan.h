/* Scans: running folds and linear filters along one axis.
 *
 * A NODE_SCAN's operands are its values, a filter's table, and perhaps the state that it starts
 * from. Its results are one for each value, and perhaps the state that it hands over. A state is an
 * array for each value, in the value's shape but for the axis, which holds the state's scalars. */
#pragma once

#include "engine/graph/task.h"

static inline bool scan_is_filter(const scan_info *self)
{
    return self->folding.count == 0;
}

static inline int scan_value_count(const scan_info *self)
{
    return MAX(self->folding.count, 1);
}

/* The scalars of the state for each value. */
static inline int scan_order(const scan_info *self)
{
    return scan_is_filter(self) ? self->sections * self->section_order : 1;
}

/* These give NULL where the scan has none. */
node *scan_table(const node *scan);
node *scan_start(const node *scan, int place);

/* Makes a scan, and replaces the values with its results. `starts` and `table` may be NULL. */
node *scan_new(mr_unit *unit, scan_info how, node **values, node *table, node *const *starts);
/* The state before the first element: its start, or else the empty one. */
node *scan_first_state(mr_unit *unit, const node *scan, int place);
