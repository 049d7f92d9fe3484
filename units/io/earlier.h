/* Whether an output may take the place of what is at its path, and what room that needs. */
#pragma once

#include "units/io/target.h"

/* Notes, while the workflow loads, that a dataset goes to these files. Both must last as long
 * as the workflow. `bytes` is the least that it takes in each. */
void earlier_expect(mr_unit *unit, const file_target *target, const file_writer *writer,
                    int64_t bytes);

/* Fails if something is at `path` that the writer should not replace. Datasets that the workflow
 * does not write are such, unless the file `is_recent`: then a run beside this one has made it.
 * `copy_bytes` is the least room for merging into a copy. One of a file's writers answers for all.
 */
bool earlier_check(mr_unit *unit, const char *path, const file_writer *writer, bool is_recent,
                   int64_t *copy_bytes, GError **error);
