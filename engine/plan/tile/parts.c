/* Copies a loop's body, with two real nodes for each complex one. What has no simple form in parts
 * is still computed as a complex number, between a join and a split. */
#include "engine/plan/tile/parts.h"

#include "engine/graph/rewrite.h"
#include "engine/plan/tile/extract.h"

typedef struct {
    node *part[2];
} halves;

typedef struct {
    mr_unit *unit;
    rewrite copying;
    halves *known; /* by the id of an original */
} splitter;

/* Of the operands' parts: a and b, and then c and d. */
static const char *const rules[OP_COUNT][2] = {
    [OP_NEGATE] = {"-a", "-b"},
    [OP_ADD] = {"a + c", "b + d"},
    [OP_SUBTRACT] = {"a - c", "b - d"},
    [OP_MULTIPLY] = {"a * c - b * d", "a * d + b * c"},
    [OP_CONJ] = {"a", "-b"},
    [OP_REAL] = {"a"},
    [OP_IMAG] = {"b"},
    [OP_ABS] = {"hypot(a, b)"},
};

static halves halves_of(splitter *self, const node *original)
{
    halves *own = &self->known[original->id];
    node *whole = rewrite_find(&self->copying, original);
    if (!own->part[0])
        *own = (halves){
            {MR_EXPR(self->unit, "real(a)", whole), MR_EXPR(self->unit, "imag(a)", whole)}};
    return *own;
}

/* The same node, on one part of each complex operand. */
static node *on_part(splitter *self, const node *value, int part)
{
    node *copy = node_clone(self->unit->graph, value);
    copy->type = mr_type_real(value->type);
    for (int place = 0; place < value->operand_count; place++) {
        const node *operand = value->operands[place];
        copy->operands[place] = mr_type_is_complex(operand->type)
                                    ? halves_of(self, operand).part[part]
                                    : rewrite_find(&self->copying, operand);
    }
    return copy;
}

/* Gives no parts if there is no rule, and one if the value is real. */
static halves apply_rule(splitter *self, const node *value)
{
    const bool is_operation = value->kind == NODE_OPERATION;
    if (mr_type_is_complex(value->type) &&
        (node_is_shift(value) || (is_operation && value->operation == OP_WHERE)))
        return (halves){{on_part(self, value, 0), on_part(self, value, 1)}};
    if (!is_operation || !mr_type_is_complex(value->operands[0]->type))
        return (halves){0};
    const halves first = halves_of(self, value->operands[0]);
    const halves last = halves_of(self, value->operands[value->operand_count - 1]);
    halves result = {0};
    for (int part = 0; part < 2 && rules[value->operation][part]; part++)
        result.part[part] = MR_EXPR(self->unit, rules[value->operation][part], first.part[0],
                                    first.part[1], last.part[0], last.part[1]);
    return result;
}

static void split_node(splitter *self, node *value)
{
    node **copy = &self->copying.copies[value->id];
    self->unit->instance = value->unit;
    halves parts = apply_rule(self, value);
    if (value->kind == NODE_CARRIED) {
        *copy = value;
        if (!mr_type_is_complex(value->type))
            return;
        parts = halves_of(self, value);
    }
    if (parts.part[1])
        self->known[value->id] = parts;
    if (parts.part[0])
        *copy = parts.part[1] ? MR_EXPR(self->unit, "complex(a, b)", parts.part[0], parts.part[1])
                              : parts.part[0];
    else
        rewrite_copy(&self->copying, value);
}

void split_complex(mr_unit *unit, const loop_frame *frame, GPtrArray *outputs, GPtrArray *replaced)
{
    const unit_instance *loop = unit->instance;
    g_autoptr(GPtrArray) order = graph_order(unit->graph, outputs);
    g_autofree halves *known = NODE_TABLE(halves, unit->graph);
    splitter self = {unit, rewrite_begin(unit->graph, unit->graph), known};
    for (guint place = 0; place < order->len && !mr_failed(unit); place++) {
        node *value = order->pdata[place];
        if (value->loop == frame)
            split_node(&self, value);
        else
            self.copying.copies[value->id] = value;
    }
    unit->instance = loop;
    g_ptr_array_set_size(replaced, (int)outputs->len);
    for (guint place = 0, count = outputs->len; place < count && !mr_failed(unit); place++) {
        const node *output = outputs->pdata[place], *carried = replaced->pdata[place];
        outputs->pdata[place] = rewrite_find(&self.copying, output);
        if (node_is_task(output) || !mr_type_is_complex(output->type))
            continue;
        const halves start = carried ? known[carried->id] : (halves){0};
        outputs->pdata[place] = halves_of(&self, output).part[0];
        replaced->pdata[place] = start.part[0];
        g_ptr_array_add(outputs, halves_of(&self, output).part[1]);
        g_ptr_array_add(replaced, start.part[1]);
    }
    rewrite_end(&self.copying);
}
