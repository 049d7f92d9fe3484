/* Saving and restoring an outermost loop, between its passes.
 *
 * A resumed run has the same plan as any other, and so gives the same bits: saved values take the
 * place of the starts just before the first pass. Progress is kept under the loop's name and in the
 * workflow's own passes, so that any device can take it up. */
#pragma once

#include "engine/execute/loop_keeping.h"

/* For the executor of a stage that is one chunk, in a session that has a snapshot. */
extern const loop_keeping loop_snapshots;

/* In place of its `begin`, for a loop whose carried values are in stores, and which takes `stride`
 * passes at a time. */
loop_keeper *loop_keeper_of_stores(session *shared, const node *task, store *const *stores,
                                   int64_t stride);
