/* The built-in unit types. The engine takes them as it takes a plugin's. */
#pragma once

#include <millrace/unit.h>

const mr_plugin *builtin_units(void);
