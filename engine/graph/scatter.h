/* Scatters: folds by key.
 *
 * A NODE_SCATTER's operands are the values and their i32 keys, of one rank. The keys may have an
 * extent of 1 along the kept axes. A negative key leaves its element out. */
#pragma once

#include "engine/graph/task.h"

const mr_folding *scatter_folding(mr_scattering how);
