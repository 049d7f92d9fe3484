/* The state of dividing one workflow into stages. */
#pragma once

#include "engine/stream/region.h"
#include "engine/stream/staging.h"
#include "engine/stream/store.h"

enum { MAX_CHUNKS = 1 << 22 }; /* in one stage */

typedef struct {
    staging *staging;
    const staging_options *options;
    mr_unit unit;     /* makes nodes in the staging's graph, and holds the first error */
    GPtrArray *roots; /* in that graph; NULL once a stage runs them */
    uint64_t device_bytes, host_bytes, buffer_bytes; /* the limits */
    uint64_t small_bytes; /* up to this size, a value may stay whole beside every chunk */
    /* It would fit whole, and is cut only to overlap transfers or to share the work. */
    bool is_eager;
    uint64_t needed;        /* the least device memory that the last target was seen to need */
    bool needs_more_chunks; /* than MAX_CHUNKS, for that target to fit */
} divider;

/* Computes only the part of an array that a slice keeps: always for a file, and with `all` also
 * for large arrays that are computed. */
void narrow_slices(divider *self, bool all);

/* These give NULL if the stage does not fit. */
stage *stage_whole(divider *self, const GPtrArray *sinks, bool bounds_host);
/* The targets that are not sinks go to new stores, one for each result of a task that combines,
 * where each chunk has a row. `stored` gets their sources. */
stage *stage_in_chunks(divider *self, region *work, GPtrArray *stored);
void stage_free(void *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stage, stage_free)

/* For a stage's `content`, before its targets are read from stores. `operand` is as in the first
 * region_target. */
char *content_of_whole(const staging *all, const GPtrArray *sinks);
char *content_of_chunks(const staging *all, const region *work, int operand, const GArray *chunks);

store *divider_new_store(divider *self, mr_type type, int64_t count);
/* Adds stages until every root has run. */
void divide(divider *self);

/* Makes a value the same as another, for all that use it. */
void node_become(graph *owner, node *value, node *other);
