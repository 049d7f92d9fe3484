/* The options of `run` that dump the units' attributes. */
#pragma once

#include "command.h"

extern const GOptionEntry dump_options[];

/* Gives 0, or complains and gives the exit status. */
int dump_check_flags(void);
/* Asks for the values that the dump will need. */
void dump_prepare(mr_run_options *options);
/* Each prints the dump if this is its moment. `run` is NULL if planning has failed. */
void dump_before(const mr_workflow *workflow, const mr_run *run);
void dump_after(const mr_workflow *workflow, const mr_run *run);
