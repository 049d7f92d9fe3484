/* Chooses the pure nodes that get memory. Every other one is computed where it is used. */
#include "engine/plan/common/cost.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/groups.h"

/* The instructions that a load is worth if it must wait for another to give its index. */
static const double lookup_cost = 30;
/* A node that would be computed in more places is stored, which keeps planning linear. */
enum { MAX_USES = 8 };
/* A chain that uses each step twice would double an estimate with each, past any double. */
static const double most_per_element = 1e6;
/* Computing a node less often than this for each element is within the error of the estimates. */
static const double least_repeats = 1.5;
/* A kernel that loads fewer elements at a time does not fill a CPU's vector. */
enum { VECTOR_LANES = 8 };
/* What is used this often for each element is so small that little but its launch counts. */
enum { TABLE_REPEATS = 16 };

/* One place where a node would be computed: a kernel, and a way through views to get there. */
typedef struct {
    const node *anchor;
    uint64_t path;
    double evaluations;
    bool is_narrow; /* the kernel loads fewer elements at a time than fill a vector */
} use;

typedef struct {
    /* Of computing one element with nothing below it stored. */
    double work, bytes;
    bool follows_kernel; /* storing it would be part of a launch that is there anyway */
    bool follows_unit;   /* and that is a unit's own kernel */
    bool has_function;   /* a costly maths function is among what it computes */
    bool too_many_uses, crosses_units;
    int use_count;
    use *uses;
    /* Of an anchor: the nodes in its kernel, and those that they load so far. */
    int size, frontier;
} estimate;

static bool computes(const node *value)
{
    return node_is_elementwise(value) || value->kind == NODE_CHECK;
}

static bool is_costly_function(const node *value)
{
    return value->kind == NODE_OPERATION && operation_function(value) && operation_cost(value) > 10;
}

bool fusion_needs_vectors(const fusion *self, const node *value)
{
    return hardware_of(self->target)->vectorises_loops && is_costly_function(value) &&
           node_count(value) >= 1 << 16;
}

static void estimate_node(estimate *table, const node *value)
{
    estimate *own = &table[value->id];
    const double count = (double)MAX(node_count(value), 1);
    if (!node_is_pure(value) || value->kind == NODE_CONSTANT) {
        const node_kind maker = value->kind == NODE_RESULT ? value->operands[0]->kind : NODE_HOST;
        own->bytes = count > 1 ? (double)mr_type_size(value->type) : 0;
        own->follows_kernel = maker == NODE_KERNEL || maker == NODE_FOLD;
        own->follows_unit = maker == NODE_KERNEL;
        return;
    }
    own->work = node_cost(value);
    own->has_function = is_costly_function(value);
    for (int place = 0; place < value->operand_count; place++) {
        const node *operand = value->operands[place];
        const estimate *below = &table[operand->id];
        if (place && operand == value->operands[place - 1])
            continue;
        const double share = MIN((double)node_count(operand) / count, 1);
        if (value->kind == NODE_VIEW && place > 0 && below->bytes > 0)
            own->work += lookup_cost;
        own->work = MIN(own->work + below->work * share, most_per_element);
        own->bytes = MIN(own->bytes + below->bytes * share, most_per_element);
        if (value->kind == NODE_VIEW || node_count(operand) != node_count(value))
            continue;
        own->follows_kernel |= below->follows_kernel;
        own->follows_unit |= below->follows_unit;
        own->has_function |= below->has_function;
    }
}

static void add_use(estimate *table, const node *user, const node *value, use fresh)
{
    estimate *own = &table[value->id];
    own->crosses_units |= user->unit != value->unit;
    bool known_to_anchor = value->kind == NODE_CONSTANT && node_count(value) == 1;
    for (int place = 0; place < own->use_count; place++) {
        const use *known = &own->uses[place];
        if (known->anchor == fresh.anchor && known->path == fresh.path)
            return;
        known_to_anchor |= known->anchor == fresh.anchor;
    }
    table[fresh.anchor->id].frontier += !known_to_anchor;
    if (own->use_count == MAX_USES) {
        own->too_many_uses = true;
        return;
    }
    own->uses = g_renew(use, own->uses, own->use_count + 1);
    own->uses[own->use_count++] = fresh;
}

static bool fits_in_kernels(const estimate *table, const node *value)
{
    const estimate *own = &table[value->id];
    for (int place = 0; place < own->use_count; place++) {
        const estimate *kernel = &table[own->uses[place].anchor->id];
        /* To store a node with one operand would spare no buffer. */
        if (kernel->size >= FUSION_MAX_NODES ||
            (kernel->frontier >= FUSION_MAX_BUFFERS / 2 && value->operand_count > 1))
            return false;
    }
    return !own->too_many_uses;
}

static bool worth_storing(const mr_target *target, const estimate *own, const node *value)
{
    const double count = (double)node_count(value);
    const double size = (double)mr_type_size(value->type);
    double evaluations = 0;
    for (int place = 0; place < own->use_count; place++) {
        if (own->uses[place].anchor->loop != value->loop && own->bytes > 0)
            return true; /* once, instead of in every pass */
        evaluations += own->uses[place].evaluations;
    }
    if (evaluations < least_repeats * count)
        return false;
    if (own->follows_kernel && size <= own->bytes)
        return true;
    /* One kernel's repeated loads come from the cache, and separate kernels' do not. */
    const double saved = clocks_to_compute(target, (evaluations - count) * own->work) +
                         clocks_to_move(target, (own->use_count - 1) * count * (own->bytes - size));
    return saved > clocks_to_move(target, 2 * count * size) + clocks_for_a_kernel(target);
}

/* A unit's kernel repeats its loads and stores many times over, and a maths function in them can
 * take a second to compile. Outside a loop, that outweighs a launch for a small table. */
static bool bloats_a_kernel(const estimate *table, const node *value)
{
    const estimate *own = &table[value->id];
    for (int place = 0; place < own->use_count && !value->loop && own->has_function; place++) {
        const use *each = &own->uses[place];
        if (node_count(value) > 1 &&
            each->evaluations >= TABLE_REPEATS * (double)node_count(value) &&
            (each->anchor->kind == NODE_KERNEL || table[each->anchor->id].follows_unit))
            return true;
    }
    return false;
}

static bool has_narrow_use(const estimate *own)
{
    for (int place = 0; place < own->use_count; place++) {
        if (own->uses[place].is_narrow)
            return true;
    }
    return false;
}

static bool is_broadcast(const node *value)
{
    return value->kind == NODE_VIEW && value->operand_count == 1 &&
           node_count(value) > node_count(value->operands[0]);
}

static bool should_store(const fusion *self, const estimate *table, const node *value)
{
    const estimate *own = &table[value->id];
    if (value->kind == NODE_COPY)
        return true;
    if (value->kind == NODE_CONSTANT || value->kind == NODE_RESHAPE || value->is_never_stored)
        return false;
    if (!self->fuse && own->crosses_units)
        return true;
    /* A broadcast is smaller before than after, however many kernels use it. */
    if (value->operand_count == 0 || is_broadcast(value))
        return false;
    if (fusion_needs_vectors(self, value) && has_narrow_use(own))
        return true;
    return !fits_in_kernels(table, value) ||
           (computes(value) &&
            (worth_storing(self->target, own, value) || bloats_a_kernel(table, value)));
}

static uint64_t mix(uint64_t path, int64_t number)
{
    return (path + (uint64_t)number + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Views that pick the same elements continue a path alike, whichever values they are views of. */
static uint64_t path_through(uint64_t path, const node *view)
{
    if (view->kind != NODE_RESHAPE && (view->kind != NODE_VIEW || view->operand_count > 1))
        return mix(path, view->id);
    for (int axis = 0; axis < view->shape.rank; axis++)
        path = mix(path, view->shape.extent[axis]);
    for (int axis = 0; view->kind == NODE_VIEW && axis < view->operands[0]->shape.rank; axis++) {
        const view_place *place = &view->places[axis];
        path = mix(mix(mix(path, place->axis), place->start), place->step);
    }
    return path;
}

static void pass_uses_down(estimate *table, const node *value)
{
    const estimate *own = &table[value->id];
    for (int place = 0; place < own->use_count; place++) {
        const use outer = own->uses[place];
        table[outer.anchor->id].size++;
        table[outer.anchor->id].frontier -=
            place == 0 || outer.anchor != own->uses[place - 1].anchor;
        for (int operand = 0; operand < value->operand_count; operand++) {
            use inner = outer;
            if (operand == 0 && (value->kind == NODE_VIEW || value->kind == NODE_RESHAPE ||
                                 value->kind == NODE_PAD))
                inner.path = path_through(inner.path, value);
            add_use(table, value, value->operands[operand], inner);
        }
    }
    if (value->kind == NODE_RESHAPE || is_broadcast(value)) {
        table[value->operands[0]->id].too_many_uses |= own->too_many_uses;
        table[value->operands[0]->id].crosses_units |= own->crosses_units;
    }
}

/* For a kernel that copies an operand from memory far faster than it computes it. */
static void store_behind_views(fusion *self, const node *value)
{
    while (node_is_strided_view(value))
        value = value->operands[0];
    self->stored[value->id] |= node_is_pure(value) && value->operand_count > 0;
}

static void use_operands(fusion *self, estimate *table, const node *task)
{
    if (task->gate)
        self->stored[node_base(task->gate)->id] = true;
    for (int place = 0; task->kind == NODE_KERNEL && place < task->task->kernel.binding_count;
         place++) {
        const kernel_binding *binding = &task->task->kernel.bindings[place];
        if (binding->kind != BIND_LOAD)
            continue;
        const node *operand = task->operands[binding->operand];
        if (binding->wants_address && binding->rereads >= 3)
            store_behind_views(self, operand);
        add_use(table, task, operand,
                (use){task, 0, binding->rereads * (double)node_count(operand),
                      binding->width < VECTOR_LANES});
    }
    for (int place = 0; task->kind != NODE_KERNEL && place < task->operand_count; place++) {
        node *operand = task->operands[place];
        const bool is_narrow = task->kind == NODE_FOLD && operand->shape.rank == 3 &&
                               task->task->fold.layout.lanes < VECTOR_LANES;
        if (task->kind == NODE_FOLD)
            add_use(table, task, operand, (use){task, 0, (double)node_count(operand), is_narrow});
        else
            self->stored[node_base(operand)->id] = true;
    }
}

void fusion_choose_stored(fusion *self)
{
    g_autofree estimate *table = NODE_TABLE(estimate, self->graph);
    for (guint place = 0; place < self->order->len; place++)
        estimate_node(table, self->order->pdata[place]);
    for (guint place = self->order->len; place-- > 0;) {
        const node *value = self->order->pdata[place];
        estimate *own = &table[value->id];
        if (node_is_task(value)) {
            use_operands(self, table, value);
        } else if (node_is_pure(value)) {
            self->stored[value->id] = self->stored[value->id] || should_store(self, table, value);
            if (self->stored[value->id]) {
                own->uses = g_renew(use, own->uses, 1);
                own->uses[0] = (use){value, 0, (double)node_count(value)};
                own->use_count = 1;
            }
            pass_uses_down(table, value);
        }
        g_free(own->uses);
    }
}
