/* The axes along which a target can be streamed, and what each would cost. */
#pragma once

#include "engine/stream/divider.h"

typedef struct {
    region_target target;
    uint64_t whole_bytes;
    double cost;
} candidate;

/* Of candidate, the cheapest first. */
GArray *candidates_for(const divider *self, node *target);
/* All the results of a task go together, so that it never runs twice. `companions` is NULL, or more
 * region_targets. */
region *region_for(const divider *self, const candidate *choice, const GArray *companions);

/* About how many chunks a region will take. */
double chunks_for(const divider *self, const region *work);
/* Whether an earlier stage has to put a piece in a store. */
bool needs_store(const region *work, const piece *part, double chunks);
bool sink_takes_slabs(const node *sink, int axis);

/* As produce(), along a candidate's axis. False with no failure if its chunks do not fit. */
bool produce_in_chunks(divider *self, const candidate *choice);
