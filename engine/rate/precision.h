/* The precision that a workflow asks of its devices. */
#pragma once

#include "engine/run/run.h"

/* The f64 or c128 value that a device without f64 would serve worst, or NULL if the workflow
 * computes with none of its own. */
const node *precision_needed(const mr_workflow *workflow);
/* Whether a device can take work that has this value, if only in single precision. */
bool precision_allows(const device *target, const node *doubles);
/* Fails if it cannot, and warns if it narrows the value. */
bool precision_check(mr_run *run, const device *target, const node *doubles, mr_error **error);
