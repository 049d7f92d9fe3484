/* Follows an axis round a loop, from its next values back to its carried ones. */
#include "engine/stream/slicing.h"

enum { UNSEEN = -3 };

typedef struct {
    slicing *found;
    GHashTable *loops; /* by frame */
    GPtrArray *seen;   /* the nodes that have an axis, in the order in which they got it */
} search;

int slicing_axis(const slicing *self, const node *value)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(self->axes, value)) + UNSEEN;
}

static int64_t extent_of(const node *value, int axis)
{
    return (node_is_task(value) ? value->results[0] : value)->shape.extent[axis];
}

static reach reach_in(const slicing *self, const node *user, int operand)
{
    if (user->kind == NODE_LOOP) {
        const int count = user->task->loop.carried_count;
        return (reach){operand < 2 * count ? slicing_axis(self, user->results[operand % count])
                                           : REACH_WHOLE,
                       .slope = 1};
    }
    const int axis = slicing_axis(self, user);
    if (user->kind == NODE_RESULT || axis < 0)
        return (reach){axis, .slope = 1};
    return reach_of(user, operand, axis, extent_of(user, axis));
}

int slicing_operand_axis(const slicing *self, const node *user, int operand)
{
    return reach_in(self, user, operand).axis;
}

/* A value from outside may be taken in several ways, but one inside only in one. */
static bool assign(search *self, node *value, int axis)
{
    const bool is_outside =
        !value->loop && !(value->kind == NODE_RESULT && value->operands[0] == self->found->loop);
    const int known = slicing_axis(self->found, value);
    if (is_outside || known != UNSEEN || axis == REACH_TANGLED)
        return axis != REACH_TANGLED && (is_outside || known == axis);
    g_hash_table_insert(self->found->axes, value, GINT_TO_POINTER(axis - UNSEEN));
    g_ptr_array_add(self->seen, value);
    return true;
}

static bool spread(search *self, const node *value)
{
    const int axis = slicing_axis(self->found, value);
    if (value->kind == NODE_CARRIED) {
        const node *loop = g_hash_table_lookup(self->loops, value->carried.loop);
        return assign(self, loop->results[value->carried.place], axis);
    }
    if (value->kind == NODE_RESULT && value->operands[0]->kind == NODE_LOOP) {
        const node *loop = value->operands[0];
        return assign(self, loop_start(loop, value->port), axis) &&
               assign(self, loop_next(loop, value->port), axis) &&
               (!loop_until(loop) || assign(self, loop_until(loop), REACH_WHOLE)) &&
               (!loop->gate || assign(self, loop->gate, REACH_WHOLE));
    }
    for (int port = 0; axis >= 0 && port < value->result_count; port++) {
        const mr_shape shape = value->results[port]->shape;
        if (axis >= shape.rank || shape.extent[axis] != extent_of(value, axis))
            return false;
    }
    int links = 0;
    for (int operand = 0; operand < value->operand_count; operand++) {
        const reach how = reach_in(self->found, value, operand);
        links += how.axis >= 0;
        if (!assign(self, value->operands[operand], how.axis) ||
            (how.axis >= 0 && (how.slope != 1 || how.is_indexed)))
            return false;
    }
    const bool needs_link = axis >= 0 && (node_is_task(value) || value->kind == NODE_RESHAPE);
    return (!needs_link || links) && !scans_along(value, axis) &&
           (!value->gate || assign(self, value->gate, REACH_WHOLE));
}

/* Leaves no trace if it fails. */
static bool try_axis(search *self, node *result, int axis)
{
    const guint first = self->seen->len;
    bool holds = assign(self, result, axis);
    for (guint place = first; holds && place < self->seen->len; place++)
        holds = spread(self, self->seen->pdata[place]);
    while (!holds && self->seen->len > first)
        g_hash_table_remove(self->found->axes,
                            g_ptr_array_steal_index(self->seen, self->seen->len - 1));
    return holds;
}

/* Those on which no value that has an axis depends. */
static bool settle_results(search *self, const node *loop)
{
    for (int port = 0; port < loop->result_count; port++) {
        node *result = loop->results[port];
        bool holds = slicing_axis(self->found, result) != UNSEEN;
        for (int axis = 0; !holds && axis < result->shape.rank; axis++)
            holds =
                result->shape.extent[axis] == self->found->extent && try_axis(self, result, axis);
        if (!holds && !try_axis(self, result, REACH_WHOLE))
            return false;
    }
    return true;
}

static bool assign_all(slicing *found, int place, int axis)
{
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    search self = {found, loops, seen};
    const GPtrArray *body = found->body;
    for (guint each = 0; each <= body->len; each++) {
        const node *value = each < body->len ? body->pdata[each] : found->loop;
        if (value->kind == NODE_HOST ||
            (value->kind == NODE_LOOP && value->task->loop.frame->record_count))
            return false;
        if (value->kind == NODE_LOOP)
            g_hash_table_insert(loops, (void *)value->task->loop.frame, (void *)value);
    }
    bool holds =
        try_axis(&self, found->loop->results[place], axis) && settle_results(&self, found->loop);
    for (guint each = body->len; holds && each-- > 0;) {
        const node *value = body->pdata[each];
        holds = value->kind != NODE_LOOP || settle_results(&self, value);
    }
    return holds;
}

/* What the nodes that are sliced do along the axis. */
typedef struct {
    bool shifts, has_edges, has_checks, has_odd_inputs, has_odd_extents;
    double *reaches; /* by node: how many slices at a chunk's ends are spoilt */
} survey;

static void add_input(slicing *self, node *value, int axis, bool is_start)
{
    const sliced_input input = {value, axis};
    for (guint place = self->loop->result_count; !is_start && place < self->inputs->len; place++) {
        const sliced_input *known = &g_array_index(self->inputs, sliced_input, place);
        if (known->value == value && known->axis == axis)
            return;
    }
    g_array_append_val(self->inputs, input);
}

/* Gives the slices that the step from an operand spoils. */
static int64_t survey_step(slicing *self, survey *notes, const node *user, int operand)
{
    const reach how = reach_in(self, user, operand);
    node *used = user->operands[operand];
    if (!used->loop)
        add_input(self, used, how.axis, user == self->loop && operand < user->result_count);
    if (how.axis < 0 || node_is_task(used))
        return 0;
    const int64_t extent = used->shape.extent[how.axis];
    const int64_t own =
        user->kind == NODE_LOOP ? extent : extent_of(user, slicing_axis(self, user));
    const int64_t spoilt = how.is_padded ? MAX(-how.low, own - extent + how.low) : how.halo;
    self->is_scaled |= user->kind == NODE_RESHAPE && own != extent;
    self->wraps |= how.wraps;
    self->margin = MAX(self->margin, self->extent - MIN(own, extent));
    notes->shifts |= spoilt || (user->kind == NODE_VIEW && operand == 0 && own != extent);
    notes->has_edges |= spoilt && !how.wraps;
    notes->has_checks |= user->kind == NODE_CHECK;
    notes->has_odd_inputs |= (!used->loop || how.wraps) && extent != self->extent;
    notes->has_odd_extents |= own % self->extent || extent % self->extent;
    return spoilt;
}

static void survey_node(slicing *self, survey *notes, const node *user)
{
    const int starts = user->kind == NODE_LOOP ? user->result_count : user->operand_count;
    double before = 0, each_pass = 0;
    for (int operand = 0; operand < user->operand_count; operand++) {
        const double reached = (double)survey_step(self, notes, user, operand) +
                               notes->reaches[user->operands[operand]->id];
        double *most = operand < starts ? &before : &each_pass;
        *most = MAX(*most, reached);
    }
    if (user->gate && !user->gate->loop)
        add_input(self, user->gate, REACH_WHOLE, false);
    if (user->kind == NODE_LOOP)
        before += each_pass * (double)user->task->loop.count;
    notes->reaches[user->id] = before;
}

static bool survey_all(const graph *owner, slicing *self)
{
    g_autofree double *reaches = NODE_TABLE(double, owner);
    survey notes = {.reaches = reaches};
    bool carries_whole = false;
    int before = 0, after = 0; /* the most axes to either side, which one shape must hold */
    for (int port = 0; port < self->loop->result_count; port++) {
        const node *result = self->loop->results[port];
        const int axis = slicing_axis(self, result);
        survey_step(self, &notes, self->loop, port);
        carries_whole |= axis < 0 && port < self->loop->result_count - 1;
        before = MAX(before, axis);
        after = MAX(after, axis < 0 ? 0 : result->shape.rank - axis);
        if (before + after > MR_MAX_RANK ||
            (axis >= 0 && result->shape.extent[axis] != self->extent))
            return false;
    }
    for (guint place = 0; place < self->body->len; place++)
        survey_node(self, &notes, self->body->pdata[place]);
    for (int port = 0; port < self->loop->result_count; port++) {
        survey_step(self, &notes, self->loop, self->loop->result_count + port);
        self->reach = MAX(self->reach, reaches[loop_next(self->loop, port)->id]);
    }
    /* A check must not see a spoilt slice, nor one that stands in while the rest is computed. */
    return !(self->is_scaled && (notes.shifts || notes.has_odd_extents)) &&
           !(self->wraps && (notes.has_edges || notes.has_odd_inputs)) &&
           !(notes.has_checks && (notes.shifts || carries_whole)) &&
           2 * self->margin < self->extent;
}

static void release(void *memory)
{
    slicing *self = memory;
    g_ptr_array_unref(self->body);
    g_hash_table_unref(self->axes);
    g_array_unref(self->inputs);
}

const slicing *slicing_new(graph *owner, const node *loop, int place, int axis)
{
    if (loop->gate || loop->task->loop.has_until)
        return NULL;
    slicing *self = graph_allocate(owner, sizeof *self, release);
    *self = (slicing){loop, body_of(owner, loop), g_hash_table_new(NULL, NULL),
                      g_array_new(FALSE, FALSE, sizeof(sliced_input)),
                      loop->results[place]->shape.extent[axis]};
    return assign_all(self, place, axis) && survey_all(owner, self) ? self : NULL;
}
