/* The derivative of a loop, with memory that grows with the square root of its passes.
 *
 * The passes are cut into stretches. One run through them records the state at the start of each.
 * Then, from the last stretch to the first, each runs again and records its passes, and a backward
 * loop takes the gradients through those. Only what that loop reads is recorded or run again. */
#include "engine/grad/body.h"
#include "engine/grad/sweep.h"
#include "engine/graph/structure.h"

#include <math.h>

typedef struct {
    mr_unit *unit;
    sweep *around;
    node *loop;
    int count;          /* of its carried values and records, without the counter */
    int64_t span;       /* of a stretch */
    bool is_even;       /* all stretches are that long, and their number is known */
    node *passes;       /* that ran */
    bool *is_active;    /* by place: the gradient needs it, and it depends on the inputs */
    GPtrArray *outside; /* the active values that the body uses */
} reverser;

/* A loop while it is being built. */
typedef struct {
    loop_frame *frame;
    node *counter;
    GPtrArray *starts, *presents, *nexts;
} builder;

static builder loop_begin(mr_unit *unit, int64_t count)
{
    builder self = {frame_new(unit, count, 0, 0), NULL, g_ptr_array_new(), g_ptr_array_new(),
                    g_ptr_array_new()};
    self.counter = loop_carried(unit, self.frame, 0, mr_literal_integer(unit, 0));
    unit->loop = self.frame;
    return self;
}

static node *carry(mr_unit *unit, builder *self, node *start)
{
    node *present = loop_carried(unit, self->frame, (int)self->starts->len, start);
    if (present && start)
        present->is_wide = start->is_wide;
    g_ptr_array_add(self->starts, start);
    g_ptr_array_add(self->presents, present);
    return present;
}

/* Records come after all that is carried, and its next values. */
static void record(mr_unit *unit, builder *self, node *row)
{
    g_ptr_array_add(self->starts, mr_literal_integer(unit, 0));
    g_ptr_array_add(self->nexts, loop_record(unit, row, self->counter));
    self->frame->record_count++;
}

/* Gives the results. The loop makes `length` passes, or all of them if that is NULL. */
static GPtrArray *loop_end(mr_unit *unit, builder *self, node *length)
{
    node *next = MR_EXPR(unit, "a + 1", self->counter);
    node *until = length ? MR_EXPR(unit, "a + 1 >= b", self->counter, length) : NULL;
    if (self->counter)
        self->counter->carried.place = (int)self->starts->len;
    g_ptr_array_add(self->starts, mr_literal_integer(unit, 0));
    g_ptr_array_add(self->nexts, next);
    self->frame->carried_count = (int)self->starts->len;
    self->frame->has_until = length;
    unit->loop = self->frame->outer;
    GPtrArray *results = g_ptr_array_new();
    g_ptr_array_set_size(results, self->frame->carried_count);
    if (!mr_failed(unit))
        loop_close(unit, self->frame, (node **)self->starts->pdata, (node **)self->nexts->pdata,
                   until, NULL, (node **)results->pdata);
    g_ptr_array_unref(self->starts);
    g_ptr_array_unref(self->presents);
    g_ptr_array_unref(self->nexts);
    return results;
}

static node *row_at(mr_unit *unit, node *rows, node *index)
{
    mr_shape shape = {MAX(mr_value_shape(rows).rank - 1, 0)};
    mr_place places[MR_MAX_RANK] = {{.index = index}};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.extent[axis] = rows->shape.extent[axis + 1];
        places[axis + 1] = (mr_place){axis, 0, 1};
    }
    return mr_view(unit, rows, shape, places);
}

static bool is_state(const reverser *self, int place)
{
    return !loop_is_record(self->loop->task->loop.frame, place);
}

static int own_place(const reverser *self, const node *value)
{
    const bool is_own =
        value->kind == NODE_CARRIED && value->carried.loop == self->loop->task->loop.frame;
    return is_own && value->carried.place < self->count ? value->carried.place : -1;
}

/* Adds to `places` those on which they depend from pass to pass, and gives the order of it all. */
static GPtrArray *close_over(const reverser *self, bool *places, node_lister *list)
{
    for (;;) {
        g_autoptr(GPtrArray) order = body_order(self->unit->graph, self->loop, places, list);
        bool grew = false;
        for (guint each = 0; each < order->len; each++) {
            const int place = own_place(self, order->pdata[each]);
            grew |= place >= 0 && !places[place];
            if (place >= 0)
                places[place] = true;
        }
        if (!grew)
            return g_steal_pointer(&order);
    }
}

static void mark_active(const reverser *self, const GPtrArray *order, GHashTable *active)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    for (guint each = 0; each < order->len; each++) {
        node *value = order->pdata[each];
        const int place = own_place(self, value);
        g_ptr_array_set_size(causes, 0);
        if (body_has(self->loop, value))
            list_causes(self->unit->graph, value, causes, NULL);
        bool is_active = place >= 0
                             ? self->is_active[place]
                             : !body_has(self->loop, value) && sweep_is_active(self->around, value);
        for (guint cause = 0; cause < causes->len; cause++)
            is_active |= g_hash_table_contains(active, causes->pdata[cause]);
        if (is_active && g_hash_table_add(active, value) && !body_has(self->loop, value))
            g_ptr_array_add(self->outside, value);
    }
}

static void find_active(reverser *self, node *const *seeds)
{
    g_autofree bool *is_useful = g_new0(bool, self->count + 1);
    for (int place = 0; place < self->count; place++)
        is_useful[place] = seeds[place];
    g_autoptr(GPtrArray) order = close_over(self, is_useful, list_causes);
    g_autoptr(GHashTable) active = g_hash_table_new(NULL, NULL);
    for (bool grew = true; grew;) {
        grew = false;
        mark_active(self, order, active);
        for (int place = 0; place < self->count; place++) {
            if (!is_useful[place] || self->is_active[place])
                continue;
            self->is_active[place] =
                sweep_is_active(self->around, loop_start(self->loop, place)) ||
                g_hash_table_contains(active, loop_passed_on(self->loop, place));
            grew |= self->is_active[place];
        }
    }
}

static bool carries_gradient(const reverser *self, int place)
{
    return self->is_active[place] && is_state(self, place) &&
           type_has_gradients(self->loop->results[place]->type);
}

/* A span that divides the count spares the loops their tests. */
static void choose_span(reverser *self)
{
    const int64_t count = self->loop->task->loop.count, root = (int64_t)ceil(sqrt((double)count));
    self->span = root;
    for (int64_t off = 0; !self->is_even && off <= MIN(root / 2 + 1, 1 << 16); off++) {
        const int64_t span = count % (root + off) == 0 ? root + off : MAX(root - off / 2, 1);
        self->is_even = count % span == 0 && !loop_until(self->loop);
        self->span = self->is_even ? span : root;
    }
    self->passes = loop_until(self->loop) ? self->loop->results[self->count]
                                          : mr_literal_integer(self->unit, count);
}

static builder begin_stretches(const reverser *self)
{
    return loop_begin(self->unit, (self->loop->task->loop.count - 1) / self->span + 1);
}

static node *stretch_count(const reverser *self)
{
    return MR_EXPR(self->unit, "(a - 1) // b + 1", self->passes,
                   mr_literal_integer(self->unit, self->span));
}

static GPtrArray *end_stretches(const reverser *self, builder *stretches)
{
    return loop_end(self->unit, stretches, loop_until(self->loop) ? stretch_count(self) : NULL);
}

/* Or NULL if it is the span. */
static node *stretch_length(const reverser *self, node *stretch)
{
    return self->is_even ? NULL
                         : MR_EXPR(self->unit, "min(a - b * c, c)", self->passes, stretch,
                                   mr_literal_integer(self->unit, self->span));
}

static node *pass_number(const reverser *self, node *stretch, node *within)
{
    return MR_EXPR(self->unit, "a * b + c", stretch, mr_literal_integer(self->unit, self->span),
                   within);
}

/* Runs a stretch from `states`, which are NULL by the places that are left out. Gives the states
 * at its end, and then the records of the places that have an entry in `rows`. */
static GPtrArray *run_stretch(const reverser *self, node *stretch, node *const *states,
                              node *const *rows)
{
    mr_unit *unit = self->unit;
    builder passes = loop_begin(unit, self->span);
    g_autofree node **presents = g_new0(node *, self->count + 1);
    for (int place = 0; place < self->count; place++) {
        if (!states[place])
            continue;
        presents[place] = carry(unit, &passes, states[place]);
        g_ptr_array_add(passes.nexts, loop_next(self->loop, place));
    }
    presents[self->count] = pass_number(self, stretch, passes.counter);
    body_copy(unit, self->loop, presents, passes.nexts);
    for (int place = 0; rows && place < self->count; place++)
        if (rows[place])
            record(unit, &passes, presents[place]);
    return loop_end(unit, &passes, stretch_length(self, stretch));
}

/* Replaces the states that are not NULL with their values at the start of each stretch. */
static void keep_checkpoints(const reverser *self, node **states)
{
    mr_unit *unit = self->unit;
    builder stretches = begin_stretches(self);
    for (int place = 0; place < self->count; place++)
        states[place] = states[place] ? carry(unit, &stretches, states[place]) : NULL;
    const guint count = stretches.presents->len;
    g_autoptr(GPtrArray) ends = run_stretch(self, stretches.counter, states, NULL);
    for (guint each = 0; each < count; each++)
        g_ptr_array_add(stretches.nexts, ends->pdata[each]);
    for (guint each = 0; each < count; each++)
        record(unit, &stretches, stretches.presents->pdata[each]);
    g_autoptr(GPtrArray) results = end_stretches(self, &stretches);
    for (int place = 0, next = (int)count; place < self->count; place++)
        states[place] = states[place] ? results->pdata[next++] : NULL;
}

static void list_new_needs(const graph *owner, const node *value, GPtrArray *into, void *floor)
{
    if (value->id >= *(int *)floor)
        list_needs(owner, value, into, NULL);
}

/* Makes the records that the backward passes of a stretch, which gave `results`, turn out to read.
 * `rows` holds their placeholders. */
static void fill_records(const reverser *self, node *stretch, node **rows, const GPtrArray *results,
                         int floor)
{
    mr_unit *unit = self->unit;
    g_autoptr(GPtrArray) order = order_by(unit->graph, results, list_new_needs, &floor);
    g_autofree bool *is_run = g_new0(bool, self->count + 1);
    g_autofree node **states = g_new0(node *, self->count + 1);
    guint read = 0;
    for (int place = 0; place < self->count; place++) {
        is_run[place] = rows[place] && g_ptr_array_find(order, rows[place], NULL);
        rows[place] = is_run[place] ? rows[place] : NULL;
        read += is_run[place];
    }
    if (read == 0)
        return;
    g_ptr_array_unref(close_over(self, is_run, list_needs));
    for (int place = 0; place < self->count; place++)
        states[place] = is_run[place] ? loop_start(self->loop, place) : NULL;
    const loop_frame *stretches = unit->loop;
    unit->loop = stretches->outer;
    keep_checkpoints(self, states);
    unit->loop = stretches;
    for (int place = 0; place < self->count; place++)
        states[place] = states[place] ? row_at(unit, states[place], stretch) : NULL;
    g_autoptr(GPtrArray) records = run_stretch(self, stretch, states, rows);
    for (int place = 0, next = (int)(records->len - 1 - read); place < self->count; place++)
        if (rows[place])
            placeholder_fill(unit->graph, rows[place], records->pdata[next++]);
}

/* Takes the gradients that `back` carries through one pass, which starts from `presents`. Gives
 * that pass's part of the gradient of each value from outside. */
static node **pull_pass(const reverser *self, builder *back, node *const *presents,
                        node *const *seeds, int floor)
{
    mr_unit *unit = self->unit;
    g_autoptr(GPtrArray) outputs = g_ptr_array_new(), given = g_ptr_array_new();
    g_autoptr(GPtrArray) inputs = g_ptr_array_copy(self->outside, NULL, NULL);
    for (int place = 0, carried = 0; place < self->count; place++) {
        if (!self->is_active[place])
            continue;
        g_ptr_array_add(outputs, loop_passed_on(self->loop, place));
        g_ptr_array_add(given, carries_gradient(self, place) ? back->presents->pdata[carried++]
                               : seeds[place] ? row_at(unit, seeds[place], presents[self->count])
                                              : NULL);
        if (is_state(self, place))
            g_ptr_array_add(inputs, presents[place]);
    }
    body_copy(unit, self->loop, presents, outputs);
    node **gradients = g_new0(node *, inputs->len + 1);
    sweep_run(unit, floor, outputs, (node **)given->pdata, inputs, gradients);
    for (guint each = self->outside->len; each < inputs->len && !mr_failed(unit); each++) {
        const node *present = inputs->pdata[each];
        if (type_has_gradients(present->type))
            g_ptr_array_add(back->nexts,
                            gradients[each] ? gradients[each] : zeros_like(unit, present));
    }
    return gradients;
}

/* Gives `stretches` its next values, and `targets` the values whose gradients it adds up. */
static void pull_stretch(const reverser *self, builder *stretches, node *const *seeds,
                         GPtrArray *targets)
{
    mr_unit *unit = self->unit;
    node *stretch = MR_EXPR(unit, "a - 1 - b", stretch_count(self), stretches->counter);
    node *length = stretch_length(self, stretch);
    const int floor = (int)unit->graph->nodes->len;
    builder back = loop_begin(unit, self->span);
    for (guint each = 0; each < stretches->presents->len; each++)
        carry(unit, &back, stretches->presents->pdata[each]);
    node *within = MR_EXPR(unit, "a - 1 - b",
                           length ? length : mr_literal_integer(unit, self->span), back.counter);
    g_autofree node **rows = g_new0(node *, self->count + 1);
    g_autofree node **presents = g_new0(node *, self->count + 1);
    for (int place = 0; place < self->count && is_state(self, place) && !mr_failed(unit); place++) {
        const node *state = self->loop->results[place];
        rows[place] = placeholder_new(unit, state->type, record_shape(unit, self->span, state),
                                      MR_VALUES(stretch));
        if (rows[place])
            rows[place]->is_wide = state->is_wide;
        presents[place] = row_at(unit, rows[place], within);
    }
    presents[self->count] = pass_number(self, stretch, within);
    g_autofree node **parts =
        mr_failed(unit) ? NULL : pull_pass(self, &back, presents, seeds, floor);
    for (guint each = 0; each < self->outside->len && !mr_failed(unit); each++) {
        if (!parts[each])
            continue;
        node *total = carry(unit, &back, carry(unit, stretches, zeros_like(unit, parts[each])));
        g_ptr_array_add(back.nexts, gradient_sum(unit, total, parts[each]));
        g_ptr_array_add(targets, self->outside->pdata[each]);
    }
    g_autoptr(GPtrArray) results = loop_end(unit, &back, length);
    for (guint each = 0; each + 1 < results->len; each++)
        g_ptr_array_add(stretches->nexts, results->pdata[each]);
    if (!mr_failed(unit))
        fill_records(self, stretch, rows, results, floor);
}

void pull_loop(mr_unit *unit, sweep *around, node *loop, node *const *seeds)
{
    const int count = loop->task->loop.carried_count - 1;
    g_autofree bool *is_active = g_new0(bool, count + 1);
    g_autoptr(GPtrArray) outside = g_ptr_array_new(), targets = g_ptr_array_new();
    reverser self = {unit, around, loop, count, .is_active = is_active, .outside = outside};
    if (loop->task->loop.count == 0) {
        for (int place = 0; place < count && is_state(&self, place); place++)
            sweep_give(around, loop_start(loop, place), seeds[place]);
        return;
    }
    find_active(&self, seeds);
    choose_span(&self);
    builder stretches = begin_stretches(&self);
    for (int place = 0; place < count; place++) {
        if (!carries_gradient(&self, place))
            continue;
        carry(unit, &stretches,
              seeds[place] ? seeds[place] : zeros_like(unit, loop->results[place]));
        g_ptr_array_add(targets, loop_start(loop, place));
    }
    pull_stretch(&self, &stretches, seeds, targets);
    g_autoptr(GPtrArray) results = end_stretches(&self, &stretches);
    for (guint each = 0; each < targets->len; each++)
        sweep_give(around, targets->pdata[each], results->pdata[each]);
}
