/* Running workflows: load one, make a run of it on a device, and execute that as often as needed.
 *
 * types.h has the conventions of the whole API.
 *
 * The library never prints or exits. An object is used by one thread at a time, and a workflow by
 * one run at a time. Separate workflows may run on separate threads, and share one mr_devices. */
#ifndef MILLRACE_MILLRACE_H
#define MILLRACE_MILLRACE_H

#include <millrace/buffers.h>
#include <millrace/claims.h>
#include <millrace/cluster.h>
#include <millrace/devices.h>
#include <millrace/events.h>
#include <millrace/files.h>
#include <millrace/inspect.h>
#include <millrace/run.h>
#include <millrace/tuning.h>
#include <millrace/types.h>
#include <millrace/workflow.h>

#endif
