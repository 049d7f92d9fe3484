/* The grad unit. It stands for its result until the whole workflow is built. Only then are all the
 * gradients of one loss known, which share a backward pass. */
#include "engine/expr/promotion.h"
#include "engine/grad/grad.h"
#include "engine/workflow/structural.h"

typedef struct {
    mr_unit unit;
    node *loss, *by, *result;
    bool is_done;
} request;

static bool can_differentiate(mr_unit *unit, const node *loss, const node *by)
{
    if (node_count(loss) != 1 || mr_type_is_complex(loss->type))
        mr_fail_at(unit, "loss", "the loss must be one real number, but is %s %s: take its %s",
                   mr_type_name(loss->type), mr_shape_text(loss->shape).text,
                   node_count(loss) != 1 ? "sum()" : "abs() or real()");
    else if (mr_type_is_integer(by->type))
        mr_fail_at(unit, "by",
                   "there is no gradient by %s values: give f32(...) of them a name, and compute "
                   "the loss from that",
                   mr_type_name(by->type));
    else if (by->length)
        mr_fail_at(unit, "by", "its number of rows is known only while running");
    return !mr_failed(unit);
}

/* The unit whose bare name `by` is, or else the one that made its value. */
static const unit_instance *owner_of(const entry *self, const node *by)
{
    const clause *given = entry_attribute(self, "by")->clauses->pdata[0];
    const term *first = &g_array_index(given->parsed.terms, term, 0);
    return given->parsed.terms->len == 1 && first->kind == TERM_NAME && first->target
               ? ((const entry *)first->target)->instance
               : by->unit;
}

static void build_grad(mr_unit *unit, entry *self)
{
    node *loss = mr_input(unit, "loss"), *by = mr_input(unit, "by");
    loader *owner = self->scope->loader;
    if (!loss || !by || !can_differentiate(unit, loss, by))
        return;
    /* What was computed from a constant has forgotten it. And where a name only hands on another's
     * value, the uses of the two look alike. So all is built again, with a node for this name. */
    const unit_instance *named = owner_of(self, by);
    if (is_absorbed_by_users(by) || named != by->unit)
        g_hash_table_add(owner->variables, g_strdup(unit_instance_name(named)));
    const request wanted = {*unit, loss, by,
                            placeholder_new(unit, by->type, by->shape, MR_VALUES(loss, by))};
    if (unit->gate && wanted.result)
        node_absorb_loops(wanted.result, unit->gate);
    g_ptr_array_add(owner->gradients, g_memdup2(&wanted, sizeof wanted));
    mr_output(unit, "out", wanted.result);
}

void gradients_free_variables(mr_unit *unit, entry *self)
{
    if (!g_hash_table_contains(self->scope->loader->variables, self->instance->name))
        return;
    for (int place = 0; place < self->instance->output_count; place++) {
        node **value = &self->instance->outputs[place].value;
        if (!*value || mr_type_is_integer((*value)->type))
            continue;
        *value = node_alias(unit, *value);
        if (*value)
            (*value)->is_variable = true;
    }
}

/* The first of `alike` and all others that can share its backward pass. */
static bool answer(const GPtrArray *alike, mr_error **error)
{
    const request *first = alike->pdata[0];
    g_autoptr(GPtrArray) requests = g_ptr_array_new(), values = g_ptr_array_new();
    for (guint place = 0; place < alike->len; place++) {
        request *each = alike->pdata[place];
        if (each->is_done || each->unit.gate != first->unit.gate ||
            each->unit.loop != first->unit.loop)
            continue;
        each->is_done = true;
        g_ptr_array_add(requests, each);
        g_ptr_array_add(values, each->by);
    }
    mr_unit unit = first->unit;
    unit.sinks = NULL;
    unit.borrow = NULL;
    g_autofree node **gradients = g_new0(node *, values->len + 1);
    gradients_of(&unit, first->loss, values, gradients);
    for (guint place = 0; place < requests->len && !mr_failed(&unit); place++) {
        const request *each = requests->pdata[place];
        unit.instance = each->unit.instance;
        if (is_absorbed_by_users(each->by))
            mr_fail_at(&unit, "by",
                       "to have a gradient by it, a constant has to be a unit of its own");
        if (!gradients[place] && node_count(each->by) == 0)
            gradients[place] = each->by;
        if (!gradients[place])
            mr_fail_at(&unit, "by",
                       "the loss does not depend on this, or only through comparisons, integers "
                       "and stop_gradient(). It has to be a name from which the loss is computed");
        placeholder_fill(unit.graph, each->result, gradients[place]);
    }
    return !unit.error || error_move(error, unit.error);
}

bool gradients_complete(loader *owner, mr_error **error)
{
    g_autoptr(GHashTable) by_loss =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint place = 0; place < owner->gradients->len; place++) {
        request *each = owner->gradients->pdata[place];
        if (!g_hash_table_contains(by_loss, each->loss))
            g_hash_table_insert(by_loss, each->loss, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_loss, each->loss), each);
    }
    /* In order, since a loss may hold an earlier gradient. */
    for (guint place = 0; place < owner->gradients->len; place++) {
        const request *each = owner->gradients->pdata[place];
        GPtrArray *alike = g_hash_table_lookup(by_loss, each->loss);
        if (!each->is_done && !answer(alike, error))
            return false;
        g_ptr_array_remove_index(alike, 0);
    }
    return true;
}

const structural_type grad_type = {
    .type.name = "grad",
    .type.help = "The gradient of a loss with respect to a value from which it is computed. "
                 "Gradients of one loss share their work, and can be differentiated again.",
    .type.attributes =
        (const mr_attribute[]){
            {"loss", MR_INPUT, "One real number."},
            {"by", MR_INPUT, "The name of a float or complex value."},
            {"out", MR_OUTPUT, "In the type and shape of `by`."},
            {NULL},
        },
    .build = build_grad,
};
