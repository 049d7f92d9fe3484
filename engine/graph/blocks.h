/* Moving the blocks in which host tasks stream. */
#pragma once

#include "engine/graph/node.h"

/* The grain of a task that takes blocks of any size. */
mr_shape block_finest_grain(mr_shape shape);
/* How many elements of a block are neighbours in the whole array too. */
int64_t block_run(mr_shape whole, mr_shape block);
/* The place in the whole of the block's element at `place`. */
int64_t block_offset(mr_shape whole, const int64_t *origin, mr_shape block, int64_t place);
/* Fills a block from the part of `whole` that starts at `origin`, or `writes` it there. */
void block_copy(const mr_array *whole, const int64_t *origin, const mr_array *block, bool writes);

/* A sink's `start` and `run`, to gather `value` in `whole`, whose shape then has only the rows that
 * count. The caller frees the data. Without `keeps_data`, only the shape is found. */
void block_begin_gathering(mr_unit *unit, mr_array *whole, const node *value, bool keeps_data);
void block_gather(mr_array *whole, const node *value, const mr_call *call);
