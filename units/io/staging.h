/* Outputs grow in a hidden folder beside their targets, and are renamed into place when whole.
 * All units of a workflow share one staging, from any thread. Paths here are resolved. */
#pragma once

#include "units/io/format.h"

typedef struct file_staging file_staging;
typedef struct staged_file staged_file;

file_staging *staging_of(mr_unit *unit);

/* Each unit enters when a run starts. Once the last has left, all that is not committed is gone. */
void staging_enter(file_staging *staging);
void staging_leave(file_staging *staging);

/* Makes sure that `bytes` more can be written in a folder, which is made first if `create` is
 * set. */
bool staging_prepare(file_staging *staging, const char *folder, bool create, int64_t bytes,
                     GError **error);
/* Fails if something is at `path` that a file should not replace. */
bool staging_check_target(const char *path, GError **error);

/* The file that will become `path`. Units that write different datasets get the same one. */
staged_file *staging_take(file_staging *staging, const char *path, const char *unit,
                          const char *dataset, GError **error);
const char *staged_path(const staged_file *file);
const char *staged_target(const staged_file *file);

/* Gives up a file that was taken. The last to do so has `complete` called on it, and then renames
 * it. */
typedef bool (*staged_completer)(const staged_file *file, void *data, GError **error);
bool staging_commit(file_staging *staging, staged_file *file, const char *unit,
                    staged_completer complete, void *data, GError **error);
