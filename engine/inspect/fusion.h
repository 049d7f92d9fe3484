/* Which of a run's kernels hold which units. */
#pragma once

#include <glib.h>
#include <millrace/run.h>

/* For each unit's name, a GPtrArray of the names of its kernels. Empty if `run` is NULL. */
GHashTable *fusion_kernels(const mr_run *run);
