/* Follows an element of a fused node down to the values that it takes from memory, and finds the
 * index at which it takes each. Which fusions are legal, and which blocks suit, follows from those.
 */
#pragma once

#include "engine/plan/common/fusion.h"
#include "engine/plan/common/index.h"

/* Bits of index_uses(): an index that comes from data, and the first of the axes. */
enum { TRACE_LOOKUP = 4, TRACE_AXIS = 8 };

/* A load, a store, or the use of a coordinate. */
typedef struct {
    node *value;
    const index_sum *flat;
} traced_access;

guint access_hash(const void *key);
gboolean access_equal(const void *first, const void *second);

typedef struct {
    const fusion *fusion;
    const group *reader;
    const node *given; /* a value that counts as loaded, whatever it is. Or NULL */
    index_table *indices;
    GArray *accesses; /* traced_access */
    GHashTable *seen; /* the bits that each element depends on, by traced_access */
    int lookups;      /* of elements, by indices from data */
} trace;

trace trace_begin(const fusion *fused, const group *reader);
void trace_end(trace *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trace, trace_end)

/* A variable for each axis, with the bit TRACE_AXIS << axis. */
coordinates trace_axes(trace *self, mr_shape shape);
/* Each gives the bits of the indices on which the element depends. */
unsigned trace_element(trace *self, node *value, const coordinates *at);
/* The same for a pure node, but computed even if it is stored. */
unsigned trace_computed(trace *self, node *value, const coordinates *at);
/* Follows the needed members that go with `site`, and adds their stores. */
void trace_members(trace *self, const node *site, const index_sum *flat);

static inline const traced_access *trace_access(const trace *self, guint place)
{
    return &g_array_index(self->accesses, traced_access, place);
}

/* Visits a group's needed members that go with a site's element. Start with the first five. */
typedef struct {
    const fusion *fusion;
    const group *host;
    index_table *indices;
    const node *site;
    const index_sum *flat;
    guint place;
    node *value;    /* the member in hand */
    coordinates at; /* and its element */
} member_walk;

bool member_walk_next(member_walk *self);
