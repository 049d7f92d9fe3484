/* What vendors' drivers need: changes to the environment, and ways around their faults. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

/* Faults of OpenCL drivers, as bits. */
typedef enum {
    QUIRK_EARLY_FINISH = 1 << 0,
    QUIRK_WIDENED_INTEGERS = 1 << 1,
    QUIRK_LOOP_LIMIT = 1 << 2,
    QUIRK_MIN_MAX_CRASH = 1 << 3,
    QUIRK_LOW_GROUP_LIMIT = 1 << 4,
    QUIRK_PADDED_STRUCTS = 1 << 5,
} driver_quirk;

/* Only the first call in a process has an effect. */
void workarounds_apply(bool enabled);

/* Put these around loading OpenCL and around opening one of its devices. Some workarounds hold
 * only between them. */
void workarounds_enter_driver(void);
void workarounds_leave_driver(void);

/* Advice for an OpenCL platform that has no device, or NULL. */
const char *workarounds_hint(const char *platform);

/* The faults to work around on a device, given its driver's version. */
unsigned workarounds_quirks(const char *platform, const char *model, const char *version);
/* Source that tells kernels of them: each row's variable as a macro. */
char *workarounds_macros(unsigned quirks);

/* Those applied, as a list of {vendor, variable, value, reason}. An unset one has no value. */
JsonArray *workarounds_describe(void);
