/* An array that one stage leaves for later ones: in host memory if small, as a scalar always is,
 * and else in a scratch file. */
#pragma once

#include "engine/graph/task.h"

typedef struct spread spread;

typedef struct {
    mr_type type;
    int64_t count;
    bool is_file;
    bool is_steady; /* it does not change between batches: see RUN_CHANGING */
    /* While a run executes. */
    void *memory;
    int file;
    int64_t turn;               /* see store_take_turns() */
    spread *spread;             /* which holds the elements in its place, or NULL */
    struct device_buffer *held; /* likewise: see execute/held.c */
} store;

store *store_new(mr_type type, int64_t count, bool is_file);
void store_free(void *self);
/* Reserves all the room at once, so that a full disk is found before the work. */
bool store_open(store *self, mr_error **error);
void store_close(store *self);
/* Bytes of one that is open, and not spread. */
bool store_move(const store *self, void *data, size_t bytes, int64_t offset, bool writes,
                mr_error **error);
/* These three are for an open store, between stages. */
GBytes *store_contents(const store *self, mr_error **error);
bool store_fill(store *self, const void *data, mr_error **error);
void store_swap(store *self, store *other);

/* The store's elements, in any shape of that many. */
node *store_source(mr_unit *unit, store *self, mr_shape shape);
/* A sink that puts `value` in a store of shape `whole`, at the origin that `slide` gives. */
node *store_sink(mr_unit *unit, store *self, mr_shape whole, node *value, int slide, int axis);
/* Has a source or a sink wait until the sinks of all earlier chunks have run. Accepts NULL. */
void store_take_turns(node *task);
/* The store that a task reads or writes, or NULL. */
store *store_of(const node *task);
/* Its `spread`, or NULL. */
spread *spread_of(const node *task);
/* The shape in which such a task sees all of it. */
mr_shape store_shape(const node *task);
/* The store of which a value is all the elements in their order, or NULL. */
store *store_behind(const node *value);
