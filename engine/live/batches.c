/* Plans a live workflow. An outlet has a few lengths of batch, so that one frame goes through at
 * once and a backlog goes through in bulk. */
#include "engine/live/batches.h"

#include "engine/graph/scan.h"
#include "engine/live/totals.h"
#include "engine/plan/share.h"
#include "engine/stream/divider.h"

#include <math.h>

enum {
    BATCH_BYTES = 32 << 20,    /* of frames. More is no faster */
    WORKING_BYTES = 256 << 20, /* that a batch may take beyond one step's */
    MOST_STEPS = 1 << 18,
};

typedef struct {
    live_plan *plan;
    mr_unit *unit;
    GPtrArray *stores;
    uint64_t device_bytes; /* for each outlet */
} planner;

static store *new_store(planner *self, mr_type type, int64_t count)
{
    store *fresh = store_new(type, count, false);
    g_ptr_array_add(self->stores, fresh);
    return fresh;
}

static void make_state_stores(planner *self, outlet_plan *work)
{
    const outlet *rows = work->outlet;
    const guint first = self->stores->len;
    for (guint place = 0; place < rows->region->pieces->len; place++) {
        piece *each = rows->region->pieces->pdata[place];
        const scan_info *info = each->carries ? &each->value->task->scan : NULL;
        for (int port = 0; info && port < scan_value_count(info); port++) {
            const node *value = each->value->operands[port];
            each->states[port] = new_store(self, register_type(value->type),
                                           node_count(value) / each->extent * scan_order(info));
        }
    }
    work->totals = g_ptr_array_new();
    for (guint place = 0; place < rows->targets->len; place++) {
        const region_target target = g_array_index(rows->targets, region_target, place);
        for (int port = 0; port < target.value->result_count; port++)
            g_ptr_array_add(work->totals,
                            new_store(self,
                                      total_type(target, port, self->plan->traits->target.has_f64),
                                      node_count(target.value->results[port])));
    }
    for (guint place = first; place < self->stores->len; place++) {
        store *state = self->stores->pdata[place];
        g_ptr_array_add(self->plan->states, state);
        work->stage->device_bytes += state->count * mr_type_size(state->type);
    }
}

static GPtrArray *build_batch(mr_unit *unit, const outlet_plan *work, range rows)
{
    GPtrArray *sinks = g_ptr_array_new();
    region *placed = work->outlet->region;
    region_place(placed, rows, true);
    region_build(placed, unit, sinks);
    store *const *kept = (store *const *)work->totals->pdata;
    for (guint place = 0; place < placed->targets->len && !mr_failed(unit); place++) {
        node *built = ((const piece *)placed->targets->pdata[place])->built;
        const int count = built->result_count;
        if (!count) {
            g_ptr_array_add(sinks, built);
            continue;
        }
        g_autofree node **totals = g_memdup2(built->results, count * sizeof(node *));
        total_add(unit, g_array_index(work->outlet->targets, region_target, place), kept,
                  region_chunk_number(unit), totals);
        for (int port = 0; port < count; port++) {
            node *sink =
                store_sink(unit, *kept++, mr_value_shape(totals[port]), totals[port], 0, 0);
            store_take_turns(sink);
            g_ptr_array_add(sinks, sink);
        }
    }
    return sinks;
}

static plan *plan_batch(planner *self, const outlet_plan *work, int64_t first, int64_t count)
{
    live_plan *all = self->plan;
    g_autoptr(GPtrArray) sinks = build_batch(self->unit, work, (range){first, first + count});
    if (mr_failed(self->unit))
        return NULL;
    plan_options options = all->options.plan;
    options.keep_sources = true;
    /* The first plan gives the warnings. */
    options.listener = work->stage->plans->len ? NULL : options.listener;
    if (options.no_fuse)
        return plan_new(all->flow->graph, sinks, all->traits, &options, &self->unit->error);
    shared_graph *shared = share_equal_work(all->flow->graph, sinks);
    g_ptr_array_add(all->shared, shared);
    return plan_new(shared->graph, shared->roots, all->traits, &options, &self->unit->error);
}

static bool add_plan(outlet_plan *work, plan *next)
{
    if (!next)
        return false;
    g_ptr_array_add(work->stage->plans, next);
    work->stage->device_bytes += next->device_bytes;
    work->stage->host_bytes += next->host_bytes;
    return true;
}

/* The steps of the longest batch, if memory allows. */
static int64_t most_steps(const planner *self, const outlet *rows)
{
    const live_source *source = live_source_of(self->plan->flow->workflow);
    double frames = (double)BATCH_BYTES / (double)source->frame_bytes;
    if (source->given.batch)
        frames = (double)source->given.batch;
    if (source->given.buffer)
        frames = MIN(frames, (double)source->given.buffer / (LIVE_WORKERS + 1));
    const double steps = frames / (frames_a_row(rows->region) * (double)rows->step);
    return (int64_t)CLAMP(steps, 1, (double)MIN(MOST_STEPS, rows->middle / rows->step));
}

static bool is_too_large(const planner *self, const plan *longer, const plan *least)
{
    const uint64_t bytes = MAX(longer->device_bytes, longer->host_bytes);
    return 2 * LIVE_WORKERS * longer->device_bytes > self->device_bytes ||
           bytes > MAX(least->device_bytes, least->host_bytes) + WORKING_BYTES ||
           (longer->largest && node_bytes(longer->largest) > self->plan->traits->max_alloc_bytes);
}

static void plan_outlet(planner *self, outlet_plan *work)
{
    const outlet *rows = work->outlet;
    make_state_stores(self, work);
    if (!add_plan(work, plan_batch(self, work, rows->middle, rows->step)))
        return;
    work->lengths[work->length_count++] = rows->step;
    int64_t steps = most_steps(self, rows);
    g_autoptr(plan) longest = NULL;
    while (steps > 1 && (longest = plan_batch(self, work, rows->middle, steps * rows->step)) &&
           is_too_large(self, longest, work->stage->plans->pdata[0])) {
        g_clear_pointer(&longest, plan_free);
        steps /= 4;
    }
    /* Each length is at least eight times the one before, or else it is the longest. */
    const int between = CLAMP((int)(log2((double)MAX(steps, 1)) / 3) - 1, 0, MOST_LENGTHS - 2);
    for (int place = 1; longest && place <= between; place++) {
        const int64_t length = rows->step << (int)(log2((double)steps) * place / (between + 1));
        work->lengths[work->length_count++] = length;
        add_plan(work, plan_batch(self, work, rows->middle, length));
    }
    if (add_plan(work, g_steal_pointer(&longest)))
        work->lengths[work->length_count++] = steps * rows->step;
    if (rows->opening)
        add_plan(work, plan_batch(self, work, 0, rows->opening));
    if (work->stage->device_bytes * LIVE_WORKERS > self->device_bytes)
        self->plan->workers = 1;
    if (work->stage->device_bytes <= self->device_bytes)
        return;
    g_autofree char *needed =
        g_format_size_full(work->stage->device_bytes, G_FORMAT_SIZE_IEC_UNITS);
    self->unit->instance = g_array_index(rows->targets, region_target, 0).value->unit;
    mr_fail(self->unit, "its least batch of frames needs %s of device memory, which is too much",
            needed);
}

static int64_t frames_held_for(outlet *rows, int64_t first, int64_t count)
{
    const range frames = outlet_place(rows, first, count);
    return frames.end + rows->lag - frames.first;
}

static void size_ring(planner *self)
{
    live_plan *all = self->plan;
    const live_source *source = live_source_of(all->flow->workflow);
    int64_t least = MAX(all->flow->head, all->flow->tail), usual = 0;
    for (guint place = 0; place < all->outlets->len; place++) {
        const outlet_plan *work = &all->planned[place];
        outlet *rows = work->outlet;
        least = MAX(least, frames_held_for(rows, rows->middle, 2 * rows->step));
        least = MAX(least, frames_held_for(rows, 0, rows->opening + rows->step));
        usual =
            MAX(usual, frames_held_for(rows, rows->middle,
                                       (all->workers + 1) * work->lengths[work->length_count - 1]));
    }
    usual = MAX(usual, all->outlets->len ? 0 : MIN(BATCH_BYTES / source->frame_bytes, MOST_STEPS));
    all->capacity = MAX(least + 1, source->given.buffer ? source->given.buffer : usual) + 1;
    self->unit->instance = all->flow->workflow->stream.frames->unit;
    if ((double)(all->capacity + all->flow->head) * (double)source->frame_bytes >
        (double)all->options.host_memory / 2)
        mr_fail(self->unit,
                "the workflow would hold %" G_GINT64_FORMAT
                " frames, which take more than half of the host's memory",
                all->capacity + all->flow->head);
}

static void release(void *memory)
{
    live_plan *self = *(live_plan **)memory;
    for (guint place = 0; place < self->outlets->len; place++)
        g_clear_pointer(&self->planned[place].totals, g_ptr_array_unref);
    g_free(self->planned);
    g_ptr_array_unref(self->shared);
    g_ptr_array_unref(self->states);
    g_ptr_array_unref(self->outlets);
    g_hash_table_unref(self->steady);
    graph_free(self->first_graph);
    flow_free(self->flow);
    g_free(self);
}

static live_plan *live_plan_new(const mr_workflow *workflow, const staging_options *options)
{
    live_plan *self = g_new(live_plan, 1);
    *self = (live_plan){
        flow_new(workflow, NULL),
        .workers = LIVE_WORKERS,
        .steady = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .states = g_ptr_array_new(),
        .shared = g_ptr_array_new_with_free_func((GDestroyNotify)shared_graph_free),
        .first_graph = graph_new(),
        .options = *options,
        .traits = options->devices[0],
    };
    self->options.devices = &self->traits;
    self->options.device_count = 1;
    self->outlets = outlets_new(self->flow);
    self->planned = g_new0(outlet_plan, self->outlets->len + 1);
    return self;
}

staging *live_staging_new(const mr_workflow *workflow, const staging_options *options,
                          mr_error **error)
{
    live_plan *all = live_plan_new(workflow, options);
    const uint64_t room = staging_usable_bytes(all->traits);
    g_autoptr(GPtrArray) stores = g_ptr_array_new_with_free_func(store_free);
    planner self = {all, &all->flow->unit, stores,
                    MIN(options->memory ? options->memory : room, room) /
                        MAX(all->outlets->len, 1)};
    g_autoptr(GPtrArray) sinks = steady_store(all, stores);
    g_autoptr(staging) stages = staging_new(all->first_graph, sinks, &all->options, error);
    if (!stages) {
        release(&all);
        return NULL;
    }
    *(live_plan **)graph_allocate(stages->graph, sizeof(live_plan *), release) = stages->live = all;
    for (guint place = 0; place < all->outlets->len && !mr_failed(self.unit); place++) {
        outlet_plan *work = &all->planned[place];
        *work = (outlet_plan){all->outlets->pdata[place], stage_new()};
        work->outlet->lag = g_array_index(live_source_of(workflow)->lags, int64_t, place);
        work->stage->split =
            g_strdup_printf("the stream of %s", unit_instance_name(workflow->stream.frames->unit));
        g_ptr_array_add(stages->stages, work->stage);
        plan_outlet(&self, work);
    }
    for (guint place = 0; place < all->outlets->len && !mr_failed(self.unit); place++)
        all->planned[place].stage->workers = all->workers;
    if (!mr_failed(self.unit))
        size_ring(&self);
    g_ptr_array_extend_and_steal(stages->stores, g_steal_pointer(&stores));
    if (!mr_failed(self.unit))
        return g_steal_pointer(&stages);
    error_move(error, g_steal_pointer(&self.unit->error));
    return NULL;
}
