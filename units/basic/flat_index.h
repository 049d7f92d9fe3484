/* Numbering the elements of an array. */
#pragma once

#include <millrace/unit.h>

/* Each element's place in C order among the axes whose bits are set in `axes`, as i64. It is built
 * from coordinates, so it stays the same however the array is cut into chunks. */
mr_value *flat_index(mr_unit *unit, mr_shape shape, unsigned axes);
