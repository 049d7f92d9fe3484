/* Probes: work added to a run in order to watch its units' values. */
#pragma once

#include "engine/graph/workflow.h"

#include <millrace/run.h>

/* Of the elements that are not NaN; of complex ones, of their absolute values. */
typedef struct {
    int64_t count, nan_count;
    double min, max, sum;
} value_summary;

void summary_add(value_summary *self, const mr_array *array);

/* What one output of one unit gave. */
typedef struct {
    const node *value;
    mr_array array; /* its data is NULL if it is only summed up */
    value_summary summary;
    bool is_whole; /* to be kept */
    bool is_seen;
} kept_value;

typedef struct {
    /* To be planned in place of the workflow's own graph and sinks. */
    graph *graph;
    GPtrArray *sinks;
    GHashTable *kept; /* kept_value, by the address of the instance_output */
} probes;

bool probes_wanted(const mr_run_options *options);
probes *probes_new(const mr_workflow *workflow, const mr_run_options *options, mr_error **error);
void probes_free(probes *self);

/* ---- The two kinds. `unit` says in which loop and behind which gate they go. */

kept_value *probe_keep(mr_unit *unit, node *value, bool is_whole);

typedef struct finite_check finite_check;
finite_check *finite_check_new(mr_unit *unit);
/* A verdict is an i64 scalar that names the first bad element so far, and NULL before there is any
 * value. Gives the verdict that also covers `value`, which `what` names within `blamed`. */
node *finite_check_add(mr_unit *unit, finite_check *self, node *verdict, node *value,
                       const unit_instance *blamed, const char *what);
/* Adds the sink that fails the run. `counters` are those of unit->loop and the loops around it,
 * from the outermost. */
void finite_check_close(mr_unit *unit, finite_check *self, node *verdict, node *const *counters);
