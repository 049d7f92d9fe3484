/* Two views of what a profiled run did. */
#pragma once

#include <millrace/millrace.h>

/* A table of each step's time and rate, on standard error. */
void print_profile(const mr_run *run, mr_devices *devices);

/* The Trace Event JSON that Perfetto and Chrome open. */
char *trace_text(const mr_run *run);
