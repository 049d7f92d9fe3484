/* The snapshot of one execution: what has been saved, and when to save again. */
#pragma once

#include "engine/graph/workflow.h"
#include "engine/snapshot/archive.h"

#include <millrace/run.h>

typedef struct snapshot {
    const mr_workflow *workflow;
    const mr_run_options *options;
    archive *archive;
    JsonObject *contents; /* as they will next be committed */
    gint64 saved_at;      /* g_get_monotonic_time() */
    /* Where the last loop got to. A plan may leave its last few passes to a second loop. */
    const unit_instance *last_loop;
    int64_t last_passes;
} snapshot;

/* If the options say to resume, refuses a snapshot that is damaged or is of another run. If not,
 * refuses one whose run has not finished. */
snapshot *snapshot_open(const mr_workflow *workflow, const mr_run_options *options,
                        mr_error **error);
void snapshot_close(snapshot *self);

bool snapshot_is_due(const snapshot *self);
/* The member of the contents with this name, which is made if need be. */
JsonObject *snapshot_part(snapshot *self, const char *name);
bool snapshot_commit(snapshot *self, mr_error **error);
/* Once the outputs are in place: drops the chunks, and lets a new run replace the rest. `self` may
 * be NULL. */
bool snapshot_finish(snapshot *self, mr_error **error);

/* As archive_put() and archive_get(), with complete messages. */
bool snapshot_put(snapshot *self, const mr_array *array, JsonObject *entry, mr_error **error);
GMappedFile *snapshot_get(const snapshot *self, JsonObject *entry, mr_array *array,
                          mr_error **error);
/* Fails, for something in the snapshot that the workflow has no place for. */
bool snapshot_misfit(const snapshot *self, const unit_instance *unit, mr_error **error);
