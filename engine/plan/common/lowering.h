/* What every step of lowering may ask. */
#pragma once

#include "base/hardware.h"
#include "devices/device.h"
#include "engine/graph/rewrite.h"

struct lowering {
    const device_traits *traits;
    bool may_resume;
    GPtrArray *notes;
    uint64_t memory_bytes; /* that the plan may take */
    bool fuses;
    const mr_listener *listener; /* for the units that are lowered */
};

/* Tells the user why some work is not fused. */
void lowering_note(const struct lowering *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The bytes in an element of the largest array behind a value. */
size_t layout_element_size(node *value);
