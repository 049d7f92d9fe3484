/* The machine that the process runs on. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

/* The bytes that this process can still have without swapping, or 0 if that is unknown. */
uint64_t host_free_memory(void);

/* The processor's properties, and the free memory. */
JsonObject *host_describe(void);
