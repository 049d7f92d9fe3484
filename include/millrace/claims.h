/* Keeping what is written from replacing what is read, or written by another.
 *
 * Loading and running a workflow claims each file that it uses: its own text, plugins, code,
 * inputs, outputs and snapshots. A claim that clashes with an earlier one is refused, however the
 * two paths are spelt. A program that has files of its own, or runs several workflows that belong
 * together, makes one mr_claims for them all and puts it in mr_load_options. */
#ifndef MILLRACE_CLAIMS_H
#define MILLRACE_CLAIMS_H

#include <millrace/types.h>

/* Safe from any thread. It must outlive the workflows that are loaded with it. */
typedef struct mr_claims mr_claims;

MR_API mr_claims *mr_claims_new(void);
MR_API void mr_claims_free(mr_claims *claims);

/* `owner` is a name for messages, such as "--report". One owner's claims never clash. */
MR_API bool mr_claims_read(mr_claims *claims, const char *path, const char *owner,
                           mr_error **error);
MR_API bool mr_claims_write(mr_claims *claims, const char *path, const char *owner,
                            mr_error **error);

#endif
