/* Finding the table of numbers in the text of a CSV file. */
#pragma once

#include "units/io/format.h"

/* Gives the f64 elements, to be freed. `separator` is the one that the file's name suggests. */
double *csv_parse_table(const char *text, char separator, mr_shape *shape, char **warning,
                        GError **error);
