/* Who reads and who writes each file: what the engine needs beside the public functions. */
#pragma once

#include "base/error.h"

#include <millrace/claims.h>

/* As mr_claims_write(), for a file that may be shared. `part` is as for mr_claim_output(). */
bool claims_write_part(mr_claims *self, const char *path, const char *part, const char *owner,
                       mr_error **error);
bool claims_have(mr_claims *self, const char *path);

/* Puts on the disk the files that were claimed for writing since the last call, if they exist. */
bool claims_sync(mr_claims *self, mr_error **error);
