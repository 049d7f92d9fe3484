/* Operations on integers that no one type would get right. Each gives NULL, and does not fail, for
 * operands that need no such care. */
#pragma once

#include "engine/expr/promotion.h"

/* An integer with a float literal, or a u64 with a signed integer. */
node *integer_comparison(mr_unit *unit, const char *sign, node *a, node *b);
/* One whose operands are unsigned, and include a u64. */
node *integer_difference(mr_unit *unit, node *a, node *b);

/* `10 ** 9` is a float, but an integer where it meets a wide one. The first notes that on the
 * literal that an operation has made. The second gives the integer, or else `value`. */
void whole_power_note(node *result, operation op, int count, node *const *operands);
node *whole_power_take(mr_unit *unit, node *value);
