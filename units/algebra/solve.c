/* The units that stand on Gaussian elimination: solve, inv and det. */
#include "matrices.h"

#include "kernels/eliminate.h"

#include <float.h>

enum { SINGULAR_FAILS, SINGULAR_GIVES_NAN };

/* How many of `count` right-hand sides stand beside a matrix at once. Each such chunk eliminates
 * anew, which costs less than a table in slower memory does. */
static int count_columns(const mr_target *target, mr_type type, int side, int64_t count)
{
    int64_t most = MAX(side, 4);
    const int64_t room = target->local_bytes / (int64_t)mr_type_size(type) / side - side - 1;
    if (fits_registers(type, side, (int64_t)side * (side + 1))) {
        while (!fits_registers(type, side, side * (side + most)))
            most--;
    } else if (room >= side / 4) {
        most = MIN(most, room);
    }
    return count ? (int)divide_up(count, divide_up(count, most)) : 0;
}

/* Solves [batch, n, n] for [batch, n, k], or without `b` gives the determinants. `failure` is what
 * a singular matrix makes the run say, or NULL. */
static mr_value *eliminate(mr_unit *unit, const mr_target *target, mr_value *a, mr_value *b,
                           const char *failure)
{
    const mr_shape shape = mr_value_shape(a);
    const mr_type type = mr_value_type(a), precise = precise_type(target, type);
    const int side = (int)shape.extent[2];
    const int64_t count = b ? mr_value_shape(b).extent[2] : 0;
    const int columns = count_columns(target, precise, side, count);
    const int64_t chunks = b ? divide_up(count, columns) : 1;
    const matrix_work work = {
        .name = "eliminate",
        .source = eliminate_source,
        .type = precise,
        .side = side,
        .height = side,
        .width = side + columns,
        .team = side * (side + columns) / 32,
        .items = shape.extent[0] * chunks,
    };
    mr_kernel *kernel = matrix_kernel(unit, target, &work, a, b);
    mr_kernel_rereads(kernel, "a", (double)chunks);
    mr_kernel_define(kernel, "K", count);
    mr_kernel_define(kernel, "COLUMNS", columns);
    /* Earlier steps magnify the errors, so there is a margin: a wide one beyond the data's digits.
     */
    const double epsilon = epsilon_of(target, precise);
    const double margin = precise != type ? 0x1p17 : epsilon == DBL_EPSILON ? 256 : 4;
    mr_kernel_define_real(kernel, "CANCELLED", precise, epsilon * margin);
    if (failure)
        mr_kernel_failure(kernel, failure);
    return mr_kernel_store(kernel, "x", type, b ? mr_value_shape(b) : MR_SHAPE(shape.extent[0]));
}

static void lower_with(mr_unit *unit, const mr_lowering *job, const char *failure)
{
    mr_value *a = job->inputs[0], *b = as_stack(unit, job->inputs[1], job->shapes[0]);
    const mr_shape shape = mr_value_shape(a), stack = mr_value_shape(b);
    const int64_t side = stack.extent[1];
    if (mr_failed(unit))
        return;
    if (mr_shape_count(shape) == side * side && side > 4) {
        mr_value *wide =
            eliminate(unit, job->target, as_stack(unit, a, shape), side_by_side(unit, b), failure);
        job->outputs[0] = stacked_again(unit, wide, stack.extent[0]);
    } else {
        job->outputs[0] =
            eliminate(unit, job->target, as_stack(unit, a, job->shapes[0]), b, failure);
    }
}

static void lower_solve(mr_unit *unit, const mr_lowering *job)
{
    lower_with(unit, job,
               mr_choice(unit, "singular") == SINGULAR_GIVES_NAN
                   ? NULL
                   : "a matrix is singular. `singular: nan` lets the run go on, with NaN as the "
                     "results of such matrices");
}

static void lower_cofactors(mr_unit *unit, const mr_lowering *job)
{
    lower_with(unit, job, "a matrix is singular, and too large for its determinant's gradient");
}

static mr_value *identity_for(mr_unit *unit, mr_value *a)
{
    const mr_shape shape = mr_value_shape(a);
    return mr_cast(unit,
                   MR_EXPR(unit, "a == b", mr_coordinate(unit, shape, shape.rank - 2),
                           mr_coordinate(unit, shape, shape.rank - 1)),
                   mr_value_type(a));
}

typedef struct {
    void (*lower)(mr_unit *unit, const mr_lowering *job);
} solver;

static void derive_solution(mr_unit *unit, const mr_backward *job);

static mr_value *solve(mr_unit *unit, const solver *how, mr_value *a, mr_value *b)
{
    equations given;
    if (!equations_of(unit, a, b, &given))
        return NULL;
    const int last = given.shape.rank - 1;
    /* The matrices past a bounded length hold anything, and must not fail the run. */
    if (last > 1 && is_bounded(unit, given.a))
        given.a = MR_EXPR(unit, "where(a < b, c, d)", mr_coordinate(unit, given.shape, 0),
                          mr_length(unit, given.a), given.a, identity_for(unit, given.a));
    mr_task *task = matrix_task(unit, how->lower, given.a, given.b);
    mr_task_follow(task, 1, last, last, 0);
    mr_value *x = mr_derive(unit, mr_task_output(task, mr_value_type(given.a), given.shape),
                            derive_solution, (void *)how, MR_VALUES(given.a, given.b));
    given.shape.rank -= given.is_vector;
    return mr_reshape(unit, x, given.shape);
}

static void derive_solution(mr_unit *unit, const mr_backward *job)
{
    job->gradients[1] = solve(unit, job->data, adjoint(unit, job->inputs[0]), job->seed);
    job->gradients[0] =
        MR_EXPR(unit, "-a", stack_product(unit, job->gradients[1], adjoint(unit, job->output)));
}

static const solver as_asked = {lower_solve}, for_cofactors = {lower_cofactors};

static void define_solve(mr_unit *unit)
{
    mr_output(unit, "out", solve(unit, &as_asked, matrix_input(unit, true), mr_input(unit, "b")));
}

static void define_inv(mr_unit *unit)
{
    mr_value *a = matrix_input(unit, true);
    if (a)
        mr_output(unit, "out", solve(unit, &as_asked, a, identity_for(unit, a)));
}

static void lower_det(mr_unit *unit, const mr_lowering *job)
{
    mr_value *a = as_stack(unit, job->inputs[0], job->shapes[0]);
    if (a)
        job->outputs[0] = eliminate(unit, job->target, a, NULL, NULL);
}

static void derive_det(mr_unit *unit, const mr_backward *job);

static mr_value *determinant(mr_unit *unit, mr_value *a)
{
    if (!a)
        return NULL;
    const mr_type type = mr_value_type(a);
    mr_shape shape = mr_value_shape(a);
    shape.rank -= 2;
    if (!shape.extent[shape.rank])
        return MR_EXPR(unit, "a + 1", zeros(unit, type, shape));
    return mr_derive(unit, mr_task_output(matrix_task(unit, lower_det, a, NULL), type, shape),
                     derive_det, NULL, MR_VALUES(a));
}

/* Each is the determinant with one row replaced by a row of the identity. Unlike the way through
 * the inverse, that holds for singular matrices too. */
static mr_value *cofactors(mr_unit *unit, mr_value *a)
{
    const mr_shape own = mr_value_shape(a);
    const int row = own.rank - 2;
    mr_shape each = own, all = own;
    each.rank = all.rank = own.rank + 2;
    for (int axis = row; axis < all.rank; axis++) {
        all.extent[axis] = own.extent[row];
        each.extent[axis] = axis < own.rank ? 1 : own.extent[row];
    }
    return determinant(unit,
                       MR_EXPR(unit, "where(a == b, c == d, e)", mr_coordinate(unit, all, row),
                               mr_coordinate(unit, all, row + 2), mr_coordinate(unit, all, row + 1),
                               mr_coordinate(unit, all, row + 3), mr_reshape(unit, a, each)));
}

static void derive_det(mr_unit *unit, const mr_backward *job)
{
    mr_value *a = job->inputs[0];
    mr_shape each = mr_value_shape(a);
    const bool is_small = each.extent[each.rank - 1] <= 4 && each.rank + 2 <= MR_MAX_RANK;
    each.extent[each.rank - 1] = each.extent[each.rank - 2] = 1;
    mr_value *slopes =
        is_small ? MR_EXPR(unit, "conj(a)", cofactors(unit, a))
                 : MR_EXPR(unit, "conj(a) * b", mr_reshape(unit, job->output, each),
                           solve(unit, &for_cofactors, adjoint(unit, a), identity_for(unit, a)));
    job->gradients[0] = MR_EXPR(unit, "a * b", mr_reshape(unit, job->seed, each), slopes);
}

static void define_det(mr_unit *unit)
{
    mr_output(unit, "out", determinant(unit, matrix_input(unit, true)));
}

#define MATRICES                                                                                   \
    {                                                                                              \
        "a", MR_INPUT, "The matrices, [..., n, n]. " SIDE_HELP                                     \
    }
#define SINGULAR                                                                                   \
    {                                                                                              \
        "singular", MR_CHOICE,                                                                     \
            "What a singular matrix does: fail the run, or give NaN as its own results.",          \
            .fallback = "fail", .choices = "fail nan"                                              \
    }

const mr_unit_type solve_unit = {
    .name = "solve",
    .help = "Solves a @ x = b for each of a stack of small matrices. As `numpy.linalg.solve`.",
    .attributes =
        (const mr_attribute[]){
            MATRICES,
            {"b", MR_INPUT,
             "The right-hand sides, [..., n, k], or one vector [n]. The axes before the last two "
             "broadcast with those of a."},
            SINGULAR,
            {"out", MR_OUTPUT, "x: [..., n, k], or [..., n] for a vector."},
            {0},
        },
    .define = define_solve,
};

const mr_unit_type inv_unit = {
    .name = "inv",
    .help = "The inverse of each of a stack of small matrices. As `numpy.linalg.inv`.",
    .attributes =
        (const mr_attribute[]){MATRICES, SINGULAR, {"out", MR_OUTPUT, "[..., n, n]."}, {0}},
    .define = define_inv,
};

const mr_unit_type det_unit = {
    .name = "det",
    .help = "The determinant of each of a stack of small matrices. As `numpy.linalg.det`, and "
            "exactly 0 for a matrix that `solve` calls singular.",
    .attributes = (const mr_attribute[]){MATRICES, {"out", MR_OUTPUT, "[...]."}, {0}},
    .define = define_det,
};
