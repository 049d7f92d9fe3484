/* The eigh unit, and the launch of Jacobi's rotations, which lstsq shares. */
#include "matrices.h"

#include "kernels/jacobi.h"

mr_kernel *jacobi_kernel(mr_unit *unit, const mr_target *target, mr_value *a, bool is_hermitian)
{
    const mr_shape shape = mr_value_shape(a);
    const int side = (int)shape.extent[2];
    const matrix_work work = {
        .name = "jacobi",
        .source = jacobi_source,
        .type = mr_value_type(a),
        .side = side,
        .height = side + 1,
        .width = 2 * side,
        .team = side * side / 8,
        .items = shape.extent[0],
    };
    mr_kernel *kernel = matrix_kernel(unit, target, &work, a, NULL);
    mr_kernel_define(kernel, "HERMITIAN", is_hermitian);
    mr_kernel_failure(kernel, "the rotations of a matrix did not converge");
    return kernel;
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    mr_value *a = as_stack(unit, job->inputs[0], job->shapes[1]);
    if (!a)
        return;
    if (g_str_equal(mr_text(unit, "uplo"), "U"))
        a = MR_EXPR(unit, "conj(a)", mr_move_axis(unit, a, 1, 2));
    const mr_shape shape = mr_value_shape(a);
    const mr_type type = mr_value_type(a);
    mr_kernel *kernel = jacobi_kernel(unit, job->target, a, true);
    job->outputs[0] = mr_kernel_store(kernel, "values", mr_type_real(type),
                                      MR_SHAPE(shape.extent[0], shape.extent[1]));
    job->outputs[1] = mr_kernel_store(kernel, "vectors", type, shape);
}

typedef struct {
    mr_value *values, *vectors;
} spectrum;

static spectrum decompose(mr_unit *unit, mr_value *a);

/* From the gradient in the eigenvectors' basis to that by the triangle that is read. */
static mr_value *by_triangle(mr_unit *unit, mr_value *vectors, mr_value *inner)
{
    const mr_shape shape = mr_value_shape(vectors);
    const int row = shape.rank - 2 + g_str_equal(mr_text(unit, "uplo"), "U");
    mr_value *whole =
        stack_product(unit, stack_product(unit, vectors, inner), adjoint(unit, vectors));
    return MR_EXPR(
        unit, "where(a > b, c + d, where(a == b, real(c), 0))", mr_coordinate(unit, shape, row),
        mr_coordinate(unit, shape, 2 * shape.rank - 3 - row), whole, adjoint(unit, whole));
}

/* A number for each column of matrices of this shape. */
static mr_value *as_row(mr_unit *unit, mr_value *numbers, mr_shape shape)
{
    shape.extent[shape.rank - 2] = 1;
    return mr_reshape(unit, numbers, shape);
}

static void derive_values(mr_unit *unit, const mr_backward *job)
{
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    job->gradients[0] = by_triangle(
        unit, decompose(unit, job->inputs[0]).vectors,
        MR_EXPR(unit, "where(a == b, c, 0)", mr_coordinate(unit, shape, shape.rank - 2),
                mr_coordinate(unit, shape, shape.rank - 1), as_row(unit, job->seed, shape)));
}

/* Equal eigenvalues give infinities, unless the loss leaves their vectors alone. */
static void derive_vectors(mr_unit *unit, const mr_backward *job)
{
    const mr_shape shape = mr_value_shape(job->inputs[0]);
    mr_value *values = as_row(unit, decompose(unit, job->inputs[0]).values, shape);
    job->gradients[0] = by_triangle(
        unit, job->output,
        MR_EXPR(unit, "where(a == b or (c == 0 and d == e), 0, c / where(a == b, 1, d - e))",
                mr_coordinate(unit, shape, shape.rank - 2),
                mr_coordinate(unit, shape, shape.rank - 1),
                stack_product(unit, adjoint(unit, job->output), job->seed), values,
                adjoint(unit, values)));
}

/* A rule asks for it again to get the other half. */
static spectrum decompose(mr_unit *unit, mr_value *a)
{
    const mr_type type = mr_value_type(a);
    mr_shape each = mr_value_shape(a);
    each.rank--;
    mr_task *task = matrix_task(unit, lower, a, NULL);
    mr_value *values = mr_task_output(task, mr_type_real(type), each);
    mr_value *vectors = mr_task_output(task, type, mr_value_shape(a));
    return (spectrum){mr_derive(unit, values, derive_values, NULL, MR_VALUES(a)),
                      mr_derive(unit, vectors, derive_vectors, NULL, MR_VALUES(a))};
}

static void define(mr_unit *unit)
{
    mr_value *a = matrix_input(unit, true);
    if (!a)
        return;
    const spectrum found = decompose(unit, a);
    mr_output(unit, "eigenvalues", found.values);
    mr_output(unit, "eigenvectors", found.vectors);
}

const mr_unit_type eigh_unit = {
    .name = "eigh",
    .help = "The eigenvalues and eigenvectors of each of a stack of small symmetric or Hermitian "
            "matrices. As `numpy.linalg.eigh`.",
    .attributes =
        (const mr_attribute[]){
            {"a", MR_INPUT, "The matrices, [..., n, n]. " SIDE_HELP},
            {"uplo", MR_CHOICE, "The triangle that is read: the lower or the upper.",
             .fallback = "L", .choices = "L U"},
            {"eigenvalues", MR_OUTPUT, "Real and rising, [..., n]."},
            {"eigenvectors", MR_OUTPUT,
             "[..., n, n], of which column i belongs to eigenvalue i. Each has length 1, and a "
             "sign or phase that may differ from NumPy's."},
            {0},
        },
    .define = define,
};
