/* The lstsq unit: reflections bring the equations to a triangle, and rotations invert that. */
#include "matrices.h"

#include "kernels/triangle.h"

enum { X, RANK, VALUES, ROOT, RESULT_COUNT };

/* Replaces [batch, m, n] and [batch, m, k] with fewer equations. Gives in how many parts of n. */
static int64_t reduce_rows(mr_unit *unit, const mr_target *target, mr_value **a, mr_value **b)
{
    const mr_shape shape = mr_value_shape(*a);
    const mr_type type = precise_type(target, mr_value_type(*a));
    const int side = (int)shape.extent[2];
    const int64_t batch = shape.extent[0], rows = shape.extent[1];
    const int64_t count = mr_value_shape(*b).extent[2];
    const int64_t chunks = divide_up(count, MAX(side, 4));
    const int columns = (int)divide_up(count, chunks);
    const bool is_tiny = fits_registers(type, side, (int64_t)(side + 4) * (side + columns));
    const int block = is_tiny ? 4 : 16;
    /* Parts keep the device busy, and each leaves a quarter of its rows at most. */
    const int64_t wanted = (target->is_cpu ? 4
                            : is_tiny      ? 512
                                           : 8) *
                           (int64_t)target->compute_units;
    const int64_t parts = MAX(1, MIN(wanted / (batch * chunks), rows / MAX(4 * side, 64)));
    const matrix_work work = {
        .name = "triangle",
        .source = triangle_source,
        .type = type,
        .side = side,
        .height = side + block,
        .width = side + columns,
        .team = side + columns,
        .items = batch * parts * chunks,
    };
    mr_kernel *kernel = matrix_kernel(unit, target, &work, *a, *b);
    mr_kernel_rereads(kernel, "a", (double)chunks);
    mr_kernel_define(kernel, "M", rows);
    mr_kernel_define(kernel, "K", count);
    mr_kernel_define(kernel, "COLUMNS", columns);
    mr_kernel_define(kernel, "BLOCK", block);
    mr_kernel_define(kernel, "PARTS", parts);
    *a = mr_kernel_store(kernel, "r", type, MR_SHAPE(batch, parts * side, side));
    *b = mr_kernel_store(kernel, "c", type, MR_SHAPE(batch, parts * side, count));
    return parts;
}

/* For each matrix, a power of two that keeps its squares in range. */
static mr_value *scale_for(mr_unit *unit, mr_value *a)
{
    mr_value *most = mr_fold(unit, MR_FOLD_MAX, 6, MR_EXPR(unit, "abs(a)", a));
    return mr_formula(unit, mr_value_type(most),
                      "int power = 0; frexp(a, &power);"
                      "return ldexp((result)1, min(-power, sizeof a == 8 ? 1000 : 120));",
                      NULL, MR_VALUES(most));
}

/* Of [batch, m, n] and [batch, m, k]. */
static void fit(mr_unit *unit, const mr_target *target, mr_value *a, mr_value *b,
                mr_value **results)
{
    const mr_shape shape = mr_value_shape(a);
    const int64_t batch = shape.extent[0], rows = shape.extent[1], side = shape.extent[2];
    const mr_type type = mr_value_type(a), precise = precise_type(target, type);
    mr_value *scale = type == precise ? scale_for(unit, a) : mr_literal(unit, 1);
    if (type == precise)
        a = MR_EXPR(unit, "a * b", a, scale);
    while (!mr_failed(unit) && reduce_rows(unit, target, &a, &b) > 1)
        continue;
    if (mr_failed(unit))
        return;
    const double cutoff = mr_has(unit, "rcond")
                              ? mr_real(unit, "rcond")
                              : epsilon_of(target, precise) * (double)MAX(rows, side);
    mr_kernel *kernel = jacobi_kernel(unit, target, a, false);
    mr_kernel_define(kernel, "M", rows);
    mr_kernel_define_real(kernel, "CUTOFF", precise, cutoff);
    mr_value *inverse = mr_kernel_store(kernel, "inverse", precise, mr_value_shape(a));
    mr_value *values =
        mr_kernel_store(kernel, "values", mr_type_real(precise), MR_SHAPE(batch, side));
    results[RANK] = mr_kernel_store(kernel, "rank", MR_I64, MR_SHAPE(batch));
    values = MR_EXPR(unit, "a / b", mr_reshape(unit, values, MR_SHAPE(batch, side, 1)), scale);
    results[VALUES] =
        mr_slice(unit, mr_cast(unit, values, mr_type_real(type)), 1, 0, 1, MIN(rows, side));
    results[ROOT] = mr_cast(unit, MR_EXPR(unit, "a * b", inverse, scale), type);
    results[X] =
        mr_cast(unit, MR_EXPR(unit, "a * b", stack_product(unit, inverse, b), scale), type);
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    const bool is_shared = mr_shape_span(shape, 0, shape.rank - 2) == 1;
    mr_value *a = as_stack(unit, job->inputs[0], is_shared ? shape : job->shapes[X]);
    mr_value *b = as_stack(unit, job->inputs[1], job->shapes[X]);
    const int64_t batch = mr_value_shape(b).extent[0];
    mr_value *all[RESULT_COUNT] = {0}, **results = job->outputs;
    if (!mr_failed(unit))
        fit(unit, job->target, a, is_shared ? side_by_side(unit, b) : b, all);
    memcpy(results, all, ROOT * sizeof(mr_value *));
    if (!is_shared || mr_failed(unit))
        return;
    results[X] = stacked_again(unit, results[X], batch);
    results[RANK] = mr_broadcast(unit, results[RANK], MR_SHAPE(batch));
    results[VALUES] = mr_broadcast(unit, results[VALUES],
                                   MR_SHAPE(batch, mr_value_shape(results[VALUES]).extent[1], 1));
}

static void lower_root(mr_unit *unit, const mr_lowering *job)
{
    mr_value *a = as_stack(unit, job->inputs[0], job->shapes[0]), *all[RESULT_COUNT] = {0};
    if (a)
        fit(unit, job->target, a, mr_slice(unit, a, 2, 0, 1, 1), all);
    job->outputs[0] = all[ROOT];
}

/* Golub and Pereyra's, for a rank that does not change. The root is the triangle's pseudo-inverse,
 * so a @ root is orthonormal, and a's pseudo-inverse is root @ (a @ root)^H. */
static void derive(mr_unit *unit, const mr_backward *job)
{
    mr_value *a = job->inputs[0], *x = job->output, *seed = job->seed;
    mr_shape square = mr_value_shape(a);
    square.extent[square.rank - 2] = square.extent[square.rank - 1];
    mr_value *root =
        mr_task_output(matrix_task(unit, lower_root, a, NULL), mr_value_type(a), square);
    mr_value *basis = stack_product(unit, a, root), *turned = adjoint(unit, root);
    mr_value *inner = stack_product(unit, turned, seed);
    mr_value *by_b = job->gradients[1] = stack_product(unit, basis, inner);
    mr_value *left = MR_EXPR(unit, "a - b", job->inputs[1], stack_product(unit, a, x));
    mr_value *unseen = MR_EXPR(unit, "a - b", seed, stack_product(unit, adjoint(unit, a), by_b));
    job->gradients[0] =
        MR_EXPR(unit, "a + b - c",
                stack_product(unit, left, adjoint(unit, stack_product(unit, root, inner))),
                stack_product(unit, stack_product(unit, basis, stack_product(unit, turned, x)),
                              adjoint(unit, unseen)),
                stack_product(unit, by_b, adjoint(unit, x)));
}

/* Equations past a bounded length become 0 = 0. */
static mr_value *all_equations(mr_unit *unit, mr_value *side)
{
    return side && mr_value_shape(side).rank <= 2
               ? all_rows(unit, side, zero_text(mr_value_type(side)))
               : side;
}

static void define(mr_unit *unit)
{
    equations given;
    if (!equations_of(unit, all_equations(unit, matrix_input(unit, false)),
                      all_equations(unit, mr_input(unit, "b")), &given))
        return;
    const mr_type type = mr_value_type(given.a);
    const mr_shape left = mr_value_shape(given.a);
    const int last = left.rank - 1;
    if (last + 1 == MR_MAX_RANK || !left.extent[last - 1] || !left.extent[last] ||
        !given.shape.extent[last]) {
        mr_fail(unit, "it needs an equation, an unknown and a right-hand side, in at most %d axes",
                MR_MAX_RANK - 1);
        return;
    }
    mr_shape shape = given.shape, each = shape;
    mr_task *task = matrix_task(unit, lower, given.a, given.b);
    mr_value *x = mr_derive(unit, mr_task_output(task, type, shape), derive, NULL,
                            MR_VALUES(given.a, given.b));
    each.rank = last - 1;
    mr_output(unit, "rank",
              mr_derive(unit, mr_as_count(unit, mr_task_output(task, MR_I64, each)), NULL, NULL, 0,
                        NULL));
    each.extent[each.rank++] = MIN(left.extent[last - 1], left.extent[last]);
    mr_output(unit, "s", mr_task_output(task, mr_type_real(type), each));

    mr_value *errors = MR_EXPR(unit, "abs(a - b) ** 2", stack_product(unit, given.a, x), given.b);
    each.extent[last - 1] = shape.extent[last];
    each.rank -= given.is_vector;
    mr_output(unit, "residuals",
              mr_reshape(unit, mr_fold(unit, MR_FOLD_SUM, 1U << (last - 1), errors), each));
    shape.rank -= given.is_vector;
    mr_output(unit, "x", mr_reshape(unit, x, shape));
}

const mr_unit_type lstsq_unit = {
    .name = "lstsq",
    .help = "The least squares solution of a @ x = b, for one matrix or each of a stack. As "
            "`numpy.linalg.lstsq`: where several solutions fit equally well it gives the shortest, "
            "and `rank` is then less than n.",
    .attributes =
        (const mr_attribute[]){
            {"a", MR_INPUT,
             "The matrices, [..., m, n], with any m, and n up to " G_STRINGIFY(MOST_SIDE) "."},
            {"b", MR_INPUT,
             "The right-hand sides, [..., m, k], or one vector [m]. The axes before the last two "
             "broadcast with those of a."},
            {"rcond", MR_REAL,
             "Singular values up to this share of the largest count as zero. By default it is "
             "max(m, n) times the rounding error of f64.",
             .optional = true, .range = "0.."},
            {"x", MR_OUTPUT, "[..., n, k], or [..., n] for a vector."},
            {"residuals", MR_OUTPUT,
             "The sums of the squared errors, [..., k], or [...] for a vector. Unlike NumPy's, "
             "they are there whatever the rank."},
            {"rank", MR_OUTPUT, "How many singular values count, [...]."},
            {"s", MR_OUTPUT, "The singular values, falling, [..., min(m, n)]."},
            {0},
        },
    .define = define,
};
