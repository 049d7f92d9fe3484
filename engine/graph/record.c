/* A loop's records: arrays of which each pass writes one row, where they are. */
#include "engine/graph/structure.h"

#include "base/hardware.h"
#include "kernels/record.h"

static void lower_record(mr_unit *unit, const mr_lowering *job)
{
    const int64_t size = node_count(job->inputs[0]);
    const int threads = threads_in_group(job->target, 256);
    const int span = hardware_of(job->target)->coalesces ? 4 : 4096;
    mr_kernel *kernel =
        mr_kernel_new(unit, "record", record_source, (size - 1) / span / threads + 1, threads);
    mr_kernel_define(kernel, "SPAN", span);
    mr_kernel_load(kernel, "row", mr_reshape(unit, job->inputs[0], MR_SHAPE(size)));
    mr_kernel_load(kernel, "pass", mr_reshape(unit, job->inputs[1], MR_SHAPE(1)));
    job->outputs[0] = mr_kernel_store(kernel, "rows", job->inputs[0]->type,
                                      MR_SHAPE(job->shapes[0].extent[0], size));
}

mr_shape record_shape(mr_unit *unit, int64_t count, const node *row)
{
    mr_shape shape = {MIN(row->shape.rank + 1, MR_MAX_RANK), {count}};
    if (row->shape.rank == MR_MAX_RANK)
        mr_fail(unit, "to keep an array for each pass takes an axis, and it has all %d",
                MR_MAX_RANK);
    memcpy(shape.extent + 1, row->shape.extent, (shape.rank - 1) * sizeof(int64_t));
    return shape;
}

node *loop_record(mr_unit *unit, node *row, node *counter)
{
    if (!row || !counter)
        return NULL;
    mr_task *task = mr_device_task(unit, lower_record, NULL);
    mr_task_input(task, row);
    mr_task_input(task, counter);
    return mr_task_output(task, row->type, record_shape(unit, counter->carried.loop->count, row));
}

node *loop_passed_on(const node *loop, int place)
{
    node *next = loop_next(loop, place);
    return loop_is_record(loop->task->loop.frame, place) ? next->operands[0]->operands[0] : next;
}
