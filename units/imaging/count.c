/* Counting elements into bins. */
#include "units/imaging/count.h"

#include "kernels/count.h"

enum { CPU_OWN_BINS = 1 << 16, GPU_OWN_BINS = 1 << 13 };

typedef struct {
    const char *bin;
    count_helper *help;
    const void *data;
} count_task;

/* Whether a group counts in its shared memory first. */
static bool has_own_table(const mr_target *target, int64_t bins)
{
    return bins <= MIN(target->is_cpu ? CPU_OWN_BINS : GPU_OWN_BINS, target->local_bytes / 4);
}

mr_kernel *count_kernel(mr_unit *unit, const mr_target *target, const counting *how, mr_value *in)
{
    const mr_shape shape = mr_value_shape(in);
    const int64_t parts = divide_up(shape.extent[1], how->part);
    const int threads = threads_in_group(target, how->bins > 2048 ? 512 : 256);
    mr_kernel *kernel =
        mr_kernel_new(unit, "count", count_source, shape.extent[0] * parts, threads);
    mr_kernel_vary(kernel, "in_extent1 counts_extent2 PART PARTS SHARERS");
    mr_kernel_define(kernel, "BINS", how->bins);
    mr_kernel_define(kernel, "PART", how->part);
    mr_kernel_define(kernel, "PARTS", parts);
    mr_kernel_define(kernel, "SHARERS", how->sharers);
    mr_kernel_define(kernel, "SHARES", how->sharers > 1);
    mr_kernel_define(kernel, "OWN_TABLE", has_own_table(target, how->bins));
    mr_kernel_define_text(kernel, "BIN", how->bin);
    mr_kernel_load(kernel, "in", in);
    mr_kernel_widen(kernel, "in", 8);
    return kernel;
}

mr_value *count_tables(mr_unit *unit, const mr_target *target, const counting *how,
                       mr_kernel *kernel, mr_value *in)
{
    const mr_shape shape = mr_value_shape(in);
    const mr_shape tables =
        MR_SHAPE(shape.extent[0], how->bins, divide_up(shape.extent[1], how->part * how->sharers));
    if (how->sharers == 1 && has_own_table(target, how->bins))
        return mr_kernel_store(kernel, "counts", MR_U32, tables);
    return mr_kernel_update(kernel, "counts", zeros(unit, MR_U32, tables));
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const count_task *self = job->data;
    const mr_target *target = job->target;
    const int64_t count = mr_shape_count(mr_value_shape(job->inputs[0]));
    counting how = {.bins = job->shapes[0].extent[0], .bin = self->bin};
    if (count == 0) {
        job->outputs[0] = zeros(unit, MR_I64, job->shapes[0]);
        return;
    }
    /* A part must be worth the clearing and the handing in of its table. */
    const int64_t least = has_own_table(target, how.bins) ? MAX(4 * how.bins, 8192) : 8192;
    const int64_t even = divide_up(count, target->compute_units * (target->is_cpu ? 4 : 32));
    how.part = 2048 * divide_up(CLAMP(even, least, 1 << 30), 2048);
    how.sharers = MIN(UINT32_MAX / how.part, divide_up(count, how.part));
    mr_value *in = mr_reshape(unit, job->inputs[0], MR_SHAPE(1, count));
    mr_kernel *kernel = count_kernel(unit, target, &how, in);
    if (self->help)
        self->help(kernel, job->inputs[1], self->data);
    mr_value *tables = mr_cast(unit, count_tables(unit, target, &how, kernel, in), MR_I64);
    const bool several = mr_value_shape(tables).extent[2] > 1;
    job->outputs[0] = several ? mr_fold(unit, MR_FOLD_SUM, 1U << 2, tables) : tables;
}

mr_value *count_all(mr_unit *unit, mr_value *in, int64_t bins, const char *bin, count_helper *help,
                    mr_value *other, const void *data)
{
    const count_task self = {bin, help, data};
    mr_task *task = mr_device_task(unit, lower, kept(unit, &self, sizeof self));
    mr_task_input(task, in);
    if (help)
        mr_task_input(task, other);
    for (int axis = 0; axis < mr_value_shape(in).rank; axis++)
        mr_task_combine(task, 0, axis, MR_FOLD_SUM);
    return mr_task_output(task, MR_I64, MR_SHAPE(bins));
}
