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

/* A region, and the targets that have joined its first one. */
typedef struct {
    divider *divider;
    const candidate *choice;
    GArray *companions;
    region *work;
    int64_t extent;
    int tried;
} party;

/* A target joins if it shares work with the region, and needs nothing more. */
static bool joins(party *self, region_target other)
{
    g_array_append_val(self->companions, other);
    g_autoptr(region) alone =
        region_new(self->divider->staging->graph, &other, 1, self->choice->whole_bytes);
    g_autoptr(region) both = region_for(self->divider, self->choice, self->companions);
    if (missing_from(self->divider, both) ||
        both->pieces->len >= self->work->pieces->len + alone->pieces->len) {
        g_array_set_size(self->companions, self->companions->len - 1);
        return false;
    }
    region_free(self->work);
    self->work = g_steal_pointer(&both);
    return true;
}

static void invite_sinks(party *self)
{
    const GPtrArray *roots = self->divider->roots;
    const node *first = self->choice->target.value;
    for (guint place = self->divider->first_root;
         place < roots->len && self->tried < MAX_COMPANIONS; place++) {
        node *sink = roots->pdata[place];
        /* Holders would wait for each other at a sink that takes its blocks in order. */
        if (!sink || sink == first || !node_is_sink(sink) || sink->operand_count == 0 ||
            !spread_of(sink) != !spread_of(first))
            continue;
        self->tried++;
        for (int axis = 0; axis < sink->operands[0]->shape.rank; axis++) {
            if (sink->operands[0]->shape.extent[axis] == self->extent &&
                sink_takes_slabs(sink, axis) && joins(self, (region_target){sink, axis, -1}))
                break;
        }
    }
}

/* Makes what a target lacks, for as long as that takes no pass over large data. */
static void prepare(party *self, region_target other)
{
    for (node *missing = other.value; missing;) {
        g_autoptr(region) alone =
            region_new(self->divider->staging->graph, &other, 1, self->choice->whole_bytes);
        missing = missing_from(self->divider, alone);
        if (missing && !(is_made_of_small(self->divider, missing) &&
                         produce_whole(self->divider, missing, true)))
            return;
    }
}

static void invite_fold(party *self, node *task)
{
    for (int operand = 0; operand < task->operand_count; operand++) {
        const node *data = task->operands[operand];
        for (int axis = 0; is_large(self->divider, data) && axis < data->shape.rank; axis++) {
            axis_link link;
            if (data->shape.extent[axis] != self->extent ||
                !axes_link(task, operand, axis, &link) || !link.combine)
                continue;
            self->tried++;
            const region_target other = {task, axis, operand};
            prepare(self, other);
            if (joins(self, other))
                return;
        }
    }
}

/* The other tasks that combine partial results, and do not wait for the first one. */
static void invite_folds(party *self)
{
    const divider *owner = self->divider;
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint place = owner->first_root; place < owner->roots->len; place++) {
        if (owner->roots->pdata[place])
            g_ptr_array_add(roots, owner->roots->pdata[place]);
    }
    g_autoptr(GPtrArray) order = graph_order(owner->staging->graph, roots);
    g_autofree bool *waits = NODE_TABLE(bool, owner->staging->graph);
    for (guint place = 0; place < order->len && self->tried < MAX_COMPANIONS; place++) {
        node *each = order->pdata[place];
        waits[each->id] = each == self->choice->target.value || each->loop || each->gate;
        for (int operand = 0; operand < each->operand_count; operand++)
            waits[each->id] |= waits[each->operands[operand]->id];
        if (!waits[each->id] && node_is_task(each) && each->result_count &&
            !is_large(owner, each->results[0]))
            invite_fold(self, each);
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

static bool add_chunked(divider *self, const candidate *choice, const GArray *companions,
                        region *work)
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
        if (target->combines) {
            combine_partials(self,
                             place ? &g_array_index(companions, region_target, place - 1)
                                   : &choice->target,
                             (node **)stored->pdata + next);
            next += target->value->result_count;
        } else if (node_is_sink(target->value)) {
            strike_root(self, target->value);
        } else {
            node_become(self->staging->graph, target->value, stored->pdata[next++]);
        }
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
    party all = {self, choice, companions, region_for(self, choice, NULL),
                 ((const piece *)work->targets->pdata[0])->extent};
    if (node_is_sink(choice->target.value))
        invite_sinks(&all);
    else if (choice->target.operand >= 0)
        invite_folds(&all);
    g_autoptr(region) shared = all.work;
    node *costly = costly_to_repeat(self, shared);
    costly = costly ? costly : amid_wide_halo(self, work);
    if (costly)
        return produce(self, costly) && produce_in_chunks(self, choice);
    return (companions->len && add_chunked(self, choice, companions, shared)) ||
           add_chunked(self, choice, companions, work);
}
