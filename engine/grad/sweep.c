/* Visits each node after all its users, and hands its gradient to the rule for its kind. */
#include "engine/grad/sweep.h"

#include "engine/grad/body.h"
#include "engine/graph/structure.h"

/* A closed gate leaves rubbish in the values behind it, and so in their gradients. Those count
 * only while their `gate` holds, and are otherwise zero. */
typedef struct {
    node *value, *gate;
} gated;

typedef struct {
    gated gradient;
    bool is_input, is_active, is_needed;
} visit;

struct sweep {
    mr_unit *unit;
    int floor;
    GHashTable *visits; /* by node */
    node *base_gate;    /* of the whole sweep, or NULL */
    node *gate;         /* of the gradient that a rule is handing on, or NULL */
};

static visit *visit_of(const sweep *self, const node *value)
{
    return g_hash_table_lookup(self->visits, value);
}

bool sweep_is_active(const sweep *self, const node *value)
{
    const visit *own = visit_of(self, value);
    return own && own->is_active;
}

bool sweep_wants(const sweep *self, const node *value)
{
    return sweep_is_active(self, value) && type_has_gradients(value->type);
}

bool sweep_may_skip(const sweep *self, const node *value)
{
    const visit *own = visit_of(self, value);
    return own && own->is_needed && !own->is_input && !derivation_of(self->unit->graph, value);
}

node *zeros_like(mr_unit *unit, const node *value)
{
    double nothing[2] = {0, 0};
    return mr_broadcast(unit, mr_constant(unit, &(mr_array){value->type, MR_SCALAR, nothing}),
                        value->shape);
}

node *gradient_sum(mr_unit *unit, node *first, node *second)
{
    if (!first || !second)
        return first ? first : second;
    return mr_cast(unit, MR_EXPR(unit, "a + b", first, second), first->type);
}

node *sum_over(mr_unit *unit, node *value, unsigned axes)
{
    if (!value || !axes)
        return value;
    return mr_fold(unit, MR_FOLD_SUM, axes, mr_cast(unit, value, mr_type_inexact(value->type)));
}

/* Gives a part the type and the shape of the value whose gradient it is. */
static node *fitted(mr_unit *unit, node *part, const node *value)
{
    mr_shape both = value->shape;
    if (part && mr_type_is_complex(part->type) && !mr_type_is_complex(value->type))
        part = MR_EXPR(unit, "real(a)", part);
    if (part && !mr_shape_broadcast(part->shape, value->shape, &both))
        mr_fail(unit, "its derivative gives the shape %s for a value of shape %s",
                mr_shape_text(part->shape).text, mr_shape_text(value->shape).text);
    unsigned repeated = 0;
    for (int axis = 0, own = value->shape.rank - both.rank; axis < both.rank; axis++, own++)
        repeated |= (unsigned)(both.extent[axis] != (own < 0 ? 1 : value->shape.extent[own]))
                    << axis;
    part = sum_over(unit, mr_broadcast(unit, part, both), repeated);
    return mr_cast(unit, mr_reshape(unit, part, value->shape), value->type);
}

/* A gate holds only if the first half of its `and` does. That is how gates nest. */
static node *outer_gate(const node *gate)
{
    return gate->kind == NODE_OPERATION && gate->operation == OP_AND ? gate->operands[0] : NULL;
}

static node *common_gate(node *first, node *second)
{
    for (; first; first = outer_gate(first)) {
        for (node *each = second; each; each = outer_gate(each))
            if (each == first)
                return first;
    }
    return NULL;
}

/* A gradient as it is wherever a wider gate holds. */
static node *within(mr_unit *unit, gated gradient, const node *gate)
{
    if (!gradient.value || !gradient.gate || gradient.gate == gate)
        return gradient.value;
    return gate_choose(unit, gradient.gate, gradient.value, zeros_like(unit, gradient.value));
}

static void add_part(sweep *self, node *value, gated part)
{
    if (!part.value || !sweep_wants(self, value))
        return;
    mr_unit *unit = self->unit;
    gated *total = &visit_of(self, value)->gradient;
    part.value = fitted(unit, part.value, value);
    node *gate = total->value ? common_gate(total->gate, part.gate) : part.gate;
    *total =
        (gated){gradient_sum(unit, within(unit, *total, gate), within(unit, part, gate)), gate};
}

void sweep_give(sweep *self, node *value, node *part)
{
    add_part(self, value, (gated){part, self->gate});
}

void sweep_give_gated(sweep *self, node *open, node *part, node *gate)
{
    add_part(self, open, (gated){within(self->unit, (gated){part, self->gate}, NULL), gate});
}

void refuse_derivative(mr_unit *unit, const node *value, const node *cause)
{
    const char *by = cause ? mr_format(unit, " by '%s'", unit_instance_name(cause->unit)) : "";
    mr_fail(
        unit,
        "the gradient has to pass through '%s' (%s), which %s derivative%s; to treat its result "
        "as a constant, wrap it in stop_gradient()",
        unit_instance_name(value->unit), unit_instance_type(value->unit),
        unit_instance_runs_code(value->unit) ? "declares no" : "has no", by);
}

/* The values of other units that a derivation's value comes from, but that it does not name. */
static void list_unnamed(const node *value, const derivation *declared, GPtrArray *into)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (int place = 0; place < declared->input_count; place++)
        g_hash_table_add(seen, declared->inputs[place]);
    g_ptr_array_add(own, (node *)value);
    for (guint next = 0; next < own->len; next++) {
        const node *user = own->pdata[next];
        for (int place = 0; place < user->operand_count; place++) {
            node *used = user->operands[place];
            if (g_hash_table_add(seen, used))
                g_ptr_array_add(used->unit == value->unit ? own : into, used);
        }
    }
}

void list_causes(const graph *owner, const node *value, GPtrArray *into, G_GNUC_UNUSED void *unused)
{
    const derivation *declared = derivation_of(owner, value);
    if (declared) {
        for (int place = 0; place < declared->input_count; place++)
            g_ptr_array_add(into, declared->inputs[place]);
        if (declared->rule)
            list_unnamed(value, declared, into);
    } else if (value->kind == NODE_LOOP) {
        body_list_causes(owner, value, into);
    } else {
        for (int place = 0; place < (value->kind == NODE_CHECK ? 1 : value->operand_count); place++)
            g_ptr_array_add(into, value->operands[place]);
    }
}

static void list_new_causes(const graph *owner, const node *value, GPtrArray *into, void *data)
{
    if (value->id >= ((const sweep *)data)->floor)
        list_causes(owner, value, into, NULL);
}

/* Through a value that a derivation says is the same, and that has been made since `floor`. */
static void pull_equivalent(sweep *self, int floor, const derivation *declared, node *equivalent,
                            node *seed)
{
    g_autoptr(GPtrArray) outputs = g_ptr_array_new(), inputs = g_ptr_array_new();
    g_ptr_array_add(outputs, equivalent);
    for (int place = 0; place < declared->input_count; place++) {
        node *input = declared->inputs[place];
        if (sweep_wants(self, input) && !g_ptr_array_find(inputs, input, NULL))
            g_ptr_array_add(inputs, input);
    }
    g_autofree node **gradients = g_new0(node *, inputs->len + 1);
    sweep_run(self->unit, floor, outputs, &seed, inputs, gradients);
    for (guint place = 0; place < inputs->len; place++)
        sweep_give(self, inputs->pdata[place], gradients[place]);
}

static void pull_declared(sweep *self, node *value, const derivation *declared, node *seed)
{
    mr_unit *unit = self->unit;
    const unit_instance *asker = unit->instance;
    const int floor = (int)unit->graph->nodes->len;
    g_autofree node **gradients = g_new0(node *, declared->input_count + 1);
    node *equivalent = NULL;
    /* The tasks that a rule makes read their unit's attributes. */
    unit->instance = value->unit;
    declared->rule(unit, &(mr_backward){declared->data, declared->inputs, value, seed, gradients,
                                        &equivalent});
    unit->instance = asker;
    if (equivalent)
        pull_equivalent(self, floor, declared, equivalent, seed);
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    list_causes(unit->graph, value, causes, NULL);
    for (int place = 0; place < (int)causes->len && !mr_failed(unit); place++) {
        node *cause = causes->pdata[place];
        if (place < declared->input_count && (equivalent || gradients[place]))
            sweep_give(self, cause, gradients[place]);
        else if (sweep_wants(self, cause))
            refuse_derivative(unit, value, cause);
    }
}

/* Built-in formulas that give integers are indices, which stay the same under a small change. */
static bool is_opaque(const node *value)
{
    if (value->kind == NODE_FORMULA)
        return !value->formula.is_choice &&
               (type_has_gradients(value->type) || unit_instance_runs_code(value->unit));
    return value->kind == NODE_DEVICE || value->kind == NODE_HOST;
}

static void enter_gate(sweep *self, node *gate)
{
    node *base = self->base_gate;
    self->gate = gate;
    self->unit->gate = base && gate && gate != base ? MR_EXPR(self->unit, "a and b", base, gate)
                       : gate                       ? gate
                                                    : base;
}

static void pull_results(sweep *self, node *loop)
{
    g_autofree gated *parts = g_new0(gated, loop->result_count);
    g_autofree node **seeds = g_new0(node *, loop->result_count);
    bool has_any = false;
    node *gate = NULL;
    for (int port = 0; port < loop->result_count; port++) {
        const visit *result = visit_of(self, loop->results[port]);
        if (!result || !result->gradient.value ||
            derivation_of(self->unit->graph, loop->results[port]))
            continue;
        parts[port] = result->gradient;
        gate = has_any ? common_gate(gate, parts[port].gate) : parts[port].gate;
        has_any = true;
    }
    enter_gate(self, gate);
    for (int port = 0; port < loop->result_count; port++)
        seeds[port] = within(self->unit, parts[port], gate);
    if (has_any)
        pull_loop(self->unit, self, loop, seeds);
}

static void pull(sweep *self, node *value, gated gradient)
{
    mr_unit *unit = self->unit;
    const derivation *declared = derivation_of(unit->graph, value);
    node *seed = gradient.value;
    if (!declared && is_opaque(value))
        refuse_derivative(unit, value, NULL);
    else if (value->kind == NODE_LOOP)
        pull_results(self, value);
    if (!seed || mr_failed(unit))
        return;
    enter_gate(self, gradient.gate);
    if (declared) {
        if (declared->rule)
            pull_declared(self, value, declared, seed);
    } else if (value->kind == NODE_OPERATION) {
        pull_operation(unit, self, value, seed);
    } else if (value->kind == NODE_FORMULA) {
        pull_choice(unit, self, value, seed);
    } else if (value->kind == NODE_VIEW) {
        pull_view(unit, self, value, seed);
    } else if (value->kind == NODE_PAD) {
        pull_pad(unit, self, value, seed);
    } else if (value->kind == NODE_RESHAPE) {
        sweep_give(self, value->operands[0], mr_reshape(unit, seed, value->operands[0]->shape));
    } else if (value->kind == NODE_CHECK) {
        sweep_give(self, value->operands[0], seed);
    } else if (value->kind == NODE_RESULT) {
        const node_kind task = value->operands[0]->kind;
        if (task == NODE_FOLD || task == NODE_SCAN || task == NODE_SCATTER)
            (task == NODE_FOLD   ? pull_fold
             : task == NODE_SCAN ? pull_scan
                                 : pull_scatter)(unit, self, value, seed);
    }
}

/* Gives whether any of a node's causes is active. */
static bool has_active_cause(const sweep *self, const node *value, GPtrArray *causes)
{
    g_ptr_array_set_size(causes, 0);
    list_new_causes(self->unit->graph, value, causes, (void *)self);
    for (guint place = 0; place < causes->len; place++)
        if (sweep_is_active(self, causes->pdata[place]))
            return true;
    return false;
}

void sweep_run(mr_unit *unit, int floor, const GPtrArray *outputs, node *const *seeds,
               const GPtrArray *inputs, node **gradients)
{
    if (mr_failed(unit))
        return;
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    sweep self = {unit, floor, visits, unit->gate};
    g_autoptr(GPtrArray) order = order_by(unit->graph, outputs, list_new_causes, &self);
    g_autofree visit *all = g_new0(visit, order->len + 1);
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    for (guint place = 0; place < order->len; place++)
        g_hash_table_insert(visits, order->pdata[place], &all[place]);
    for (guint place = 0; place < inputs->len; place++) {
        visit *own = visit_of(&self, inputs->pdata[place]);
        if (own)
            own->is_input = own->is_active = true;
    }
    for (guint place = 0; place < order->len; place++) {
        all[place].is_needed = has_active_cause(&self, order->pdata[place], causes);
        all[place].is_active |= all[place].is_needed;
    }
    for (guint place = 0; place < outputs->len; place++)
        sweep_give(&self, outputs->pdata[place], seeds[place]);
    for (guint place = order->len; place-- > 0 && !mr_failed(unit);)
        if (all[place].is_needed)
            pull(&self, order->pdata[place], all[place].gradient);
    enter_gate(&self, NULL);
    for (guint place = 0; place < inputs->len; place++) {
        const visit *own = visit_of(&self, inputs->pdata[place]);
        gradients[place] = own ? within(unit, own->gradient, self.base_gate) : NULL;
    }
}

void gradients_of(mr_unit *unit, node *loss, const GPtrArray *values, node **gradients)
{
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    g_ptr_array_add(outputs, loss);
    unit->is_deriving = true;
    node *one = mr_literal(unit, 1);
    sweep_run(unit, 0, outputs, &one, values, gradients);
}
