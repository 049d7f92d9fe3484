/* Reads rows that are no single block of their source. */
#include "engine/stream/rows.h"

#include "engine/graph/blocks.h"
#include "engine/stream/store.h"

/* Reading across a gap of this size costs less than asking again. */
enum { GAP_BYTES = 16 << 10, LEAST_BUFFER_BYTES = 64 << 10 };

/* Ranks name a task by its original, and the first must tell this one from a store's other readers.
 */
static host_info *own_info(node *source)
{
    host_info *info = &((task_info *)source->task)->host;
    if (store_of(source))
        info->original = source;
    return info;
}

void rows_pick(graph *owner, node *source, int axis, node *picks)
{
    host_info *info = own_info(source);
    info->picked_axis = axis + 1;
    info->input_count = 1;
    info->inputs = graph_allocate(owner, sizeof(host_input), NULL);
    source->operand_count = 1;
    source->operands = graph_copy_bytes(owner, &picks, sizeof(node *));
    task_info *task = (task_info *)source->task;
    task->link_count = 1;
    task->links = graph_copy_bytes(owner, &(axis_link){.result_axis = axis}, sizeof(axis_link));
}

void rows_go_round(node *source, int axis, int64_t period)
{
    host_info *info = own_info(source);
    info->round_axis = axis + 1;
    info->period_start = info->origin[axis];
    info->period = period;
}

/* Reads `count` rows from `first` on, and along the other axes what the call asks for. */
static void read_rows(mr_unit *unit, const host_info *task, const mr_call *call, int axis,
                      int64_t first, const mr_array *block)
{
    int64_t origin[MR_MAX_RANK];
    memcpy(origin, call->origin, sizeof origin);
    origin[axis] = first;
    task->functions.run(unit, &(mr_call){call->data, NULL, block, origin});
}

static bool has_memory(mr_unit *unit, const void *memory)
{
    if (!memory)
        mr_fail(unit, "the host has no memory free to read its rows");
    return memory;
}

static void read_round(mr_unit *unit, const host_info *task, const mr_call *call)
{
    const int axis = task->round_axis - 1;
    const mr_array *output = &call->outputs[0];
    const int64_t count = output->shape.extent[axis];
    int64_t first = (call->origin[axis] - task->period_start) % task->period;
    first += first < 0 ? task->period : 0;
    for (int64_t at[MR_MAX_RANK] = {0}; at[axis] < count && !mr_failed(unit); first = 0) {
        mr_array block = *output;
        block.shape.extent[axis] = MIN(count - at[axis], task->period - first);
        const bool is_all = block.shape.extent[axis] == count;
        g_autofree void *memory = is_all ? NULL : g_try_malloc(mr_array_bytes(&block) + 1);
        block.data = is_all ? output->data : memory;
        if (has_memory(unit, block.data))
            read_rows(unit, task, call, axis, task->period_start + first, &block);
        if (memory)
            block_copy(output, at, &block, true);
        at[axis] += block.shape.extent[axis];
    }
}

typedef struct {
    int64_t row, place;
} pick;

static int by_row(const void *first, const void *second)
{
    const int64_t a = ((const pick *)first)->row, b = ((const pick *)second)->row;
    return (a > b) - (a < b);
}

static void copy_picks(const mr_array *output, int axis, const mr_array *block, const pick *picks,
                       int64_t count)
{
    const mr_shape shape = output->shape;
    const size_t run = mr_shape_span(shape, axis + 1, shape.rank) * mr_type_size(output->type);
    for (int64_t outer = mr_shape_span(shape, 0, axis); outer-- > 0;) {
        char *into = (char *)output->data + outer * shape.extent[axis] * run;
        const char *from = (char *)block->data + outer * block->shape.extent[axis] * run;
        for (int64_t each = 0; each < count; each++)
            memcpy(into + picks[each].place * run, from + (picks[each].row - picks[0].row) * run,
                   run);
    }
}

/* In the order of the rows, and those that lie close together in one block. */
static void read_picked(mr_unit *unit, const host_info *task, const mr_call *call)
{
    const int axis = task->picked_axis - 1;
    const mr_array *output = &call->outputs[0];
    const int64_t count = output->shape.extent[axis], *rows = call->inputs[0].data;
    if (count == 1) {
        read_rows(unit, task, call, axis, call->origin[axis] + rows[0], output);
        return;
    }
    const int64_t row_bytes = (int64_t)mr_array_bytes(output) / count;
    const int64_t most = MAX(count, LEAST_BUFFER_BYTES / row_bytes);
    const int64_t gap = MAX(GAP_BYTES / row_bytes, task->grain.extent[axis]);
    g_autofree pick *picks = g_try_new(pick, count);
    g_autofree void *memory = g_try_malloc(most * row_bytes);
    if (!has_memory(unit, picks) || !has_memory(unit, memory))
        return;
    for (int64_t place = 0; place < count; place++)
        picks[place] = (pick){rows[place], place};
    qsort(picks, count, sizeof(pick), by_row);
    for (int64_t first = 0, end = 1; first < count && !mr_failed(unit); first = end++) {
        while (end < count && picks[end].row - picks[end - 1].row <= gap &&
               picks[end].row - picks[first].row < most)
            end++;
        mr_array block = {output->type, output->shape, memory};
        block.shape.extent[axis] = picks[end - 1].row - picks[first].row + 1;
        read_rows(unit, task, call, axis, call->origin[axis] + picks[first].row, &block);
        copy_picks(output, axis, &block, picks + first, end - first);
    }
}

void rows_run(mr_unit *unit, const host_info *task, const mr_call *call)
{
    if (task->picked_axis)
        read_picked(unit, task, call);
    else if (task->round_axis)
        read_round(unit, task, call);
    else
        task->functions.run(unit, call);
}
