/* Saving and restoring an outermost loop, between its passes.
 *
 * A resumed run has the same plan as any other, and so gives the same bits: saved values take the
 * place of the starts just before the first pass. Progress is kept under the loop's name and in the
 * workflow's own passes, so that any device can take it up. */
#pragma once

#include "engine/run/executor.h"

typedef struct {
    int64_t passes, count; /* of the workflow's: those done, and the most */
    bool has_ended;        /* by `until` */
} loop_progress;

typedef struct loop_keeper loop_keeper;

/* Gives NULL if there is no snapshot, or the loop is no outermost one. The other functions accept
 * that NULL, and then do nothing. */
loop_keeper *loop_keeper_new(executor *runner, const step *loop);
void loop_keeper_free(loop_keeper *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(loop_keeper, loop_keeper_free)

/* Once the starts are in place. Gives how far the loop is, unless there is no keeper. */
bool loop_keeper_restore(loop_keeper *self, loop_progress *progress, mr_error **error);
/* After whole passes, with their sinks committed. Saves if it is time to. */
bool loop_keeper_reach(loop_keeper *self, int64_t passes, bool has_ended, mr_error **error);
/* Saves the loop as it last reached, even if a pass was cut short since. */
bool loop_keeper_leave(loop_keeper *self, mr_error **error);
