/* Sorting along an axis: sort and argsort. */
#include "units/imaging/sort.h"

#include "kernels/sort_bitonic.h"

enum { HELD_BITS = 4, CPU_LINES = 16, CPU_LONGEST = 8192, GPU_LONGEST = 8192, GPU_TILE = 2048 };

typedef struct {
    int axis;
    sort_results wanted;
} sorting;

sorted store_sorted(mr_kernel *kernel, mr_type type, mr_shape shape, sort_results wanted)
{
    sorted result = {0};
    mr_kernel_define(kernel, "WITH_VALUES", (wanted & SORT_VALUES) != 0);
    mr_kernel_define(kernel, "WITH_ORDER", (wanted & SORT_ORDER) != 0);
    if (wanted & SORT_VALUES)
        result.values = mr_kernel_store(kernel, "out", type, shape);
    if (wanted & SORT_ORDER)
        result.order = mr_kernel_store(kernel, "order", order_type(shape.extent[1]), shape);
    return result;
}

/* The most keys that one group can sort by itself. */
static int64_t group_capacity(const mr_target *target, mr_type type, sort_results wanted)
{
    if (target->is_cpu)
        return CPU_LONGEST * 4 / MAX((int64_t)mr_type_size(type), 4);
    const int64_t each = (int64_t)mr_type_size(type) + (wanted & SORT_ORDER ? 2 : 0);
    const int64_t most = MIN(MIN(target->local_bytes - 16, 48 << 10) / each,
                             MIN(target->max_threads << HELD_BITS, GPU_LONGEST));
    return power_of_two(most + 1) / 2;
}

static sorted sort_in_groups(mr_unit *unit, const mr_target *target, mr_value *in,
                             sort_results wanted)
{
    const mr_shape shape = mr_value_shape(in);
    const int64_t padded = power_of_two(shape.extent[1]), all = shape.extent[0] * shape.extent[2];
    /* Lines that lie side by side are best read several at a time. */
    const int64_t tile = MAX(padded * (shape.extent[2] > 1 ? 8 : 1), GPU_TILE);
    const int64_t keys = MIN(tile, group_capacity(target, mr_value_type(in), wanted));
    const int64_t lines = target->is_cpu ? CPU_LINES : MAX(keys / padded, 1);
    mr_kernel *kernel = mr_kernel_new(unit, "sort", sort_bitonic_source, divide_up(all, lines),
                                      threads_in_group(target, (int)(keys >> HELD_BITS)));
    mr_kernel_vary(kernel, "");
    mr_kernel_define(kernel, "LEVELS", g_bit_storage(padded) - 1);
    mr_kernel_define(kernel, "LINES", lines);
    mr_kernel_define(kernel, "HELD", HELD_BITS);
    mr_kernel_define_text(kernel, "TO_KEY", wanted & SORT_ORDER ? "to_tied_key" : "to_key");
    include_keys(kernel, mr_value_type(in));
    mr_kernel_load(kernel, "in", in);
    return store_sorted(kernel, mr_value_type(in), shape, wanted);
}

/* Rows back as the lines along the middle axis of `shape`. */
static mr_value *as_lines(mr_unit *unit, mr_value *rows, mr_shape shape)
{
    const mr_shape moved = MR_SHAPE(shape.extent[0], shape.extent[2], shape.extent[1]);
    return rows ? mr_move_axis(unit, mr_reshape(unit, rows, moved), 2, 1) : NULL;
}

static sorted sort_lines(mr_unit *unit, const mr_target *target, mr_value *in, sort_results wanted)
{
    const mr_shape shape = mr_value_shape(in);
    if (shape.extent[1] == 1 || mr_shape_count(shape) == 0)
        return (sorted){in, zeros(unit, order_type(shape.extent[1]), shape)};
    if (shape.extent[1] <= group_capacity(target, mr_value_type(in), wanted))
        return sort_in_groups(unit, target, in, wanted);
    mr_value *rows = mr_reshape(unit, mr_move_axis(unit, in, 1, 2),
                                MR_SHAPE(shape.extent[0] * shape.extent[2], shape.extent[1]));
    const sorted result = sort_by_radix(unit, target, rows, wanted);
    return (sorted){as_lines(unit, result.values, shape), as_lines(unit, result.order, shape)};
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const sorting *self = job->data;
    mr_value *in = mr_reshape(unit, job->inputs[0], around(job->shapes[0], self->axis));
    const sorted result = sort_lines(unit, job->target, in, self->wanted);
    mr_value **output = job->outputs;
    if (self->wanted & SORT_VALUES)
        *output++ = result.values;
    if (self->wanted & SORT_ORDER)
        *output = result.order;
}

static sorted sort_task(mr_unit *unit, mr_value *in, int axis, sort_results wanted);

/* The order of the order says where each element went. */
static void derive_values(mr_unit *unit, const mr_backward *job)
{
    const int axis = ((const sorting *)job->data)->axis;
    mr_value *order = sort_task(unit, job->inputs[0], axis, SORT_ORDER).order;
    job->gradients[0] =
        gather(unit, job->seed, axis, sort_task(unit, order, axis, SORT_ORDER).order);
}

static sorted sort_task(mr_unit *unit, mr_value *in, int axis, sort_results wanted)
{
    const mr_shape shape = mr_value_shape(in);
    sorting *self = kept(unit, &(sorting){axis, wanted}, sizeof *self);
    mr_task *task = mr_device_task(unit, lower, self);
    mr_task_input(task, in);
    follow_others(task, 0, shape.rank, axis);
    sorted result = {0};
    if (wanted & SORT_VALUES)
        result.values = mr_task_output(task, mr_value_type(in), shape);
    if (wanted & SORT_ORDER)
        result.order = mr_task_output(task, order_type(shape.extent[axis]), shape);
    return (sorted){mr_derive(unit, result.values, derive_values, self, MR_VALUES(in)),
                    mr_derive(unit, result.order, NULL, NULL, 0, NULL)};
}

sorted sort_along(mr_unit *unit, mr_value *in, int axis, sort_results wanted)
{
    if (axis > 0 || !is_bounded(unit, in))
        return sort_task(unit, in, axis, wanted);
    /* Rows that do not count get the last key, and stay behind all that do. */
    const mr_type type = mr_value_type(in);
    const char *last = type == MR_BOOL ? "1"
                       : mr_type_is_integer(type)
                           ? mr_format(unit, "MR_HIGHEST_%s", mr_type_name(type))
                           : "MR_NAN";
    const sorted all = sort_task(unit, all_rows(unit, in, last), 0, wanted);
    mr_value *length = mr_length(unit, in);
    return (sorted){all.values ? mr_bounded(unit, all.values, length) : NULL,
                    all.order ? mr_bounded(unit, all.order, length) : NULL};
}

static sorted sort_input(mr_unit *unit, sort_results wanted)
{
    mr_value *in = ordered_input(unit);
    return sort_along(unit, in, mr_axis_at(unit, "axis", 0, mr_value_shape(in).rank), wanted);
}

static void define_sort(mr_unit *unit)
{
    mr_output(unit, "out", sort_input(unit, SORT_VALUES).values);
}

static void define_argsort(mr_unit *unit)
{
    mr_output(unit, "out",
              mr_as_count(unit, mr_cast(unit, sort_input(unit, SORT_ORDER).order, MR_I64)));
}

const mr_unit_type sort_unit = {
    .name = "sort",
    .help = "Sorts along an axis, in rising order. As numpy.sort: NaN comes last.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGER, "The axis to sort along.", .fallback = "-1"},
            {"out", MR_OUTPUT, "The input's shape and type."},
            {0},
        },
    .define = define_sort,
};

const mr_unit_type argsort_unit = {
    .name = "argsort",
    .help = "The indices that sort along an axis. As a stable numpy.argsort: equal elements keep "
            "their order, and NaN comes last.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"axis", MR_INTEGER, "The axis to sort along.", .fallback = "-1"},
            {"out", MR_OUTPUT, "The input's shape, as `i64`."},
            {0},
        },
    .define = define_argsort,
};
