/* Runs the stages in their order, and those of a swept loop once for each sweep. Only the leader
 * has the counters and flags, so it tells the other ranks what comes next. */
#include "engine/run/peers.h"
#include "engine/snapshot/loops.h"

static bool run_range(mr_run *run, guint first, guint end, const swept_loop *around,
                      mr_error **error);

static bool holds(const store *flag)
{
    return *(const uint8_t *)flag->memory;
}

typedef struct {
    mr_run *run;
    const swept_loop *loop;
    const loop_frame *frame;
    loop_progress progress;
    loop_keeper *keeper; /* or NULL */
} sweeper;

static void show_counter(const sweeper *self)
{
    if (self->run->peers->leads)
        store_fill(self->loop->carried[self->frame->carried_count - 1], &self->progress.passes,
                   NULL);
}

static bool end_sweep(sweeper *self, int64_t passes, mr_error **error)
{
    const swept_loop *loop = self->loop;
    session *shared = &self->run->session;
    loop_progress *progress = &self->progress;
    if (!hosts_commit(shared, self->frame, error))
        return false;
    progress->passes += passes;
    progress->has_ended = loop->until && holds(loop->until);
    if (!self->frame->is_internal)
        session_progress(shared, unit_instance_name(self->frame->unit),
                         progress->has_ended ? progress->count : progress->passes, progress->count);
    return !self->keeper ||
           loop_snapshots.advance(self->keeper, progress->passes, progress->has_ended, error);
}

static bool run_sweeps(sweeper *self, mr_error **error)
{
    mr_run *run = self->run;
    const swept_loop *loop = self->loop;
    const bool leads = run->peers->leads;
    for (;;) {
        const loop_progress *progress = &self->progress;
        const int64_t left = progress->has_ended ? 0 : progress->count - progress->passes;
        show_counter(self);
        if (!run->peers->any(run, leads && left > 0))
            return true;
        const bool is_full = run->peers->any(run, leads && left >= loop->passes);
        if (!run_range(run, is_full ? loop->first : loop->rest, is_full ? loop->rest : loop->end,
                       loop, error))
            return false;
        for (int place = 0; place < self->frame->carried_count - 1; place++)
            store_swap(loop->carried[place], loop->nexts[place]);
        if (!run->peers->agree(run, !leads || end_sweep(self, MIN(left, loop->passes), error),
                               error))
            return false;
    }
}

static bool resume(sweeper *self, mr_error **error)
{
    session *shared = &self->run->session;
    mr_run *run = self->run;
    if (run->peers->leads && shared->snapshot && !self->frame->is_internal)
        self->keeper = loop_keeper_of_stores(shared, self->loop->task, self->loop->carried,
                                             self->loop->passes);
    bool done = !self->keeper || loop_snapshots.restore(self->keeper, &self->progress, error);
    /* What the leader has restored is all with it, until the next sweep spreads it again. */
    const bool has_moved = run->peers->any(run, self->progress.passes > 0) && !run->peers->leads;
    for (int place = 0; has_moved && done && place < self->frame->carried_count; place++) {
        const store *kept = self->loop->carried[place];
        done =
            !kept->spread || spread_lay_out_whole(kept->spread, &run->holders, kept->count, error);
    }
    return done;
}

static bool run_loop(mr_run *run, const swept_loop *loop, mr_error **error)
{
    const loop_frame *frame = loop->task->task->loop.frame;
    sweeper self = {run, loop, frame, {.count = loop->task->task->loop.count}};
    show_counter(&self);
    if (loop->gate && !run->peers->any(run, run->peers->leads && holds(loop->gate)))
        return true;
    mr_error *stop = NULL;
    /* A failure to save is told in place of the interruption that led to it. */
    const bool may_save = run->peers->agree(run, resume(&self, error), error) &&
                          (run_sweeps(&self, &stop) || stop->status == MR_CANCELLED);
    const bool saved = may_save && (!self.keeper || loop_snapshots.leave(self.keeper, error));
    if (self.keeper)
        loop_snapshots.end(self.keeper);
    if (stop || !may_save)
        return error_move(error, stop);
    if (self.progress.passes && frame->has_until && !self.progress.has_ended)
        session_note_unconverged(&run->session, frame);
    return run->peers->agree(run, saved, error);
}

static bool run_stage(mr_run *run, const stage *work, bool repeats, mr_error **error)
{
    /* An outlet of a live run gets its chunks later. */
    if (!work->chunks->len)
        return true;
    if (work->gate && !run->peers->any(run, run->peers->leads && holds(work->gate)))
        return true;
    for (guint place = 0; place < run->staging->stores->len; place++)
        ((store *)run->staging->stores->pdata[place])->turn = 0;
    return run->peers->agree(run, run_chunks(run, work, repeats, error), error);
}

static bool run_range(mr_run *run, guint first, guint end, const swept_loop *around,
                      mr_error **error)
{
    for (guint place = first; place < end;) {
        const stage *work = run->staging->stages->pdata[place];
        const swept_loop *loop = around && place == around->first ? around->inner : work->loop;
        if (!(loop ? run_loop(run, loop, error) : run_stage(run, work, around, error)))
            return false;
        place = loop ? loop->end : place + 1;
    }
    return true;
}

bool run_stages(mr_run *self, mr_error **error)
{
    return run_range(self, 0, self->staging->stages->len, NULL, error);
}
