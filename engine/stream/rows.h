/* Copies of a source that read rows which are no single block: those that an input lists, or a
 * range that goes round the ends. The source itself is still asked only for blocks. */
#pragma once

#include "engine/graph/task.h"

/* Both change a task that has a task_info of its own. `picks` is an i64 list, within the axis. */
void rows_pick(graph *owner, node *source, int axis, node *picks);
void rows_go_round(node *source, int axis, int64_t period);

/* Runs any host task. */
void rows_run(mr_unit *unit, const host_info *task, const mr_call *call);
