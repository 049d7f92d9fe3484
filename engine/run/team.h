/* A run that several ranks share.
 *
 * The leader holds all that there is one of: the sinks, the stores, tasks with state and the
 * snapshot. It also runs the stages of one chunk. Followers read the sources for themselves and
 * compute chunks, and have the leader call those other tasks for them. */
#pragma once

#include "engine/cluster/cluster.h"
#include "engine/run/crew.h"

/* What the ranks know of each other. */
typedef struct {
    char host[64], device[128];
    uint64_t card; /* equal for ranks that use the same one */
    int64_t device_count;
    int64_t chunks, launches, compiled; /* of the last execution */
} member;

typedef struct team {
    mr_cluster *cluster;
    member *members; /* by rank */
    GThread *watcher, *hearer;
    GAsyncQueue *ending; /* tells the watcher that the execution is over */
} team;

/* Gives NULL if the options share the run with no other rank. */
team *team_new(const mr_run_options *options);
void team_free(team *self);

static inline bool run_follows(const mr_run *run)
{
    return run->team && run->team->cluster->place.rank > 0;
}

/* Lowers the limits to this rank's share of its machine, and has a team's ranks plan as one. */
bool team_limit(mr_run *run, staging_options *options, mr_error **error);

/* All of these accept a run that has no team. */

/* Gives `done` if all ranks are. Otherwise `*error`, which must hold this rank's own if it is not
 * done, becomes the one that all give. */
bool team_agree(mr_run *run, bool done, mr_error **error);
/* Whether it holds on any rank. */
bool team_any(mr_run *run, bool holds);
/* Sees that all ranks have the same workflow, in the same stages and chunks. */
bool team_check_division(mr_run *run, mr_error **error);
/* Between these two, cancelling on one rank stops all. */
void team_begin(mr_run *run);
bool team_end(mr_run *run, bool done, mr_error **error);
void team_put_report(const mr_run *run, JsonObject *report);

/* Starts the host tasks that a follower calls for itself. */
bool follower_start_hosts(mr_run *run, mr_error **error);
/* Runs a stage's chunks on all ranks. `workers` are this rank's, and have no threads yet. */
void team_run_stage(crew *all, worker *workers, int count);
