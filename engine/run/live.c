/* The life of a live run: what all batches need, the batches, and the stream's end. */
#include "engine/run/live.h"

#include "base/json.h"
#include "engine/graph/instance.h"
#include "engine/run/peers.h"
#include "engine/workflow/again.h"

#include <inttypes.h>

bool live_check_options(const mr_run *run, mr_error **error)
{
    const mr_run_options *options = &run->session.options;
    const char *problem = run->peers->is_shared    ? "cannot be shared among ranks"
                          : options->snapshot      ? "cannot be resumed, so it takes no snapshots"
                          : probes_wanted(options) ? "keeps and checks no values; try it on a file"
                                                   : NULL;
    return !run->workflow->stream.frames || !problem ||
           error_set(error, MR_INVALID, "a run on a live source %s", problem);
}

/* In place of the run's own stages, whose stores stay open meanwhile. */
static bool run_other_stages(mr_run *run, const flow *last, const GPtrArray *sinks,
                             mr_error **error)
{
    staging *own = run->staging;
    staging_options options = own->live->options;
    options.plan.listener = NULL;
    g_autoptr(staging) stages = NULL;
    for (bool is_tightened = true; is_tightened;) {
        is_tightened = false;
        g_clear_pointer(error, mr_error_free);
        staging_free(stages);
        stages = staging_new(last->graph, sinks, &options, error);
        if (stages)
            run_build(run, stages, &is_tightened, error);
    }
    if (*error)
        return false;
    run->staging = stages;
    hosts_rewind(&run->session);
    const bool done = staging_open_stores(stages, error) && run_stages(run, error);
    g_clear_pointer(&run->kept, executor_free);
    g_ptr_array_set_size(run->idle, 0);
    run->staging = own;
    return done;
}

static void give_last_warnings(const mr_run *run, const mr_workflow *last)
{
    for (guint place = 0; place < last->units->len; place++) {
        mr_unit unit = {last->units->pdata[place], .listener = &run->session.listener};
        if (unit.instance->last_warning)
            mr_warn(&unit, "%s", unit.instance->last_warning);
    }
}

static bool end_stream(mr_run *run, const ring *frames, const outlet_progress *done,
                       mr_error **error)
{
    const int64_t length = frames->received;
    g_autoptr(mr_error) cause = NULL;
    mr_workflow *workflow = workflow_load_again(run->workflow, length, &cause);
    flow *last = workflow ? flow_new(workflow, run->staging->live->flow) : NULL;
    const GPtrArray *sinks =
        last ? live_ending(run->staging->live, done, last, length < frames->capacity) : NULL;
    const mr_error *failure = last ? last->unit.error : cause;
    if (failure)
        error_set_at(error, frames->was_stopped ? MR_CANCELLED : MR_FAILED,
                     (position){failure->file, failure->line, failure->column}, failure->unit,
                     "the stream ended after %" PRId64 " frames: %s", length, failure->cause);
    if (sinks)
        give_last_warnings(run, workflow);
    const bool is_done = sinks && (!sinks->len || run_other_stages(run, last, sinks, error));
    flow_free(last);
    mr_workflow_free(workflow);
    return is_done;
}

static void start_receiving(mr_run *run, ring *frames)
{
    event_say(&run->session.listener, MR_EVENT_NOTE, "%s: ready for frames",
              unit_instance_name(run->workflow->stream.frames->unit));
    ring_start(frames);
}

/* What all batches need is made before any frame is taken, unless it is made of the first ones. */
static bool run_outlets(mr_run *run, ring *frames, outlet_progress *done, mr_error **error)
{
    if (frames->head_count)
        start_receiving(run, frames);
    if (!ring_await(frames, frames->head_count))
        return true;
    const bool is_prepared = run_stages(run, error);
    g_clear_pointer(&run->kept, executor_free);
    g_ptr_array_set_size(run->idle, 0);
    g_autoptr(live_crew) workers = is_prepared ? live_crew_new(run, frames, done, error) : NULL;
    if (workers && !frames->head_count)
        start_receiving(run, frames);
    return workers && live_crew_work(workers, error);
}

static double frame_rate(const live_tally *tally)
{
    return tally->seconds > 0 ? (double)tally->frames / tally->seconds : 0;
}

static void sum_up(mr_run *run, const ring *frames)
{
    live_tally *tally = run->tally;
    mr_unit unit = {run->workflow->stream.frames->unit, .listener = &run->session.listener};
    tally->frames = frames->received;
    tally->dropped = frames->dropped;
    tally->was_stopped = frames->was_stopped;
    tally->frame_bytes = frames->source->frame_bytes;
    run->chunks += tally->batches;
    if (tally->dropped)
        mr_warn(&unit, "it dropped %" PRId64 " of %" PRId64 " frames", tally->dropped,
                tally->frames + tally->dropped);
    if (tally->batches)
        event_say(unit.listener, MR_EVENT_NOTE,
                  "%s: %" PRId64 " frames, %.0f a second; latency %.0f us (median), %.0f us (99%%)",
                  mr_name(&unit), tally->frames, frame_rate(tally),
                  1000 * tally_quantile(tally, 0.5), 1000 * tally_quantile(tally, 0.99));
}

bool live_execute(mr_run *run, mr_error **error)
{
    const live_plan *all = run->staging->live;
    g_free(run->tally);
    run->tally = g_new0(live_tally, 1);
    /* Sinks may need only the number of frames. */
    g_autoptr(GPtrArray) source = g_ptr_array_new();
    g_ptr_array_add(source, run->workflow->stream.frames->operands[0]);
    g_autofree outlet_progress *done = g_new0(outlet_progress, all->outlets->len + 1);
    g_autoptr(ring) frames =
        ring_new(run->workflow, all->capacity, all->flow->head, &run->session.listener, error);
    if (!frames || !hosts_start(&run->session, source, error) ||
        !run_outlets(run, frames, done, error))
        return false;
    sum_up(run, frames);
    if (!frames->received && frames->was_stopped)
        return error_set(error, MR_CANCELLED, "interrupted");
    g_autoptr(mr_error) failure = NULL;
    if ((frames->received || !frames->error) && end_stream(run, frames, done, &failure))
        hosts_commit(&run->session, NULL, &failure);
    mr_error **first = frames->error ? &frames->error : &failure;
    return !*first || error_move(error, g_steal_pointer(first));
}

void live_put_report(const mr_run *run, JsonObject *report)
{
    const live_tally *tally = run->tally;
    if (!tally)
        return;
    JsonObject *live = json_put_object(report, "live");
    json_object_set_int_member(live, "frames", tally->frames);
    json_object_set_int_member(live, "dropped", tally->dropped);
    json_object_set_int_member(live, "batches", tally->batches);
    json_object_set_boolean_member(live, "interrupted", tally->was_stopped);
    if (!tally->batches)
        return;
    json_object_set_double_member(live, "frames_per_second", frame_rate(tally));
    json_object_set_double_member(live, "bytes_per_second",
                                  frame_rate(tally) * (double)tally->frame_bytes);
    JsonObject *latency = json_put_object(live, "latency_ms");
    json_object_set_double_member(latency, "median", tally_quantile(tally, 0.5));
    json_object_set_double_member(latency, "p99", tally_quantile(tally, 0.99));
    json_object_set_double_member(latency, "max", tally_quantile(tally, 1));
}
