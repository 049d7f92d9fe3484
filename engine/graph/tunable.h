/* The values that a tunable parameter declares. */
#pragma once

#include <glib.h>
#include <millrace/unit.h>

/* Of int64_t. */
GArray *tunable_values(const mr_tunable *parameter);
bool tunable_allows(const mr_tunable *parameter, int64_t value);
/* Whether a stored value may reach a unit. `tuning` may be NULL. */
bool tuning_allows(const mr_tuning *tuning, const char *parameter, int64_t value);
