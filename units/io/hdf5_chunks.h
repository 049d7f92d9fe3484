/* Decoding deflated chunks on several threads, which the HDF5 library does on one, under its lock.
 */
#pragma once

#include "units/io/hdf5_common.h"

typedef struct {
    hid_t dataset;
    mr_shape chunk; /* of rank 0 if the dataset is stored in another way */
    bool is_shuffled;
} deflated_chunks;

/* Needs HDF5_LOCKED. The stored elements must be as they will be in memory. */
deflated_chunks deflated_chunks_of(hid_t dataset, mr_type type);

/* Gives up at anything unusual, such as a chunk that is missing or damaged: the library then knows
 * what to do or say. */
bool deflated_chunks_read(const deflated_chunks *chunks, const int64_t *origin,
                          const mr_array *block);
