/* The life of a run: planning, building, and executing its stages. */
#include "engine/run/run.h"

#include "base/hardware.h"
#include "engine/run/ahead.h"
#include "engine/run/live.h"
#include "engine/run/peers.h"
#include "engine/snapshot/snapshot.h"

#include <unistd.h>

static staging_options limits_of(const mr_run *self, const device_traits *const *traits, int count)
{
    const mr_run_options *options = &self->session.options;
    return (staging_options){
        .devices = traits,
        .device_count = count,
        .memory = options->memory,
        .host_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        .saves_loops = options->snapshot,
        .may_repeat = self->workflow->inputs->len || self->workflow->outputs->len,
        .plan = {.no_fuse = options->no_fuse,
                 .memory_bytes = options->memory ? options->memory : UINT64_MAX,
                 .may_resume = options->resume,
                 .verify = options->verify != 0},
    };
}

static staging *stage_within(const mr_run *self, const staging_options *limits, mr_error **error)
{
    if (!self->workflow->stream.frames)
        return staging_new(self->graph, self->sinks, limits, error);
    if (limits->whole)
        error_set(error, MR_INVALID, "a benchmark needs files in place of a live source");
    return limits->whole ? NULL : live_staging_new(self->workflow, limits, error);
}

const char *run_device_model(const mr_run *run)
{
    const char *name = ((const device *)run->devices->pdata[0])->name;
    for (guint place = 1; place < run->devices->len; place++) {
        if (!g_str_equal(((const device *)run->devices->pdata[place])->name, name))
            return NULL;
    }
    return name;
}

static staging *stage_for_running(mr_run *self, const mr_listener *listener, mr_error **error)
{
    g_autofree const device_traits **traits = g_new(const device_traits *, self->devices->len);
    for (guint place = 0; place < self->devices->len; place++)
        traits[place] = &self->traits[place];
    staging_options limits = limits_of(self, traits, (int)self->devices->len);
    limits.plan.listener = listener;
    limits.are_alike = run_device_model(self);
    return self->peers->limit(self, &limits, error) ? stage_within(self, &limits, error) : NULL;
}

staging *run_stage_alone(mr_run *self, const device_traits *traits, bool for_benchmark,
                         mr_error **error)
{
    staging_options limits = limits_of(self, &traits, 1);
    limits.whole = limits.plan.keep_sources = for_benchmark;
    return stage_within(self, &limits, error);
}

static void choose_graph(mr_run *self)
{
    self->graph = self->probes ? self->probes->graph : self->workflow->graph;
    GPtrArray *sinks = self->probes ? self->probes->sinks : self->workflow->sinks;
    if (!self->session.options.no_fuse) {
        self->shared = share_equal_work(self->graph, sinks);
        self->session.twins = self->shared->twins;
        self->graph = self->shared->graph;
        sinks = self->shared->roots;
    }
    self->sinks = g_ptr_array_ref(sinks);
}

static void *open_quietly(void *target)
{
    device_open(target, NULL);
    return NULL;
}

void run_plan_early(mr_run *self, device *target)
{
    const mr_workflow *workflow = self->workflow;
    if (self->traits || self->session.options.cluster ||
        !hardware_of(&target->traits.target)->opens_slowly || workflow->stream.frames ||
        workflow->inputs->len || workflow->outputs->len)
        return;
    self->traits = g_memdup2(&target->traits, sizeof target->traits);
    const device_traits *traits = self->traits;
    staging_options limits = limits_of(self, &traits, 1);
    limits.plan.listener = &self->session.listener;
    GThread *opener = g_thread_new("opener", open_quietly, target);
    self->staging = staging_new(self->graph, self->sinks, &limits, NULL);
    g_thread_join(opener);
}

/* An early plan has counted on all of the device's memory. */
static void plan_stages(mr_run *self, mr_error **error)
{
    const device *first = self->devices->pdata[0];
    const bool has_warned = self->staging;
    if (has_warned && self->traits->owner == first->traits.owner &&
        staging_fits(self->staging, &first->traits)) {
        *self->traits = first->traits;
        return;
    }
    g_clear_pointer(&self->staging, staging_free);
    self->traits = g_renew(device_traits, self->traits, self->devices->len);
    for (guint place = 0; place < self->devices->len; place++)
        self->traits[place] = ((device *)self->devices->pdata[place])->traits;
    self->staging = stage_for_running(self, has_warned ? NULL : &self->session.listener, error);
}

mr_run *run_new(mr_workflow *workflow, mr_devices *devices, device_chooser *choose,
                const mr_run_options *options, mr_error **error)
{
    if (workflow->is_partial) {
        error_set(error, MR_INVALID,
                  "the workflow was loaded without its plugins, so it cannot run");
        return NULL;
    }
    mr_run *self = g_new0(mr_run, 1);
    self->workflow = workflow;
    session_init(&self->session, options);
    self->peers = &no_peers;
    if (self->session.options.cluster)
        team_join(self);
    /* Ranks read parts of their own. */
    self->ahead = self->peers->is_shared ? NULL : read_ahead_start(workflow->files);
    mr_error *failure = NULL;
    const bool is_probed =
        live_check_options(self, &failure) && probes_wanted(&self->session.options);
    self->probes = is_probed ? probes_new(workflow, &self->session.options, &failure) : NULL;
    choose_graph(self);
    self->places = g_array_new(FALSE, TRUE, sizeof(int));
    self->ratings = g_array_new(FALSE, TRUE, sizeof(double));
    self->devices = g_ptr_array_new();
    self->idle = g_ptr_array_new_with_free_func((GDestroyNotify)executor_free);
    const bool is_ready =
        !failure && choose(self, devices, &failure) && run_check_ports(self, &failure);
    self->holders = (holders){(int)self->devices->len, 0, self->devices};
    const bool are_ready = self->peers->agree(self, is_ready, &failure);
    if (are_ready)
        plan_stages(self, &failure);
    if (self->peers->agree(self, are_ready && self->staging, &failure) &&
        self->peers->check_division(self, &failure))
        return self;
    error_move(error, failure);
    mr_run_free(self);
    return NULL;
}

void mr_run_free(mr_run *run)
{
    if (!run)
        return;
    read_ahead_stop(run->ahead);
    executor_free(run->kept);
    g_ptr_array_unref(run->idle);
    staging_free(run->staging);
    session_clear(&run->session);
    shared_graph_free(run->shared);
    probes_free(run->probes);
    if (run->peers->free)
        run->peers->free(run);
    g_ptr_array_unref(run->sinks);
    g_array_unref(run->places);
    g_array_unref(run->ratings);
    g_ptr_array_unref(run->devices);
    g_free(run->traits);
    g_free(run->tally);
    g_free(run);
}

int mr_run_device(const mr_run *run, int place)
{
    return place >= 0 && place < (int)run->places->len ? g_array_index(run->places, int, place)
                                                       : -1;
}

void mr_run_cancel(mr_run *run)
{
    /* A stream ends, and its frames in hand are finished. */
    if (!run->workflow->stream.frames)
        run->session.cancelled = true;
    run->workflow->is_stopping = true;
}

static bool open_snapshot(mr_run *self, mr_error **error)
{
    session *shared = &self->session;
    if (shared->options.snapshot)
        shared->snapshot = snapshot_open(self->workflow, &shared->options, error);
    return shared->snapshot || !shared->options.snapshot;
}

static bool start_hosts(mr_run *self, mr_error **error)
{
    if (!self->peers->leads)
        return self->peers->start_hosts(self, error);
    g_autoptr(GPtrArray) order = graph_order(self->graph, self->sinks);
    return open_snapshot(self, error) && hosts_start(&self->session, order, error) &&
           staging_open_stores(self->staging, error);
}

static void stop_hosts(mr_run *self)
{
    g_ptr_array_set_size(self->idle, 0);
    hosts_stop(&self->session);
    staging_close_stores(self->staging);
    g_clear_pointer(&self->session.snapshot, snapshot_close);
}

/* One rank of each machine builds first, so that the others find its kernels in the cache. */
static bool build_once(mr_run *self, bool *is_tightened, mr_error **error)
{
    const bool is_first = self->peers->builds_first;
    self->is_built =
        self->is_built ||
        (self->peers->agree(self, !is_first || run_build(self, self->staging, is_tightened, error),
                            error) &&
         self->peers->agree(self, is_first || run_build(self, self->staging, is_tightened, error),
                            error));
    return self->is_built;
}

/* The first plan has given the warnings. */
static bool plan_again(mr_run *self, mr_error **error)
{
    stop_hosts(self);
    g_autoptr(staging) smaller = stage_for_running(self, NULL, error);
    if (!self->peers->agree(self, smaller, error))
        return false;
    staging_free(self->staging);
    self->staging = g_steal_pointer(&smaller);
    return self->peers->check_division(self, error);
}

/* Host tasks start first, so that a file that cannot be written costs no compiling. */
static bool prepare(mr_run *self, mr_error **error)
{
    while (self->peers->agree(self, start_hosts(self, error), error)) {
        bool is_tightened = false;
        if (build_once(self, &is_tightened, error))
            return true;
        if (!self->peers->any(self, is_tightened))
            return false;
        g_clear_pointer(error, mr_error_free);
        if (!plan_again(self, error))
            return false;
    }
    return false;
}

static bool execute(mr_run *self, mr_error **error)
{
    session *shared = &self->session;
    const bool is_prepared = prepare(self, error);
    g_clear_pointer(&self->ahead, read_ahead_stop);
    if (is_prepared && self->staging->live)
        return live_execute(self, error);
    return is_prepared && self->peers->run_stages(self, error) &&
           self->peers->agree(self, session_goes_on(shared, error), error) &&
           self->peers->agree(
               self, hosts_commit(shared, NULL, error) && snapshot_finish(shared->snapshot, error),
               error);
}

bool mr_run_execute(mr_run *run, mr_error **error)
{
    session_reset(&run->session);
    run->chunks = 0;
    run->chunks_here = 0;
    run->bytes_written = 0;
    run->bytes_fetched = 0;
    mr_error *failure = NULL;
    const bool done = run->peers->execute(run, execute, &failure) || error_move(error, failure);
    stop_hosts(run);
    run->seconds = session_seconds(&run->session);
    run->workflow->is_stopping = false;
    if (!done)
        run->session.cancelled = false;
    return done;
}
