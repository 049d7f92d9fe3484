/* Which files a workflow reads and writes, so that no unit destroys what another needs. */
#pragma once

#include "units/io/target.h"

typedef struct file_claims file_claims;

/* While defining. Both fail the unit if it clashes with an earlier one. `dataset` is NULL for a
 * format that holds one array. */
void claim_input(mr_unit *unit, const char *path);
const file_claims *claim_output(mr_unit *unit, const file_target *target, const char *dataset);

/* Fails if replacing the file at a resolved path would lose an input, or an array that the
 * workflow does not write again. */
bool claims_allow_replacing(const file_claims *claims, const char *path, const file_format *format,
                            GError **error);
/* The datasets that the workflow may write to a resolved path. */
GPtrArray *claimed_datasets(const file_claims *claims, const char *path);

/* Whether two arrays cannot be in one file, since one would be, or be inside, the other. */
bool datasets_clash(const char *a, const char *b);
