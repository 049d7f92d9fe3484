/* Moving the blocks in which host tasks stream. */
#pragma once

#include <millrace/types.h>

/* The grain of a task that takes blocks of any size. */
mr_shape block_finest_grain(mr_shape shape);
/* Both copy between a block and the part of `whole` that starts at `origin`. */
void block_read(const mr_array *whole, const int64_t *origin, const mr_array *block);
void block_write(const mr_array *whole, const int64_t *origin, const mr_array *block);
