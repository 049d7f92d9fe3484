/* Adding what a node means to a checksum. No address goes in, so it is the same in every run. */
#pragma once

#include "engine/graph/node.h"

void digest_number(GChecksum *digest, int64_t number);
/* NULL counts as empty. */
void digest_text(GChecksum *digest, const char *text);
/* Its type and shape. */
void digest_form(GChecksum *digest, const node *value);
/* The fields that belong to its kind. False for a kind that they do not describe. */
bool digest_fields(GChecksum *digest, const node *value);
