/* The state of dividing one workflow into stages. */
#pragma once

#include "engine/stream/region.h"
#include "engine/stream/staging.h"
#include "engine/stream/store.h"

enum {
    MAX_CHUNKS = 1 << 22, /* in one stage */
    CHUNK_HALOS = 6,      /* a chunk had better be this many times as long as its halo */
};

/* Where the large stores of the loop that is being swept go: see spread.h. */
typedef enum { DEALS_NOTHING, DEALS_TO_HOSTS, DEALS_TO_DEVICES } dealing_kind;

typedef struct {
    staging *staging;
    const staging_options *options;
    mr_unit unit;     /* makes nodes in the staging's graph, and holds the first error */
    GPtrArray *roots; /* in that graph; NULL once a stage runs them */
    guint first_root; /* of those that are being divided. The others come after a loop's sweeps */
    uint64_t device_bytes, host_bytes, buffer_bytes; /* the limits */
    uint64_t small_bytes; /* up to this size, a value may stay whole beside every chunk */
    /* It would fit whole, and is cut only to overlap transfers or to share the work. */
    bool is_eager;
    uint64_t needed;        /* the least device memory that the last target was seen to need */
    bool needs_more_chunks; /* than MAX_CHUNKS, for that target to fit */
    dealing_kind dealing;
    uint64_t reserved_bytes; /* for stores, out of what `device_bytes` was at first */
    GHashTable *waiting;     /* slices that are yet to be narrowed */
} divider;

/* Computes only the part of an array that a slice keeps: always for a file, and with `all` also
 * for large arrays that are computed. */
void narrow_slices(divider *self, const GPtrArray *roots, bool all);
/* For a slice that it has left until it is needed, or whose input has since been stored. */
void narrow_when_needed(divider *self, node *value);

/* These give NULL if the stage does not fit. */
stage *stage_whole(divider *self, const GPtrArray *sinks, bool bounds_host);
/* The targets that are not sinks go to new stores, one for each result of a task that combines,
 * where each chunk has a row. `stored` gets their sources. */
stage *stage_in_chunks(divider *self, region *work, GPtrArray *stored);
/* How many times longer than is of any use a chunk is, which moves `bytes` to or from the host. */
double length_surplus(const region *work, int64_t length, uint64_t bytes);
stage *stage_new(void);
/* A guess, without planning, at the longest chunk that has no surplus. */
int64_t length_of_use(const region *work, int64_t most);
void stage_free(void *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stage, stage_free)

/* For a stage's `content`, before its targets are read from stores. `operand` is as in the first
 * region_target. */
char *content_of_whole(const staging *all, const GPtrArray *sinks);
char *content_of_chunks(const staging *all, const region *work, int operand, const GArray *chunks);

store *divider_new_store(divider *self, mr_type type, int64_t count);
/* Adds stages until every root from `first_root` on has run. */
void divide(divider *self);
/* Adds the stages that run a sink or a loop, or that leave a value in a store. */
bool produce(divider *self, node *target);
/* The same in one stage of one chunk, if that fits. */
bool produce_whole(divider *self, node *target, bool bounds_host);
/* Fails the divider, with the memory that the target was seen to need. */
bool refuse(divider *self, const node *target);
void strike_root(divider *self, const node *root);
/* Whether every chunk can afford to work a value out again. */
bool is_at_hand(const divider *self, node *value);
/* Whether a value and all that it comes from are small, and no loop or task with state is among
 * them. */
bool is_made_of_small(const divider *self, node *value);
/* A value under `top` that is small but made of large ones, or else a large operand of its own. */
node *blocker_of(const divider *self, node *top);

static inline bool is_large(const divider *self, const node *value)
{
    return !node_is_task(value) && node_bytes(value) > self->small_bytes;
}

/* As produce(), for an outermost loop. Its results may be left to the stages that use them. */
bool produce_loop(divider *self, node *loop);
/* Has the host fetch just the rows that a view's index picks from a large array, if that is better
 * than moving the array. */
void look_up_rows(divider *self, node *view);
/* A value in a region that later stages need too, and that is better stored than computed again.
 * Or NULL. */
node *costly_to_repeat(const divider *self, const region *work);
/* If a region's halos add up to too much of a chunk, a value at which they are halved. Or NULL. */
node *amid_wide_halo(const divider *self, region *work);

/* Chooses for a loop, and sets device memory aside for its stores. */
dealing_kind dealing_begin(divider *self, const node *loop, const GPtrArray *inputs);
/* Spreads the newest store, if that is called for. */
void dealing_spread(const divider *self, store *kept);
/* A length of chunks that gives all holders as many: a multiple of `least`, as `longest` is. */
int64_t dealing_length(const divider *self, int64_t extent, int64_t longest, int64_t least);
/* Once all stages are made, marks those that are dealt, and the stores that devices have room for.
 */
void dealing_settle(divider *self);

/* Makes a value the same as another, for all that use it. */
void node_become(graph *owner, node *value, node *other);
