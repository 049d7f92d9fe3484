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

static void define(mr_unit *unit)
{
    mr_value *a = matrix_input(unit, true);
    if (!a)
        return;
    const mr_type type = mr_value_type(a);
    mr_shape values = mr_value_shape(a);
    values.rank--;
    mr_task *task = matrix_task(unit, lower, a, NULL);
    mr_output(unit, "eigenvalues", mr_task_output(task, mr_type_real(type), values));
    mr_output(unit, "eigenvectors", mr_task_output(task, type, mr_value_shape(a)));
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
