/* The short table that a run shows for each of its devices. */
#pragma once

#include <millrace/run.h>

void show_run_devices(mr_devices *devices, const mr_run *run);
