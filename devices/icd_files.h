/* The OpenCL drivers that are registered with the ICD loader. */
#pragma once

#include <glib.h>

/* The library that each ICD file names. Loads nothing. */
GPtrArray *registered_drivers(void);
/* Adds a sentence for each driver that is not behind one of the loader's platforms, or for there
 * being none. */
void explain_absent_drivers(unsigned platform_count, GPtrArray *notes);
