/* A task that stands for some passes of a sliced loop. Regions cut it as they do any task with a
 * halo, and each chunk then turns it back into a loop, at its own shapes. */
#include "engine/stream/slicing.h"

#include "engine/stream/divider.h"

typedef struct {
    const slicing *how;
    int64_t passes;
    int axis; /* of its results, which get leading axes to bring theirs there */
} sliced_loop;

static mr_shape chunk_shape(const slicing *how, mr_shape shape, int axis, int64_t length)
{
    if (axis >= 0 && how->is_scaled)
        shape.extent[axis] = shape.extent[axis] / how->extent * length;
    else if (axis >= 0)
        shape.extent[axis] += length - how->extent;
    return shape;
}

static node *taken(const slicing *how, const body_copier *copier, node *const *inputs, node *used,
                   int axis)
{
    for (guint place = how->loop->result_count; !used->loop && place < how->inputs->len; place++) {
        const sliced_input *input = &g_array_index(how->inputs, sliced_input, place);
        if (input->value == used && input->axis == axis)
            return inputs[place];
    }
    return copier_find(copier, used);
}

static void copy_node(const slicing *how, body_copier *copier, node *const *inputs, node *original,
                      int64_t length)
{
    if (g_hash_table_contains(copier->copies, original))
        return;
    node *copy = copier_copy(copier, original);
    if (original->gate)
        copy->gate = taken(how, copier, inputs, original->gate, REACH_WHOLE);
    for (int operand = 0; operand < copy->operand_count; operand++)
        copy->operands[operand] = taken(how, copier, inputs, original->operands[operand],
                                        slicing_operand_axis(how, original, operand));
    if (!node_is_task(copy))
        copy->shape = chunk_shape(how, copy->shape, slicing_axis(how, original), length);
    for (int port = 0; port < copy->result_count; port++) {
        const node *shaped = copy->kind == NODE_LOOP ? original->results[port] : original;
        copy->results[port]->shape =
            chunk_shape(how, copy->results[port]->shape, slicing_axis(how, shaped), length);
    }
}

/* The loop for `length` slices. It counts from zero as all loops do, and adds the counter's start.
 */
static void build_loop(mr_unit *unit, const sliced_loop *self, node *const *inputs, int64_t length,
                       node **results)
{
    const slicing *how = self->how;
    const int count = how->loop->result_count;
    loop_frame *frame = graph_copy_bytes(unit->graph, how->loop->task->loop.frame, sizeof *frame);
    frame->outer = NULL;
    frame->depth = 1;
    frame->count = self->passes;
    frame->is_internal = true;
    g_auto(body_copier) copier = copier_new(unit->graph, how->loop, frame);
    g_autofree node **starts = g_new(node *, 2 * count);
    node **nexts = starts + count;
    memcpy(starts, inputs, count * sizeof(node *));
    starts[count - 1] = mr_literal_integer(unit, 0);
    node *counter = loop_carried(unit, frame, count - 1, starts[count - 1]);
    node *offset = inputs[count - 1];
    node *pass = mr_value_known(offset) ? counter : MR_EXPR(unit, "a + b", counter, offset);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint place = 0; place < how->body->len && !mr_failed(unit); place++) {
        node *each = how->body->pdata[place];
        if (node_is_counter(each) && each->carried.loop == how->loop->task->loop.frame)
            g_hash_table_insert(copier.copies, each, pass);
        copy_node(how, &copier, inputs, each, length);
        g_ptr_array_add(roots, copier_find(&copier, each));
    }
    loop_refresh(unit->graph, roots);
    for (int port = 0; port < count - 1; port++)
        nexts[port] = taken(how, &copier, inputs, loop_next(how->loop, port),
                            slicing_axis(how, how->loop->results[port]));
    nexts[count - 1] = MR_EXPR(unit, "a + 1", counter);
    loop_close(unit, frame, starts, nexts, NULL, NULL, results);
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const sliced_loop *self = job->data;
    const node *loop = self->how->loop;
    g_autofree node **results = g_new0(node *, loop->result_count);
    build_loop(unit, self, job->inputs, job->shapes[0].extent[self->axis], results);
    for (int port = 0, output = 0; port < loop->result_count; port++) {
        if (slicing_axis(self->how, loop->results[port]) >= 0)
            job->outputs[output++] = results[port];
    }
}

/* The values that are not sliced depend on none that are, so a few slices of zeros give them. */
static void make_unsliced(mr_unit *unit, const sliced_loop *self, node *const *inputs,
                          node **results)
{
    const slicing *how = self->how;
    g_autofree node **few = g_new(node *, how->inputs->len);
    for (guint place = 0; place < how->inputs->len; place++) {
        const int axis = g_array_index(how->inputs, sliced_input, place).axis;
        node *zero = mr_cast(unit, mr_literal_integer(unit, 0), mr_value_type(inputs[place]));
        few[place] = axis < 0 ? inputs[place]
                              : mr_broadcast(unit, zero,
                                             chunk_shape(how, mr_value_shape(inputs[place]), axis,
                                                         how->margin + 1));
    }
    if (!mr_failed(unit))
        build_loop(unit, self, few, how->margin + 1, results);
}

static mr_task *task_for(mr_unit *unit, sliced_loop *self, node *const *inputs)
{
    const slicing *how = self->how;
    const double halo = how->reach * (double)self->passes + (double)how->margin;
    mr_task *task = mr_device_task(unit, lower, self);
    for (guint place = 0; place < how->inputs->len; place++) {
        const int axis = g_array_index(how->inputs, sliced_input, place).axis;
        mr_task_input(task, inputs[place]);
        if (axis >= 0)
            (how->wraps ? mr_task_follow_round : mr_task_follow)(task, (int)place, axis, self->axis,
                                                                 (int64_t)halo);
        if (axis < 0 || mr_failed(unit))
            continue;
        axis_link *link = &task->info->links[task->info->link_count - 1];
        const int64_t extent = mr_value_shape(inputs[place]).extent[axis];
        link->more_each = how->is_scaled ? extent / how->extent - 1 : 0;
        link->more = how->is_scaled ? 0 : extent - how->extent;
    }
    if (task)
        task->info->device.is_early = true;
    return task;
}

void sliced_loop_make(mr_unit *unit, const slicing *how, int64_t passes, node *const *inputs,
                      node **results)
{
    const node *loop = how->loop;
    sliced_loop *self = graph_copy_bytes(unit->graph, &(sliced_loop){how, passes}, sizeof *self);
    unit->instance = loop->unit;
    for (int port = 0; port < loop->result_count; port++)
        self->axis = MAX(self->axis, slicing_axis(how, loop->results[port]));
    make_unsliced(unit, self, inputs, results);
    mr_task *task = task_for(unit, self, inputs);
    for (int port = 0; port < loop->result_count; port++) {
        const node *result = loop->results[port];
        const int axis = slicing_axis(how, result);
        if (axis < 0)
            continue;
        mr_shape shape = {self->axis - axis + result->shape.rank};
        for (int each = 0; each < self->axis; each++)
            shape.extent[each] = 1;
        memcpy(shape.extent + self->axis - axis, result->shape.extent,
               result->shape.rank * sizeof(int64_t));
        results[port] = mr_reshape(unit, mr_task_output(task, result->type, shape), result->shape);
    }
}

bool sliced_loop_replace(mr_unit *unit, const slicing *how)
{
    const node *loop = how->loop;
    const int count = loop->result_count;
    g_autofree node **inputs = g_new0(node *, how->inputs->len);
    g_autofree node **results = g_new0(node *, count);
    for (guint place = 0; place < how->inputs->len; place++)
        inputs[place] = g_array_index(how->inputs, sliced_input, place).value;
    sliced_loop_make(unit, how, loop->task->loop.count, inputs, results);
    results[count - 1] = mr_literal_integer(unit, loop->task->loop.count);
    for (int port = 0; port < count && !mr_failed(unit); port++)
        node_become(unit->graph, loop->results[port], results[port]);
    return !mr_failed(unit);
}
