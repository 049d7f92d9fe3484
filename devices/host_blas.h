/* The host's own BLAS, as a reference to time against. */
#pragma once

#include "devices/device.h"

/* Its name, or NULL if there is none that has the type. Asking loads it. */
const char *host_blas_name(mr_type type);
/* As a COMMAND_PRODUCT, on dense operands that are not transposed. */
void host_blas_call(const device_product *product, const void *a, const void *b, void *c);
