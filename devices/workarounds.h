/* Changes to the environment that vendors' drivers need. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

/* Only the first call in a process has an effect. */
void workarounds_apply(bool enabled);

/* Put these around loading OpenCL and around opening one of its devices. Some workarounds hold
 * only between them. */
void workarounds_enter_driver(void);
void workarounds_leave_driver(void);

/* Advice for an OpenCL platform that has no device, or NULL. */
const char *workarounds_hint(const char *platform);

/* Those applied, as a list of {vendor, variable, value, reason}. An unset one has no value. */
JsonArray *workarounds_describe(void);
