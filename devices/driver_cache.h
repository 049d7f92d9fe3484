/* A cache for NVIDIA's driver that keeps only the driver's own kernels from one run to the next. */
#pragma once

#include <glib.h>

/* Fills an empty folder with what was kept for this file of the driver. The folder must then become
 * the driver's cache. Call it before any thread starts. */
void driver_cache_restore(const char *folder, const char *library);
/* Keeps what opening a device has added, unless the cache is tainted. */
void driver_cache_keep(void);
/* Says that one of our programs is about to enter it. */
void driver_cache_taint(void);
