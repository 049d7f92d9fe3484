/* The ways to lower a scatter. Each gives the same bits on every run. */
#pragma once

#include "base/hardware.h"
#include "engine/graph/scatter.h"
#include "engine/plan/common/lowering.h"

typedef struct {
    mr_unit *unit;
    const mr_target *target;
    mr_scattering how;
    node *keys;   /* [sets, elements] */
    node *values; /* [sets, rows, elements] */
    int64_t size;
    int64_t all_rows; /* of the whole array, of which this may be a chunk */
    int64_t length;   /* of the last folded axis */
} scatter_job;

/* A kernel whose `source` follows scatter_common.cl, and takes `rows` rows at a time. */
mr_kernel *scatter_kernel(const scatter_job *job, const char *name, const char *source,
                          int64_t groups, int threads, int64_t rows);
/* Gives a kernel merged() and IDENTITY, for totals of `type`. */
void scatter_add_folding(const scatter_job *job, mr_kernel *kernel, mr_type type);

/* These give [sets, rows, size], in any shape. */

/* For many rows with the same keys, which it sorts a tile at a time. NULL if it would be slow. */
node *scatter_by_tiles(const scatter_job *job);
/* For any keys, as integers. */
node *scatter_by_atomics(const scatter_job *job);

/* Puts the values that replace the scatter's results in `results`. */
void lower_scatter(mr_unit *unit, const node *scatter, node **results);
