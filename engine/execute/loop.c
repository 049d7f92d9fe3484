/* Runs a loop. Passes that need no host are queued in batches, and replayed. */
#include "engine/execute/loop_keeping.h"

#include "base/hardware.h"

/* A batch has about this many commands, or passes, or else milliseconds of memory traffic. */
enum { BATCH_COMMANDS = 256, BATCH_PASSES = 2048, BATCH_MILLISECONDS = 20 };

/* One way through a loop: by single passes, or by strides. */
typedef struct {
    const GPtrArray *steps;
    int64_t passes; /* of each turn */
    int64_t batch;  /* the most turns to queue at once: a power of two, unless they are resident */
    int64_t guess;  /* of a guarded loop: how many to try next */
} pace;

typedef struct {
    executor *executor;
    const step *step;
    const node *task;
    const loop_info *info;
    int64_t passes; /* done */
    bool has_ended; /* by `until` */
    pace single, stride;
    int64_t last_pause;    /* the pass at which sinks last ran */
    device_marker *behind; /* the end of the batch before the last */
    loop_keeper *keeper;   /* or NULL */
} looper;

static pace pace_of(const executor *self, const GPtrArray *steps, int64_t passes)
{
    const double speed = hardware_of(&self->device->traits.target)->bytes_a_millisecond;
    double bytes = 0;
    for (guint place = 0; steps && place < steps->len; place++)
        bytes += (double)step_bytes(steps->pdata[place]) * (double)passes;
    int64_t batch = 1;
    while (steps && batch * MAX(steps->len, 1) < BATCH_COMMANDS && batch * passes < BATCH_PASSES &&
           (double)batch * bytes < BATCH_MILLISECONDS * speed)
        batch *= 2;
    return (pace){steps, passes, batch, 1};
}

static int64_t turns_left(const looper *self, const pace *way)
{
    return way->steps ? (self->info->count - self->passes) / way->passes : 0;
}

static bool needs_no_host(const step *loop)
{
    for (guint place = 0; place < loop->body->len; place++) {
        if (!step_is_command(loop->body->pdata[place]))
            return false;
    }
    return !loop->root->task->loop.has_until;
}

static bool copy_starts(looper *self, mr_error **error)
{
    executor *runner = self->executor;
    for (int place = 0; place < self->info->carried_count; place++) {
        if (loop_is_record(self->info->frame, place))
            continue;
        node *start = node_base(loop_start(self->task, place));
        const int slot = runner->plan->places[loop_next(self->task, place)->id].other_slot;
        const device_command copy = {
            COMMAND_COPY, 2, 1,
            (device_buffer *[]){*executor_slot(runner, start), runner->buffers[slot]},
            .bytes = node_bytes(start)};
        g_autoptr(GError) cause = NULL;
        if (!executor_check(runner, runner->device->call->submit(runner->queue, &copy, 1, &cause),
                            &cause, error))
            return false;
    }
    return true;
}

/* In powers of two, so that few recordings serve every count. */
static bool queue_turns(looper *self, const pace *way, int64_t turns, mr_error **error)
{
    for (int64_t size = way->batch; size > 0; size /= 2) {
        for (; turns >= size; turns -= size) {
            if (!commands_queue(self->executor, (step **)way->steps->pdata, (int)way->steps->len,
                                self->task, size, error))
                return false;
        }
    }
    return true;
}

/* Stays just ahead of the device, so that the queue neither drains nor grows. */
static bool keep_pace(looper *self, mr_error **error)
{
    const device_functions *call = self->executor->device->call;
    g_autoptr(GError) cause = NULL;
    const bool waited = !self->behind || call->await(self->behind, NULL, &cause);
    call->marker_free(self->behind);
    self->behind = waited ? call->mark(self->executor->queue, &cause) : NULL;
    return executor_check(self->executor, self->behind, &cause, error);
}

static bool run_batch(looper *self, mr_error **error)
{
    const pace *way = turns_left(self, &self->stride) ? &self->stride : &self->single;
    const int64_t turns = MIN(way->batch, turns_left(self, way));
    self->passes += turns * way->passes;
    return queue_turns(self, way, turns, error) &&
           (self->passes == self->info->count || keep_pace(self, error));
}

static bool fetch_until(looper *self, mr_error **error)
{
    uint8_t holds = 0;
    const node *until = loop_until(self->task);
    if (until && !executor_fetch(self->executor, until, &holds, error))
        return false;
    self->has_ended = holds;
    return true;
}

static bool run_sinks(looper *self, mr_error **error)
{
    const GPtrArray *body = self->step->body;
    for (guint place = 0; self->executor->part == RUN_ALL && place < body->len; place++) {
        const step *work = body->pdata[place];
        if (work->kind == STEP_HOST && !executor_run_host(self->executor, work, error))
            return false;
    }
    return hosts_commit(self->executor->session, self->info->frame, error);
}

/* Learns how far a guarded loop came in the turns that it `tried`, and readies the flag for more.
 */
static bool take_stock(looper *self, const pace *way, int64_t tried, bool *stopped,
                       mr_error **error)
{
    executor *runner = self->executor;
    const int data_count = self->info->carried_count - 2;
    const node *counter = self->step->carried->pdata[data_count];
    const node *flag = self->step->carried->pdata[data_count + 1];
    const int64_t before = self->passes;
    uint8_t goes_on = 1;
    if (!executor_fetch(runner, counter, &self->passes, error) ||
        !executor_fetch(runner, flag, &goes_on, error))
        return false;
    *stopped = !goes_on;
    if (goes_on)
        return true;
    /* The turns that were skipped or dropped swapped the data all the same. */
    if ((tried - (self->passes - before) / way->passes) % 2)
        commands_swap(runner, self->task, data_count);
    goes_on = 1;
    return executor_put(runner, flag, &goes_on, error);
}

/* Runs up to so many turns. */
static bool try_turns(looper *self, pace *way, int64_t turns, bool *stopped, mr_error **error)
{
    const int64_t tried = MIN(turns, turns_left(self, way));
    if (!queue_turns(self, way, tried, error) || !take_stock(self, way, tried, stopped, error))
        return false;
    if (!*stopped)
        way->guess = MIN(2 * way->guess, way->batch);
    return true;
}

static bool run_resident_batch(looper *self, mr_error **error)
{
    executor *runner = self->executor;
    pace *way = &self->single;
    const int64_t tried = MIN(way->batch, turns_left(self, way)), before = self->passes;
    const double start = session_seconds(runner->session);
    if (!resident_run(runner, self->step, tried, error))
        return false;
    const double seconds = session_seconds(runner->session) - start;
    bool stopped = false;
    if (!self->info->is_guarded)
        self->passes += tried;
    else if (!take_stock(self, way, tried, &stopped, error))
        return false;
    way->batch = resident_next_batch(runner, way->batch, self->passes - before, seconds);
    return !stopped || (fetch_until(self, error) && run_sinks(self, error));
}

/* Those of the next passes that come before any stop that is known. */
static int64_t quiet_passes(const looper *self, int64_t most)
{
    const calendar *known = self->info->stride.calendar;
    return known ? calendar_quiet_passes(known, self->passes, most) : most;
}

/* The single passes that replay a dropped stride follow it at once. So whenever this returns, what
 * comes next depends only on the carried values, and a resumed run repeats an unbroken one. */
static bool run_guarded_batch(looper *self, mr_error **error)
{
    const int64_t leading = self->info->stride.lead_in - self->passes;
    const int64_t wanted = MIN(self->stride.guess, turns_left(self, &self->stride));
    const int64_t quiet = quiet_passes(self, wanted * self->stride.passes);
    const int64_t strides = leading <= 0 && wanted ? quiet / self->stride.passes : 0;
    bool stopped = !strides;
    if (strides && !try_turns(self, &self->stride, strides, &stopped, error))
        return false;
    const int64_t singles = strides       ? self->stride.passes
                            : leading > 0 ? MIN(leading, self->single.batch)
                            : wanted      ? quiet + 1
                                          : self->single.guess;
    if (stopped && !try_turns(self, &self->single, singles, &stopped, error))
        return false;
    if (!stopped)
        return true;
    /* Sinks usually come at regular intervals. */
    const int64_t interval = self->passes - self->last_pause;
    self->single.guess = CLAMP(interval, 1, self->single.batch);
    self->stride.guess = MIN((interval - 1) / MAX(self->stride.passes, 1) + 1, self->stride.batch);
    self->last_pause = self->passes;
    return fetch_until(self, error) && run_sinks(self, error);
}

/* Where the host knows every stop, it need not ask the device how far it has come. */
static bool run_foreseen_batch(looper *self, mr_error **error)
{
    const int64_t left = self->info->count - self->passes;
    const int64_t quiet = quiet_passes(self, MIN(left, self->stride.batch * self->stride.passes));
    const bool strides = quiet >= self->stride.passes;
    const bool stops = !strides && quiet < left;
    const pace *way = strides ? &self->stride : &self->single;
    const int64_t turns = MIN(quiet / way->passes + stops, turns_left(self, way));
    self->passes += turns * way->passes;
    if (!queue_turns(self, way, turns, error))
        return false;
    if (!stops)
        return keep_pace(self, error);
    const node *flag = self->step->carried->pdata[self->info->carried_count - 1];
    return executor_put(self->executor, flag, &(uint8_t){1}, error) && fetch_until(self, error) &&
           run_sinks(self, error);
}

static bool run_attended_pass(looper *self, mr_error **error)
{
    if (!executor_run_steps(self->executor, self->step->body, error) || !fetch_until(self, error) ||
        !hosts_commit(self->executor->session, self->info->frame, error))
        return false;
    commands_end_passes(self->executor, self->task, true, 1);
    self->passes++;
    return self->passes % self->single.batch || keep_pace(self, error);
}

static bool tell_keeper(const looper *self, mr_error **error)
{
    return !self->keeper || self->executor->loop_keeping->advance(self->keeper, self->passes,
                                                                  self->has_ended, error);
}

/* Of the workflow's own loops. */
static bool is_outermost(const looper *self)
{
    return !self->task->loop && !self->info->frame->is_internal;
}

static bool run_passes(looper *self, mr_error **error)
{
    session *shared = self->executor->session;
    const bool is_foreseen = self->info->is_guarded && self->info->stride.is_sure;
    bool (*advance)(looper *, mr_error **) = self->step->resident        ? run_resident_batch
                                             : is_foreseen               ? run_foreseen_batch
                                             : self->info->is_guarded    ? run_guarded_batch
                                             : needs_no_host(self->step) ? run_batch
                                                                         : run_attended_pass;
    const int64_t count = self->info->count;
    while (self->passes < count && !self->has_ended) {
        if (!session_goes_on(shared, error) || !advance(self, error) || !tell_keeper(self, error))
            return false;
        if (is_outermost(self) && self->executor->part == RUN_ALL)
            session_progress(shared, unit_instance_name(self->task->unit),
                             self->has_ended ? count : self->passes, count);
    }
    return true;
}

static bool resume(looper *self, mr_error **error)
{
    loop_progress saved = {0};
    if (!self->executor->loop_keeping->restore(self->keeper, &saved, error))
        return false;
    if (saved.passes == 0)
        return true;
    self->passes = self->last_pause = saved.passes;
    self->has_ended = saved.has_ended;
    const int place = self->task->result_count - 1;
    const node *counter =
        place < self->info->carried_count ? self->step->carried->pdata[place] : NULL;
    return !counter || executor_put(self->executor, counter, &self->passes, error);
}

static bool run_resumably(looper *self, mr_error **error)
{
    const loop_keeping *keeping = self->executor->loop_keeping;
    if (!keeping || !is_outermost(self))
        return run_passes(self, error);
    mr_error *stop = NULL;
    self->keeper = keeping->begin(self->executor, self->step);
    /* A failure to save is told in place of the interruption that led to it. */
    const bool may_save =
        resume(self, error) && (run_passes(self, &stop) || stop->status == MR_CANCELLED);
    const bool saved = may_save && keeping->leave(self->keeper, error);
    keeping->end(self->keeper);
    return stop ? error_move(error, stop) : saved;
}

bool executor_run_loop(executor *self, const step *loop, mr_error **error)
{
    const loop_info *info = &loop->root->task->loop;
    looper state = {self,
                    loop,
                    loop->root,
                    info,
                    .single = pace_of(self, loop->body, 1),
                    .stride = pace_of(self, loop->stride, info->stride.passes)};
    if (loop->resident)
        state.single.batch = resident_first_batch(self, loop->resident);
    bool open = true;
    const bool done = executor_gate_is_open(self, loop, &open, error) &&
                      copy_starts(&state, error) && (!open || run_resumably(&state, error));
    self->device->call->marker_free(state.behind);
    if (done && state.passes && info->frame->has_until && !state.has_ended)
        session_note_unconverged(self->session, info->frame);
    const node *passes = state.task->results[state.task->result_count - 1];
    return done && (!self->plan->places[passes->id].slot ||
                    executor_put(self, passes, &state.passes, error));
}
