/* Planning a workflow for its devices, and executing it. */
#ifndef MILLRACE_RUN_H
#define MILLRACE_RUN_H

#include <millrace/cluster.h>
#include <millrace/devices.h>
#include <millrace/workflow.h>

typedef struct mr_run mr_run;

typedef struct {
    size_t size;           /* sizeof(mr_run_options) */
    const char *device;    /* a SPEC (devices.h); if NULL, $MILLRACE_DEVICE or else "best" */
    uint64_t memory;       /* the most bytes to use on each device; 0 sets no limit of its own */
    bool no_fuse;          /* store every unit's result */
    bool check_finite;     /* fail at the first unit that makes a NaN or an infinity */
    bool keep_values;      /* keep every unit's result on the host, for dumps */
    bool keep_summaries;   /* the same, but of a large result only its min, max and mean */
    bool profile;          /* time every kernel */
    bool resume;           /* go on from the snapshot, if there is one */
    const char *snapshot;  /* a folder, or NULL */
    double snapshot_every; /* seconds; 0 means 60 */
    mr_cluster *cluster;   /* whose ranks share the run, or NULL. It must outlive the run */
    bool alone; /* do not share it, but keep to this rank's part of its machine's devices */
    mr_listener listener;
    int64_t verify; /* unless 0, planning tests each of its forms, and fails at a broken rule */
} mr_run_options;

/* Chooses the devices and plans. The workflow and the devices must outlive the run. */
MR_API mr_run *mr_run_new(mr_workflow *workflow, mr_devices *devices, const mr_run_options *options,
                          mr_error **error);
MR_API void mr_run_free(mr_run *run);

/* The run's devices, as places in the mr_devices. Gives -1 past the last. */
MR_API int mr_run_device(const mr_run *run, int place);

/* Gives a declared input its data, which is read at each execution and not copied now. */
MR_API bool mr_run_bind(mr_run *run, const char *input, const mr_array *array, mr_error **error);

/* The first execution also builds the kernels and allocates memory. */
MR_API bool mr_run_execute(mr_run *run, mr_error **error);

/* Plans for a large NVIDIA card of an architecture such as "sm_90", and compiles those kernels. It
 * needs NVRTC but no card, so it tells whether a unit's code will build on one. */
MR_API bool mr_run_compile_for(mr_run *run, const char *architecture, mr_error **error);

/* One of the workflow's `outputs`, valid until the next execution, or NULL. */
MR_API const mr_array *mr_run_output(const mr_run *run, const char *output);

/* Makes the execution in progress, or else the next, end with MR_CANCELLED. Safe from any thread
 * and from a signal handler. With a live source it ends the stream, and the execution succeeds once
 * the frames in hand are finished, if there were any. */
MR_API void mr_run_cancel(mr_run *run);

/* Runs the sources once, skips the sinks, and times all the rest from an idle device to an idle
 * device: the median of `timings` timings, in milliseconds for one pass. */
MR_API bool mr_run_bench(mr_run *run, int timings, double *milliseconds, mr_error **error);

/* JSON, of the last execution or one pass of the last benchmark:
 * {device, seconds, launches, compiled, peak_device_bytes, chunks, results}. A shared run adds
 * ranks: [{host, device, chunks}], and a live one live: {frames, dropped, batches, interrupted,
 * frames_per_second, bytes_per_second, latency_ms: {median, p99, max}}. */
MR_API char *mr_run_report(const mr_run *run);

/* JSON: {device, peak_device_bytes, stages: [{chunks, split, workers, device_bytes, steps: [{kind,
 * name, units, loop, groups, threads, bytes, source}]}]}. For people to read, in no fixed format,
 * the whole and each stage have a `graph`, and a tiled kernel its `program` and `schedule`. */
MR_API char *mr_run_plan(const mr_run *run);

/* JSON, after an execution with `profile`: a list of what ran, in order of time, as
 * {kind, name, units, track, start, seconds, bytes}. */
MR_API char *mr_run_timeline(const mr_run *run);

#endif
