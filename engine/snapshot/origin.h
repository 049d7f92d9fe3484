/* What a snapshot was made from: the workflow's text, its parameters and its inputs. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "engine/graph/workflow.h"

JsonObject *origin_describe(const mr_workflow *workflow);
/* Adds checksums of parts of some input files: little to read, and enough to tell one scan from
 * another under the same path. */
void origin_sample_files(const mr_workflow *workflow, GString *text);
/* Fails with the first difference as the cause. `resumes` is the workflow's. */
bool origin_compare(JsonObject *saved, JsonObject *present, GStrv resumes, mr_error **error);
