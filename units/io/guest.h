/* Slabs that another process writes into a file that this one has begun. */
#pragma once

#include "units/io/format.h"

bool guest_can_write(const file_writer *writer, const mr_array *slab);
/* For an open file that will become `target`. */
char *guest_invitation(const file_writer *writer, const char *target);
/* In the other process, with a writer of the same settings. False with no error if it does not see
 * that file, as on a machine's own disk. */
bool guest_write(file_writer writer, const char *invitation, const int64_t *origin,
                 const mr_array *slab, GError **error);
