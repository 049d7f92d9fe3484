/* A snapshot's folder: one JSON index, and the .npy files that it names.
 *
 * A file is never changed once it is written, and the index is replaced by a rename. So the folder
 * holds one whole snapshot at every moment. Errors hold only a cause. */
#pragma once

#include "base/claims.h"
#include "base/json.h"

typedef struct archive archive;

/* A CRC-32, as eight hexadecimal digits. */
mr_short_text checksum_text(unsigned long checksum);

/* Makes the folder if need be, locks it against other runs, and claims its files. */
archive *archive_open(const char *folder, mr_claims *claims, mr_error **error);
/* Removes the arrays that were written and never committed. */
void archive_close(archive *self);
bool archive_has_index(const archive *self);
/* The index's contents, unchecked, or NULL if they are damaged. Fails if a later version of
 * Millrace wrote them. */
bool archive_peek(const archive *self, JsonObject **contents, mr_error **error);

/* The contents that were last committed, once every file has matched its checksum. */
JsonObject *archive_read(archive *self, mr_error **error);
/* Replaces the index, and removes the arrays that it no longer names. */
bool archive_commit(archive *self, JsonObject *contents, mr_error **error);

/* Writes an array, and fills in `entry` with {array, dtype, shape, crc32}. Safe from any thread. */
bool archive_put(archive *self, const mr_array *array, JsonObject *entry, mr_error **error);
/* The array of an entry. Its data lasts as long as the mapping that this gives. */
GMappedFile *archive_get(const archive *self, JsonObject *entry, mr_array *array, mr_error **error);
