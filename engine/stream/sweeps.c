/* Makes the stages of a swept loop. They read each carried value from one store, and write its next
 * value to another. */
#include "engine/stream/sweeps.h"

typedef struct {
    divider *divider;
    mr_unit *unit;
    const node *loop;
    swept_loop *swept;
    int count; /* of the carried values, without the counter */
} sweeper;

static store *store_for(const sweeper *self, const node *value)
{
    store *fresh = divider_new_store(self->divider, value->type, node_count(value));
    dealing_spread(self->divider, fresh);
    return fresh;
}

static node *present(const sweeper *self, int place)
{
    return store_source(self->unit, self->swept->carried[place], self->loop->results[place]->shape);
}

static void add_sink(const sweeper *self, store *into, node *value, GPtrArray *sinks)
{
    self->unit->instance = self->loop->unit;
    if (value)
        g_ptr_array_add(sinks, store_sink(self->unit, into, value->shape, value, 0, 0));
}

static bool divide_sinks(const sweeper *self, GPtrArray *sinks)
{
    divider *owner = self->divider;
    const guint outer = owner->first_root;
    owner->first_root = owner->roots->len;
    g_ptr_array_extend(owner->roots, sinks, NULL, NULL);
    if (!mr_failed(self->unit))
        divide(owner);
    g_ptr_array_set_size(owner->roots, (int)owner->first_root);
    owner->first_root = outer;
    return !mr_failed(self->unit);
}

/* A value that has been stored is read from there, which only a stand-in for it may be. */
static node *stand_in(const sweeper *self, node *value)
{
    return node_new(self->unit, &(node){.kind = NODE_RESHAPE,
                                        .type = value->type,
                                        .shape = value->shape,
                                        .operand_count = 1,
                                        .operands = &value});
}

static bool store_starts(const sweeper *self)
{
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    for (int place = 0; place < self->count; place++)
        add_sink(self, self->swept->carried[place], stand_in(self, loop_start(self->loop, place)),
                 sinks);
    if (self->loop->gate)
        add_sink(self, self->swept->gate, stand_in(self, self->loop->gate), sinks);
    return divide_sinks(self, sinks);
}

/* Each sweep can read such a file as well as it could a store. */
static bool is_plain_file(node *value)
{
    value = node_base(value);
    const node *task = value->kind == NODE_RESULT ? value->operands[0] : NULL;
    return task && node_is_source(task) && task->task->host.has_grain && !task->task->host.state &&
           mr_shape_count(task->task->host.grain) == 1;
}

static bool store_inputs(const sweeper *self, const GPtrArray *inputs)
{
    for (guint place = 0; place < inputs->len; place++) {
        node *input = inputs->pdata[place];
        const bool may_stay = is_plain_file(input) && (self->divider->dealing != DEALS_TO_DEVICES ||
                                                       !is_large(self->divider, input));
        if (!may_stay && !is_at_hand(self->divider, input) && !produce(self->divider, input))
            return false;
    }
    return true;
}

/* A sweep's stages change the nodes that they store. The work after the loop must not depend on
 * that, since there may be no sweep, so they get copies. */
static void copy_inputs(const sweeper *self, body_copier *copier, const GPtrArray *inputs)
{
    g_autoptr(GPtrArray) cone = graph_order(self->unit->graph, inputs);
    for (guint place = 0; place < cone->len; place++)
        copier_copy(copier, cone->pdata[place]);
}

static bool add_sliced_passes(const sweeper *self, const slicing *how, const GPtrArray *inputs,
                              int64_t passes)
{
    g_auto(body_copier) copier = copier_new(self->unit->graph, self->loop, NULL);
    copy_inputs(self, &copier, inputs);
    g_autofree node **taken = g_new(node *, how->inputs->len);
    g_autofree node **results = g_new0(node *, self->count + 1);
    for (int place = 0; place < (int)how->inputs->len; place++)
        taken[place] =
            place <= self->count
                ? present(self, place)
                : copier_find(&copier, g_array_index(how->inputs, sliced_input, place).value);
    if (!mr_failed(self->unit))
        sliced_loop_make(self->unit, how, passes, taken, results);
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    for (int place = 0; place < self->count; place++)
        add_sink(self, self->swept->nexts[place], results[place], sinks);
    return divide_sinks(self, sinks);
}

static int by_operand(const void *first, const void *second)
{
    return (*(node *const *)first)->operands[0]->id - (*(node *const *)second)->operands[0]->id;
}

static bool add_pass(const sweeper *self, const GPtrArray *body, const GPtrArray *inputs)
{
    const node *loop = self->loop;
    g_auto(body_copier) copier = copier_new(self->unit->graph, loop, NULL);
    copy_inputs(self, &copier, inputs);
    for (guint place = 0; place < body->len && !mr_failed(self->unit); place++) {
        node *each = body->pdata[place];
        self->unit->instance = loop->unit;
        if (each->kind == NODE_CARRIED && each->carried.loop == loop->task->loop.frame)
            g_hash_table_insert(copier.copies, each, present(self, each->carried.place));
        else
            copier_copy(&copier, each);
    }
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    for (int place = 0; place < self->count; place++)
        add_sink(self, self->swept->nexts[place], copier_find(&copier, loop_next(loop, place)),
                 sinks);
    if (mr_failed(self->unit))
        return false;
    /* One next value may be made of another, and then finds it in its store. */
    g_ptr_array_sort(sinks, by_operand);
    for (int place = loop_first_sink(loop); place < loop->operand_count; place++)
        g_ptr_array_add(sinks, copier_find(&copier, loop->operands[place]));
    add_sink(self, self->swept->until, copier_find(&copier, loop_until(loop)), sinks);
    loop_refresh(self->unit->graph, sinks);
    narrow_slices(self->divider, sinks, true);
    return divide_sinks(self, sinks);
}

static sweeper sweeper_new(divider *owner, const node *loop, int64_t passes)
{
    graph *into = owner->staging->graph;
    const sweeper self = {owner, &owner->unit, loop, graph_allocate(into, sizeof(swept_loop), NULL),
                          loop->result_count - 1};
    swept_loop *swept = self.swept;
    *swept = (swept_loop){loop, passes,
                          .carried =
                              graph_allocate(into, 2 * sizeof(store *) * loop->result_count, NULL),
                          .gate = loop->gate ? store_for(&self, loop->gate) : NULL,
                          .until = loop_until(loop) ? store_for(&self, loop_until(loop)) : NULL};
    swept->nexts = swept->carried + loop->result_count;
    for (int place = 0; place <= self.count; place++) {
        swept->carried[place] = store_for(&self, loop->results[place]);
        swept->nexts[place] = place < self.count ? store_for(&self, loop->results[place]) : NULL;
    }
    return self;
}

bool produce_by_sweeps(divider *owner, node *loop, const slicing *how, int64_t passes)
{
    const sweeper self = sweeper_new(owner, loop, passes);
    const GPtrArray *stages = owner->staging->stages;
    swept_loop *swept = self.swept;
    g_autoptr(GPtrArray) body = body_of(owner->staging->graph, loop);
    g_autoptr(GPtrArray) inputs = body_inputs(loop, body);
    if (!store_inputs(&self, inputs) || !store_starts(&self))
        return false;
    swept->first = stages->len;
    if (!(how ? add_sliced_passes(&self, how, inputs, passes) : add_pass(&self, body, inputs)))
        return false;
    swept->rest = stages->len;
    const int64_t rest = loop->task->loop.count % passes;
    if (how && rest && !add_sliced_passes(&self, how, inputs, rest))
        return false;
    swept->end = stages->len;
    stage *first = stages->pdata[swept->first];
    swept->inner = first->loop;
    first->loop = swept;
    strike_root(owner, loop);
    for (int place = 0; place <= self.count; place++)
        node_become(owner->staging->graph, loop->results[place], present(&self, place));
    return !mr_failed(self.unit);
}
