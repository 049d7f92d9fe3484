/* Shows how far long work has come: a bar on a terminal, and plain lines elsewhere. */
#pragma once

#include <stdint.h>

void progress_show(const char *work, int64_t done, int64_t total);
/* Takes the bar away, so that something else can be printed. */
void progress_hide(void);
