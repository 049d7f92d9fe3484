/* The numbers in the names of a series of files: their order, and whether any is amiss. */
#pragma once

#include "units/io/format.h"

/* Sorts paths by the values of their numbers. With `error`, also fails unless they make up one
 * unbroken series, and names a file that does not belong, or those on both sides of a gap that
 * is not allowed. */
bool sort_by_numbers(GPtrArray *paths, bool allows_gaps, GError **error);
