/* Describing device tasks and host tasks. */
#include "engine/graph/task.h"

#include "base/error.h"
#include "engine/graph/axes.h"

mr_task *task_new(mr_unit *unit, node_kind kind)
{
    if (mr_failed(unit))
        return NULL;
    mr_task *task = graph_allocate(unit->graph, sizeof(mr_task), NULL);
    task->unit = unit;
    task->info = graph_allocate(unit->graph, sizeof(task_info), NULL);
    task->node = node_new(unit, &(node){.kind = kind, .task = task->info, .gate = unit->gate});
    if (unit->gate)
        node_absorb_loops(task->node, unit->gate);
    return task;
}

static bool usable(const mr_task *task)
{
    return task && !mr_failed(task->unit);
}

void *task_grow(mr_task *task, void *items, int count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = graph_allocate(task->unit->graph, MAX(2 * count, 1) * item_size, NULL);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

/* Results, and the copies that a kernel changes in place, are made in the task's own loop. */
static void spread_loops(node *task)
{
    for (int place = 0; place < task->result_count; place++)
        node_absorb_loops(task->results[place], task);
    for (int place = 0; task->kind == NODE_KERNEL && place < task->operand_count; place++) {
        if (task->operands[place]->kind == NODE_COPY)
            node_absorb_loops(task->operands[place], task);
    }
}

int task_add_operand(mr_task *task, node *operand)
{
    if (!usable(task))
        return -1;
    if (!operand) {
        mr_fail(task->unit, "a value that it uses is missing");
        return -1;
    }
    node *self = task->node;
    self->operands = task_grow(task, self->operands, self->operand_count, sizeof(node *));
    self->operands[self->operand_count++] = operand;
    node_absorb_loops(self, operand);
    spread_loops(self);
    return self->operand_count - 1;
}

node *task_add_result(mr_task *task, mr_type type, mr_shape shape)
{
    if (!usable(task))
        return NULL;
    node *self = task->node;
    node *result = node_new(task->unit, &(node){.kind = NODE_RESULT,
                                                .type = type,
                                                .shape = shape,
                                                .operand_count = 1,
                                                .operands = &self,
                                                .port = self->result_count});
    if (!result)
        return NULL;
    self->results = task_grow(task, self->results, self->result_count, sizeof(node *));
    self->results[self->result_count++] = result;
    return result;
}

void mr_task_input(mr_task *task, mr_value *value)
{
    const int operand = task_add_operand(task, value);
    if (operand < 0 || task->node->kind != NODE_HOST)
        return;
    host_info *host = &task->info->host;
    host->inputs = task_grow(task, host->inputs, host->input_count, sizeof(host_input));
    host->inputs[host->input_count++] =
        (host_input){operand, value->length ? task_add_operand(task, value->length) : 0};
}

/* A host task counts as a sink until it has an output. Sinks run in every pass of their loops. */
static void stop_being_a_sink(mr_task *task)
{
    node *self = task->node;
    if (task->unit->sinks)
        g_ptr_array_remove(task->unit->sinks, self);
    if (task->info->host.state)
        return;
    self->loop = NULL;
    self->loop_depths = 0;
    for (int place = 0; place < self->operand_count; place++)
        node_absorb_loops(self, self->operands[place]);
    if (self->gate)
        node_absorb_loops(self, self->gate);
}

static bool links_fit(mr_task *task, mr_shape shape)
{
    for (int place = 0; place < task->info->link_count; place++) {
        const axis_link *link = &task->info->links[place];
        if (!link->combine && link->result_axis >= shape.rank) {
            mr_fail(task->unit, "its task follows axis %d, which an output of shape %s lacks",
                    link->result_axis, mr_shape_text(shape).text);
            return false;
        }
    }
    return true;
}

mr_value *mr_task_output(mr_task *task, mr_type type, mr_shape shape)
{
    if (!usable(task) || !links_fit(task, shape))
        return NULL;
    if (node_is_sink(task->node))
        stop_being_a_sink(task);
    node *result = task_add_result(task, type, shape);
    if (result && task->node->kind == NODE_DEVICE)
        result->length = axes_inherit_length(task->unit, task->node);
    return mr_failed(task->unit) ? NULL : result;
}

static void add_link(mr_task *task, int input, axis_link link)
{
    const node *self = task->node;
    const bool is_host = self->kind == NODE_HOST;
    if (input < 0 || input >= (is_host ? task->info->host.input_count : self->operand_count)) {
        mr_fail(task->unit, "its task has no input %d", input);
        return;
    }
    link.operand = is_host ? task->info->host.inputs[input].operand : input;
    if (link.operand_axis < 0 || link.operand_axis >= self->operands[link.operand]->shape.rank ||
        link.halo < 0 || (!link.combine && link.result_axis < 0)) {
        mr_fail(task->unit, "its task declares an axis that input %d or the outputs lack", input);
        return;
    }
    task_info *info = task->info;
    info->links = task_grow(task, info->links, info->link_count, sizeof(axis_link));
    info->links[info->link_count++] = link;
}

void mr_task_follow(mr_task *task, int input, int input_axis, int output_axis, int64_t halo)
{
    if (usable(task))
        add_link(task, input,
                 (axis_link){.operand_axis = input_axis, .result_axis = output_axis, .halo = halo});
}

void mr_task_follow_round(mr_task *task, int input, int input_axis, int output_axis, int64_t halo)
{
    const axis_link link = {
        .operand_axis = input_axis, .result_axis = output_axis, .halo = halo, .wraps = halo > 0};
    if (usable(task))
        add_link(task, input, link);
}

void mr_task_combine(mr_task *task, int input, int input_axis, const mr_folding *folding)
{
    if (usable(task))
        add_link(task, input,
                 (axis_link){.operand_axis = input_axis,
                             .result_axis = -1,
                             .combine = folding_copy(task->unit->graph, folding)});
}

mr_task *mr_device_task(mr_unit *unit, void (*lower)(mr_unit *unit, const mr_lowering *job),
                        void *data)
{
    mr_task *task = task_new(unit, NODE_DEVICE);
    if (task)
        task->info->device =
            (device_info){.lower = lower, .data = data, .is_derived = unit->is_deriving};
    return task;
}

static bool is_kind(mr_task *task, node_kind kind, const char *function)
{
    if (usable(task) && task->node->kind != kind)
        mr_fail(task->unit, "%s is for %s tasks", function, kind == NODE_HOST ? "host" : "device");
    return usable(task);
}

void mr_task_stencil(mr_task *task, const mr_array *weights, mr_edge edge)
{
    if (!is_kind(task, NODE_DEVICE, __func__))
        return;
    graph *owner = task->unit->graph;
    window_info window = {weights->shape, edge, .weights = *weights};
    if (weights->data)
        window.weights.data = graph_copy_bytes(owner, weights->data, mr_array_bytes(weights));
    task->info->device.window = graph_copy_bytes(owner, &window, sizeof window);
}

void mr_task_window(mr_task *task, mr_shape size, mr_edge edge, const mr_folding *folding)
{
    if (!is_kind(task, NODE_DEVICE, __func__))
        return;
    graph *owner = task->unit->graph;
    const window_info window = {size, edge, folding_copy(owner, folding)};
    task->info->device.window = graph_copy_bytes(owner, &window, sizeof window);
}

void mr_task_divide(mr_task *task,
                    void (*divide)(mr_unit *unit, const mr_lowering *job, int64_t bytes))
{
    if (is_kind(task, NODE_DEVICE, __func__))
        task->info->device.divide = divide;
}

void mr_task_fourier(mr_task *task, const mr_fourier *transform)
{
    if (!is_kind(task, NODE_DEVICE, __func__))
        return;
    mr_fourier *own = graph_allocate(task->unit->graph, sizeof *own, NULL);
    options_take(own, sizeof *own, transform);
    const node *in = task->node->operand_count == 1 ? task->node->operands[0] : NULL;
    if (!in || own->axis < 0 || own->axis >= in->shape.rank ||
        own->length < MAX(in->shape.extent[own->axis], 1))
        mr_fail(task->unit, "its transform needs one input, with an axis of at most its length");
    task->info->device.fourier = own;
}

mr_task *mr_host_task(mr_unit *unit, const mr_host_functions *functions, void *data)
{
    if (unit->lowering)
        mr_fail(unit, "a host task cannot be made while lowering");
    if (!functions->run)
        mr_fail(unit, "its host task has no `run` function");
    mr_task *task = task_new(unit, NODE_HOST);
    if (!task)
        return NULL;
    options_take(&task->info->host.functions, sizeof(mr_host_functions), functions);
    task->info->host.data = data;
    task->info->host.original = task->node;
    node_enter_loop(task->node, unit->loop);
    if (unit->sinks)
        g_ptr_array_add(unit->sinks, task->node);
    return task;
}

void mr_task_grain(mr_task *task, mr_shape grain)
{
    if (!is_kind(task, NODE_HOST, __func__))
        return;
    task->info->host.has_grain = true;
    task->info->host.grain = grain;
}

void mr_task_state(mr_task *task, void *state, size_t bytes)
{
    if (!is_kind(task, NODE_HOST, __func__))
        return;
    host_info *host = &task->info->host;
    host->state = state;
    host->state_bytes = bytes;
    host->first_state = graph_copy_bytes(task->unit->graph, state, bytes);
    node_enter_loop(task->node, task->unit->loop);
    spread_loops(task->node);
}

void mr_publish(mr_unit *unit, const mr_array *array)
{
    event_send(unit->listener,
               &(mr_event){.kind = MR_EVENT_RESULT, .text = mr_name(unit), .array = array});
}
