/* Shapes, types and launches for stacks of small matrices. */
#include "matrices.h"

#include "kernels/matrices.h"
#include "kernels/matrices_main.h"

#include <float.h>

/* 160 registers. Unrolled code grows with the cube of the side. */
enum { REGISTER_BYTES = 640, MOST_UNROLLED_SIDE = 8 };

bool fits_registers(mr_type type, int side, int64_t elements)
{
    return side <= MOST_UNROLLED_SIDE && elements * (int64_t)mr_type_size(type) <= REGISTER_BYTES;
}

mr_type precise_type(const mr_target *target, mr_type type)
{
    return !target->has_f64 ? type : mr_type_is_complex(type) ? MR_C128 : MR_F64;
}

mr_type common_float_type(mr_value *a, mr_value *b)
{
    const mr_type left = mr_float_type(a), right = mr_float_type(b);
    const mr_type real = mr_type_real(left) == MR_F64 ? MR_F64 : mr_type_real(right);
    return mr_type_is_complex(left) || mr_type_is_complex(right) ? mr_type_complex(real) : real;
}

double epsilon_of(const mr_target *target, mr_type type)
{
    return target->has_f64 && mr_type_real(type) == MR_F64 ? DBL_EPSILON : FLT_EPSILON;
}

static void define_types(mr_kernel *kernel, const mr_target *target, mr_type type, mr_type result)
{
    const mr_type real = mr_type_real(type);
    mr_kernel_define(kernel, "COMPLEX", mr_type_is_complex(type));
    mr_kernel_define_text(kernel, "REAL", mr_type_name(real));
    mr_kernel_define_text(kernel, "PAIR", mr_type_name(mr_type_complex(real)));
    mr_kernel_define_text(kernel, "RESULT", mr_type_name(result));
    mr_kernel_define_real(kernel, "EPSILON", real, epsilon_of(target, type));
    /* Its reciprocal is far from overflowing. */
    mr_kernel_define_real(kernel, "TINY", real,
                          epsilon_of(target, type) == DBL_EPSILON ? 0x1p-1000 : 0x1p-120);
}

mr_kernel *matrix_kernel(mr_unit *unit, const mr_target *target, const matrix_work *work,
                         mr_value *a, mr_value *b)
{
    const bool in_registers =
        fits_registers(work->type, work->side, (int64_t)work->height * work->width);
    /* An odd width spreads a column over the banks. */
    const int width = work->width | !in_registers;
    const int64_t elements = (int64_t)work->height * width;
    const bool in_local = elements * (int64_t)mr_type_size(work->type) <= target->local_bytes;
    const int wanted = in_registers ? 128 : (int)CLAMP(power_of_two(work->team), 32, 512);
    const int threads = threads_in_group(target, MIN(wanted, 256));
    /* Tables in device memory are few, so that they stay in its cache. */
    const int64_t most_groups = (target->is_cpu ? 8 : 2) * (int64_t)target->compute_units;
    const bool takes_turns = target->is_cpu || !in_local;
    const int64_t turns = takes_turns ? divide_up(work->items, most_groups) : 1;
    const int64_t groups = divide_up(work->items, turns * (in_registers ? threads : 1));

    mr_kernel *kernel =
        mr_kernel_new(unit, work->name, mr_format(unit, "%s%s", work->source, matrices_main_source),
                      groups, threads);
    mr_kernel_vary(kernel, takes_turns ? "ITEMS TURNS" : "ITEMS");
    define_types(kernel, target, work->type, mr_value_type(a));
    mr_kernel_define(kernel, "N", work->side);
    mr_kernel_define(kernel, "HEIGHT", work->height);
    mr_kernel_define(kernel, "WIDTH", width);
    mr_kernel_define(kernel, "ITEMS", work->items);
    mr_kernel_define(kernel, "TURNS", turns);
    mr_kernel_define(kernel, "IN_REGISTERS", in_registers);
    mr_kernel_define(kernel, "IN_LOCAL", in_local);
    mr_kernel_include(kernel, matrices_source);
    mr_kernel_load(kernel, "a", a);
    if (b)
        mr_kernel_load(kernel, "b", b);
    if (!in_local)
        mr_kernel_scratch(kernel, "tables", work->type, MR_SHAPE(groups, elements));
    return kernel;
}

mr_value *matrix_input(mr_unit *unit, bool is_square)
{
    mr_value *a = mr_input(unit, "a");
    const mr_shape shape = mr_value_shape(a);
    const int last = shape.rank - 1;
    if (last < 1 || (is_square && shape.extent[last] != shape.extent[last - 1]))
        mr_fail_at(unit, "a", "it is %s, but its last two axes must be %s",
                   mr_shape_text(shape).text, is_square ? "square matrices" : "matrices");
    else if (shape.extent[last] > MOST_SIDE)
        mr_fail_at(unit, "a", "its matrices have %lld columns, but may have at most %d",
                   (long long)shape.extent[last], MOST_SIDE);
    return mr_cast(unit, a, mr_failed(unit) ? MR_F32 : mr_float_type(a));
}

mr_value *as_stack(mr_unit *unit, mr_value *value, mr_shape result)
{
    const mr_shape own = mr_value_shape(value);
    const int64_t rows = own.extent[own.rank - 2], columns = own.extent[own.rank - 1];
    result.rank = own.rank;
    result.extent[own.rank - 2] = rows;
    result.extent[own.rank - 1] = columns;
    return mr_reshape(unit, mr_broadcast(unit, value, result),
                      MR_SHAPE(mr_shape_span(result, 0, own.rank - 2), rows, columns));
}

mr_task *matrix_task(mr_unit *unit, void (*lower)(mr_unit *unit, const mr_lowering *job),
                     mr_value *a, mr_value *b)
{
    mr_task *task = mr_device_task(unit, lower, NULL);
    mr_task_input(task, a);
    if (b)
        mr_task_input(task, b);
    for (int axis = 0; axis < mr_value_shape(a).rank - 2; axis++)
        for (int input = 0; input < (b ? 2 : 1); input++)
            mr_task_follow(task, input, axis, axis, 0);
    return task;
}

mr_value *stack_product(mr_unit *unit, mr_value *a, mr_value *b)
{
    mr_shape rows = mr_value_shape(a), columns = mr_value_shape(b);
    const int last = rows.rank - 1;
    if (rows.rank == MR_MAX_RANK)
        mr_fail(unit, "a product of such stacks needs more than %d axes", MR_MAX_RANK);
    if (mr_failed(unit))
        return NULL;
    rows.rank = columns.rank = last + 2;
    columns.extent[last + 1] = columns.extent[last];
    columns.extent[last] = columns.extent[last - 1];
    rows.extent[last + 1] = columns.extent[last - 1] = 1;
    mr_value *terms =
        MR_EXPR(unit, "a * b", mr_reshape(unit, a, rows), mr_reshape(unit, b, columns));
    mr_shape result = mr_value_shape(terms);
    result.rank = last + 1;
    result.extent[last] = columns.extent[last + 1];
    return mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 1U << last, terms), result);
}

mr_value *adjoint(mr_unit *unit, mr_value *stack)
{
    const int last = mr_value_shape(stack).rank - 1;
    if (mr_type_is_complex(mr_value_type(stack)))
        stack = MR_EXPR(unit, "conj(a)", stack);
    return mr_move_axis(unit, stack, last, last - 1);
}

bool equations_of(mr_unit *unit, mr_value *a, mr_value *b, equations *found)
{
    if (mr_failed(unit))
        return false;
    const mr_shape first = mr_value_shape(a), second = mr_value_shape(b);
    const int rank = MAX(first.rank, second.rank);
    found->is_vector = second.rank == 1;
    const mr_shape left = with_rank(first, rank);
    const mr_shape right =
        with_rank(found->is_vector ? MR_SHAPE(second.extent[0], 1) : second, rank);
    mr_shape unknowns = left, sides = right;
    unknowns.extent[rank - 2] = sides.extent[rank - 2] = left.extent[rank - 1];
    unknowns.extent[rank - 1] = 1;
    if (second.rank == 0 || left.extent[rank - 2] != right.extent[rank - 2])
        mr_fail_at(unit, "b",
                   "a is %s, so b must be [%lld] or [..., %lld, k], but it is %s. Give a stack of "
                   "vectors a last axis of 1",
                   mr_shape_text(first).text, (long long)left.extent[rank - 2],
                   (long long)left.extent[rank - 2], mr_shape_text(second).text);
    else if (!mr_shape_broadcast(unknowns, sides, &found->shape))
        mr_fail(unit, "the axes before the last two of %s and %s do not broadcast",
                mr_shape_text(first).text, mr_shape_text(second).text);
    const mr_type type = common_float_type(a, b);
    found->a = mr_reshape(unit, mr_cast(unit, a, type), left);
    found->b = mr_reshape(unit, mr_cast(unit, b, type), right);
    return !mr_failed(unit);
}

mr_value *side_by_side(mr_unit *unit, mr_value *stack)
{
    const mr_shape shape = mr_value_shape(stack);
    return mr_reshape(unit, mr_move_axis(unit, stack, 0, 1),
                      MR_SHAPE(1, shape.extent[1], shape.extent[0] * shape.extent[2]));
}

mr_value *stacked_again(mr_unit *unit, mr_value *wide, int64_t batch)
{
    const mr_shape shape = mr_value_shape(wide);
    return mr_move_axis(
        unit, mr_reshape(unit, wide, MR_SHAPE(shape.extent[1], batch, shape.extent[2] / batch)), 1,
        0);
}
