/* The machine that the process runs on. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

/* The bytes that this process can still have without swapping, or 0 if that is unknown. */
uint64_t host_free_memory(void);

/* Memory for free() that starts on a page, or NULL. From HOST_LARGE_BYTES on it comes in large
 * pages, whose first touch and lookups cost far less. */
enum { HOST_LARGE_BYTES = 4 << 20 };
void *host_allocate(uint64_t bytes);

/* The processor's properties, and the free memory. */
JsonObject *host_describe(void);
