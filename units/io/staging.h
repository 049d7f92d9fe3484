/* Outputs grow in a hidden folder beside their targets, and are renamed into place when whole.
 * All units of a workflow share one staging, from any thread. Targets are resolved paths. */
#pragma once

#include "units/io/format.h"

typedef struct file_staging file_staging;

file_staging *staging_of(mr_unit *unit);

/* Each unit enters when a run starts. Once the last has left, all that is not committed is gone. */
void staging_enter(file_staging *staging);
void staging_leave(file_staging *staging);

/* Makes sure that `bytes` more can be written in a folder, which is made first if `create` is
 * set. */
bool staging_prepare(file_staging *staging, const char *folder, bool create, int64_t bytes,
                     GError **error);
/* Whether so many bytes fit now, whatever was promised before. */
bool staging_has_room(file_staging *staging, const char *folder, int64_t bytes, GError **error);

/* The path of the file that will become `target`. Writers of different datasets get the same. */
const char *staging_take(file_staging *staging, const char *target, const file_writer *writer,
                         GError **error);
/* The writer has closed its files. Does all that is left before the renaming. Gives the place of a
 * target that failed, or -1. */
int staging_finish(file_staging *staging, const GPtrArray *targets, const file_writer *writer,
                   GError **error);
/* Makes all that is finished of a target visible. */
bool staging_commit(file_staging *staging, const char *target, GError **error);
/* The writer goes on in its target, so what other writers commit there must not bring its part. */
void staging_forget(file_staging *staging, const char *target, const file_writer *writer);
