/* Padding, for the engine's own use. */
#pragma once

#include "engine/graph/context.h"

/* `value`, which is not empty along the axis, extended at both ends. */
node *pad_new(mr_unit *unit, node *value, pad_info pad, int64_t after);
/* Those elements of such a padding whose `places` along its axis are known only while running. */
node *pad_at(mr_unit *unit, node *value, pad_info pad, node *places);
