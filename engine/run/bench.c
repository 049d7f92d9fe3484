/* Times the work between a workflow's sources and its sinks. */
#include "engine/run/run.h"

/* Short passes are queued several at a time, so that waking the host is not what is measured. The
 * second of the passes before the timings records what the rest replay. */
enum { WARM_PASSES = 2, QUEUED_PASSES = 10, SHORT_MILLISECONDS = 10 };

static bool time_passes(executor *runner, int passes, double *milliseconds, mr_error **error)
{
    const gint64 start = g_get_monotonic_time();
    for (int pass = 0; pass < passes; pass++) {
        runner->session->launches = 0;
        if (!executor_run(runner, runner->chunk, 0, RUN_WORK, error))
            return false;
    }
    if (!executor_finish(runner, error))
        return false;
    *milliseconds = (double)(g_get_monotonic_time() - start) / 1000 / passes;
    return true;
}

static int by_value(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

static bool measure(executor *runner, int timings, double *milliseconds, mr_error **error)
{
    for (int pass = 0; pass < WARM_PASSES; pass++) {
        if (!time_passes(runner, 1, milliseconds, error))
            return false;
    }
    const int passes = *milliseconds < SHORT_MILLISECONDS ? QUEUED_PASSES : 1;
    g_autofree double *times = g_new(double, timings);
    for (int timing = 0; timing < timings; timing++) {
        if (!time_passes(runner, passes, &times[timing], error))
            return false;
    }
    qsort(times, timings, sizeof(double), by_value);
    *milliseconds = (times[timings / 2] + times[(timings - 1) / 2]) / 2;
    return true;
}

static staging *build_whole(mr_run *self, mr_error **error)
{
    for (;;) {
        g_autoptr(staging) whole = run_stage_alone(self, &self->traits[0], true, error);
        mr_error *failure = NULL;
        bool is_tightened = false;
        if (!whole || run_build(self, whole, &is_tightened, &failure))
            return g_steal_pointer(&whole);
        error_move(is_tightened ? NULL : error, failure);
        if (!is_tightened)
            return NULL;
    }
}

static bool bench(mr_run *self, const staging *whole, int timings, double *milliseconds,
                  mr_error **error)
{
    g_autoptr(GPtrArray) order = graph_order(self->graph, self->sinks);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint place = 0; place < order->len; place++) {
        if (!node_is_sink(order->pdata[place]))
            g_ptr_array_add(others, order->pdata[place]);
    }
    if (!hosts_start(&self->session, others, error))
        return false;
    const stage *only = whole->stages->pdata[0];
    self->chunks = 1;
    self->peak_device_bytes = only->device_bytes;
    g_autoptr(executor) runner =
        executor_new(&self->session, self->devices->pdata[0], 0, only->host_bytes, false, error);
    return runner && executor_load(runner, only->plans->pdata[0], error) &&
           executor_run(runner, &g_array_index(only->chunks, chunk, 0), 0, RUN_SOURCES, error) &&
           executor_finish(runner, error) && measure(runner, timings, milliseconds, error);
}

bool mr_run_bench(mr_run *run, int timings, double *milliseconds, mr_error **error)
{
    if (timings < 1)
        return error_set(error, MR_INVALID, "a benchmark takes at least one timing");
    session_reset(&run->session);
    g_clear_pointer(&run->kept, executor_free);
    g_autoptr(staging) whole = build_whole(run, error);
    const bool done = whole && bench(run, whole, timings, milliseconds, error);
    hosts_stop(&run->session);
    run->seconds = done ? *milliseconds / 1000 : 0;
    if (!done)
        run->session.cancelled = false;
    return done;
}
