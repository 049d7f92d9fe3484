/* Streams one target along one axis, after the stages that make what that axis cannot reach. */
#include "engine/stream/candidates.h"

enum { MAX_COMPANIONS = 16 };

/* Something that the region needs and that no stage has made yet, or NULL. */
static node *missing_from(const divider *self, const region *work)
{
    const double chunks = chunks_for(self, work);
    /* The earliest first, so that each link of a chain finds the one before in a store. */
    for (guint place = work->wholes->len; place-- > 0;) {
        if (!is_at_hand(self, work->wholes->pdata[place]))
            return work->wholes->pdata[place];
    }
    for (guint place = work->pieces->len; place-- > 0;) {
        const piece *each = work->pieces->pdata[place];
        /* A store can be read in any shape, and then in chunks of any length. */
        const bool is_reshaped = each->multiple > 1 && store_behind(node_base(each->value));
        if (is_reshaped || (needs_store(work, each, chunks) && !store_behind(each->value)))
            return each->value;
    }
    return NULL;
}

/* Later sinks that share work with a region, and need nothing more, join its stage. */
static void find_companions(const divider *self, const candidate *choice, region **work,
                            GArray *companions)
{
    const int64_t extent = ((const piece *)(*work)->targets->pdata[0])->extent;
    for (guint place = self->first_root, tried = 0;
         place < self->roots->len && tried < MAX_COMPANIONS; place++) {
        node *sink = self->roots->pdata[place];
        if (!sink || sink == choice->target.value || !node_is_sink(sink) ||
            sink->operand_count == 0)
            continue;
        /* Holders would wait for each other at a sink that takes its blocks in order. */
        if (!spread_of(sink) != !spread_of(choice->target.value))
            continue;
        tried++;
        for (int axis = 0; axis < sink->operands[0]->shape.rank; axis++) {
            if (sink->operands[0]->shape.extent[axis] != extent || !sink_takes_slabs(sink, axis))
                continue;
            const region_target other = {sink, axis, -1};
            g_array_append_val(companions, other);
            g_autoptr(region) alone =
                region_new(self->staging->graph, &other, 1, choice->whole_bytes);
            g_autoptr(region) both = region_for(self, choice, companions);
            if (!missing_from(self, both) &&
                both->pieces->len < (*work)->pieces->len + alone->pieces->len) {
                region_free(*work);
                *work = g_steal_pointer(&both);
                break;
            }
            g_array_set_size(companions, companions->len - 1);
        }
    }
}

/* The task's results become folds of their chunks' partial results. */
static void combine_partials(divider *self, const region_target *target, node **partials)
{
    const node *task = target->value;
    axis_link link;
    axes_link(task, target->operand, target->axis, &link);
    self->unit.instance = task->unit;
    for (int port = 0; port + link.combine->count <= task->result_count;
         port += link.combine->count)
        fold_values(&self->unit, link.combine, 1, partials + port);
    for (int port = 0; port < task->result_count && !mr_failed(&self->unit); port++)
        node_become(self->staging->graph, task->results[port], partials[port]);
}

static const store *gate_of(const region *work)
{
    node *gate = ((const piece *)work->targets->pdata[0])->value->gate;
    for (guint place = 0; place < work->targets->len; place++) {
        const node *target = ((const piece *)work->targets->pdata[place])->value;
        if (!gate || !node_is_sink(target) || target->gate != gate)
            return NULL;
    }
    return store_behind(node_base(gate));
}

static bool add_chunked(divider *self, const candidate *choice, region *work)
{
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    stage *found = stage_in_chunks(self, work, stored);
    if (!found)
        return false;
    found->content = content_of_chunks(self->staging, work, choice->target.operand, found->chunks);
    found->gate = gate_of(work);
    g_ptr_array_add(self->staging->stages, found);
    for (guint place = 0, next = 0; place < work->targets->len; place++) {
        const piece *target = work->targets->pdata[place];
        if (target->combines)
            combine_partials(self, &choice->target, (node **)stored->pdata);
        else if (node_is_sink(target->value))
            strike_root(self, target->value);
        else
            node_become(self->staging->graph, target->value, stored->pdata[next++]);
    }
    return true;
}

bool produce_in_chunks(divider *self, const candidate *choice)
{
    g_autoptr(region) work = region_for(self, choice, NULL);
    for (node *missing = missing_from(self, work); missing; missing = missing_from(self, work)) {
        if (!produce(self, missing))
            return false;
        region_free(work);
        work = region_for(self, choice, NULL);
    }
    g_autoptr(GArray) companions = g_array_new(FALSE, FALSE, sizeof(region_target));
    g_autoptr(region) shared = region_for(self, choice, NULL);
    if (node_is_sink(choice->target.value))
        find_companions(self, choice, &shared, companions);
    node *costly = costly_to_repeat(self, shared);
    costly = costly ? costly : amid_wide_halo(self, work);
    if (costly)
        return produce(self, costly) && produce_in_chunks(self, choice);
    return (companions->len && add_chunked(self, choice, shared)) ||
           add_chunked(self, choice, work);
}
