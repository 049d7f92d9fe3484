/* The settings of the write unit that only some formats have. */
#pragma once

#include "units/io/format.h"

/* Warns of those that this format has not, since a workflow's path is often a parameter. */
write_options write_options_of(mr_unit *unit, const file_format *format);
