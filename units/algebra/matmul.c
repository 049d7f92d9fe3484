/* The matmul unit: NumPy's rules for shapes and types, and the choice of a route. */
#include "matrices.h"
#include "product.h"

enum { ROUTE_AUTO, ROUTE_KERNEL, ROUTE_LIBRARY };

/* A sum this short is written out, and then fuses like any map. */
enum { SHORT_SUM = 4 };
/* Below these multiply-adds a launch and fusion count for more than arithmetic does. */
#define LARGE_WORK 0x1p26
/* Below this extent, most of a tile would be empty. */
enum { SKINNY = 24 };

static product_operand orient(mr_unit *unit, mr_value *value, int k_axis)
{
    const int fastest = mr_fastest_axis(unit, value);
    if (fastest == 1)
        return (product_operand){mr_move_axis(unit, value, 1, 2), k_axis == 1};
    return (product_operand){value, k_axis == 2};
}

/* Up to what k our kernel loses less to cuBLAS than a pass of maps over the results would take.
 * That pass costs as much as a k of about 70 in f32 and f64, where we are 6% slower, and of 500 in
 * f16, where we are 20% slower. */
static int64_t longest_to_join(const product *self)
{
    const tensor_use use = product_tensor_use(self);
    if (use == TENSOR_WARPGROUPS)
        return SHORT_PRODUCT;
    const bool is_true_f32 = self->type == MR_F32 && !mr_flag(self->unit, "tf32");
    return use == TENSOR_WARPS || (self->target->ptx && is_true_f32) ? 256 : 0;
}

static product_layout lay_out(product *self, bool large)
{
    if (self->target->is_cpu)
        return product_packed(self);
    if (!large)
        return product_direct(self);
    return product_tensor_use(self) ? product_tensor(self) : product_tiled(self);
}

static mr_value *multiply(mr_unit *unit, const mr_lowering *job, mr_value *a, mr_value *b)
{
    const mr_shape left = mr_value_shape(a);
    product self = {
        .unit = unit,
        .target = job->target,
        .type = mr_value_type(a),
        .batch = left.extent[0],
        .m = left.extent[1],
        .n = mr_value_shape(b).extent[2],
        .k = left.extent[2],
        .a = orient(unit, a, 2),
        .b = orient(unit, b, 1),
    };
    const bool large = MIN(self.m, self.n) >= SKINNY &&
                       (double)self.batch * (double)self.m * self.n * self.k > LARGE_WORK;
    const int route = mr_choice(unit, "route");
    const bool library_wins = large && self.k >= SKINNY && product_tuned(&self, LIBRARY) &&
                              !(job->feeds_map && self.k <= longest_to_join(&self));
    if (route == ROUTE_LIBRARY || (route == ROUTE_AUTO && library_wins)) {
        mr_value *result = mr_library_product(unit, a, b, mr_flag(unit, "tf32"));
        if (result)
            return result;
        if (route == ROUTE_LIBRARY)
            mr_fail_at(unit, "route", "this device has no library that multiplies %s matrices",
                       mr_type_name(self.type));
    }
    if (mr_failed(unit))
        return NULL;
    const product_layout layout = lay_out(&self, large);
    return product_launch(&self, &layout);
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape right = mr_value_shape(job->inputs[1]);
    const int64_t k = right.extent[right.rank - 2], n = right.extent[right.rank - 1];
    mr_value *a = as_stack(unit, job->inputs[0], job->shapes[0]), *b = job->inputs[1];
    if (mr_failed(unit))
        return;
    if (mr_shape_span(right, 0, right.rank - 2) == 1 && mr_fastest_axis(unit, a) == 2) {
        /* A stack of matrices times one matrix is one tall product. */
        a = mr_reshape(unit, a, MR_SHAPE(1, mr_shape_span(mr_value_shape(a), 0, 2), k));
        b = mr_reshape(unit, b, MR_SHAPE(1, k, n));
    } else {
        b = as_stack(unit, b, job->shapes[0]);
    }
    if (!mr_failed(unit))
        job->outputs[0] = multiply(unit, job, a, b);
}

static void derive(mr_unit *unit, const mr_backward *job);
static void divide(mr_unit *unit, const mr_lowering *job, int64_t bytes);

static mr_value *by_task(mr_unit *unit, mr_value *a, mr_value *b, mr_type type, mr_shape shape)
{
    const int last = shape.rank - 1;
    /* A long sum may be cut into chunks, whose results must not be rounded to f16. */
    if (type == MR_F16 && mr_value_shape(a).extent[last] > 1 << 20)
        type = MR_F32;
    mr_task *task = mr_device_task(unit, lower, NULL);
    mr_task_input(task, a = mr_cast(unit, a, type));
    mr_task_input(task, b = mr_cast(unit, b, type));
    for (int axis = 0; axis < last - 1; axis++) {
        mr_task_follow(task, 0, axis, axis, 0);
        mr_task_follow(task, 1, axis, axis, 0);
    }
    mr_task_follow(task, 0, last - 1, last - 1, 0);
    mr_task_follow(task, 1, last, last, 0);
    if (type != MR_F16) {
        mr_task_combine(task, 0, last, MR_FOLD_SUM);
        mr_task_combine(task, 1, last - 1, MR_FOLD_SUM);
    }
    mr_task_divide(task, divide);
    return mr_derive(unit, mr_task_output(task, type, shape), derive, NULL, MR_VALUES(a, b));
}

/* No matrix fits whole. But the rows of `a` can pass by some of the columns of `b` at a time. */
static void divide(mr_unit *unit, const mr_lowering *job, int64_t bytes)
{
    mr_value *a = job->inputs[0], *b = job->inputs[1], *halves[2];
    mr_shape shape = job->shapes[0];
    const int last = shape.rank - 1;
    const int64_t columns = shape.extent[last];
    const int64_t column = mr_value_shape(a).extent[last] * (int64_t)mr_type_size(mr_value_type(b));
    if (columns < 2 || column > bytes / 4)
        return;
    for (int half = 0; half < 2; half++) {
        shape.extent[last] = (columns + half) / 2;
        mr_value *part = mr_slice(unit, b, last, half * (columns / 2), 1, shape.extent[last]);
        halves[half] = by_task(unit, a, part, mr_value_type(a), shape);
    }
    job->outputs[0] = mr_concat(unit, last, MR_VALUES(halves[0], halves[1]));
}

static mr_value *by_terms(mr_unit *unit, mr_value *a, mr_value *b, int64_t k, int last)
{
    mr_value *sum = NULL;
    for (int64_t i = 0; i < k; i++) {
        mr_value *term = MR_EXPR(unit, "a * b", mr_slice(unit, a, last, i, 1, 1),
                                 mr_slice(unit, b, last - 1, i, 1, 1));
        sum = i ? MR_EXPR(unit, "a + b", sum, term) : term;
    }
    return sum;
}

/* With a vector on either side, each element of the other is used once: a fold is all it takes. */
static mr_value *by_fold(mr_unit *unit, mr_value *a, mr_value *b, mr_shape shape)
{
    const int last = shape.rank - 1;
    const bool column = shape.extent[last] == 1;
    mr_value *vector = mr_move_axis(unit, column ? b : a, last, last - 1);
    return mr_fold(unit, MR_FOLD_SUM, 1U << (column ? last : last - 1),
                   MR_EXPR(unit, "a * b", column ? a : b, vector));
}

/* `a` and `b` have the rank of `shape`, which is 2 or more. */
static mr_value *describe(mr_unit *unit, mr_value *a, mr_value *b, mr_type type, mr_shape shape)
{
    const int last = shape.rank - 1, route = mr_choice(unit, "route");
    const int64_t k = mr_value_shape(a).extent[last];
    if (k == 0 || mr_shape_count(shape) == 0)
        return zeros(unit, type, shape);
    const bool vector = shape.extent[last] == 1 || shape.extent[last - 1] == 1;
    if (route == ROUTE_LIBRARY || (k > SHORT_SUM && !vector))
        return by_task(unit, a, b, type, shape);
    a = mr_cast(unit, a, mr_type_inexact(type));
    b = mr_cast(unit, b, mr_type_inexact(type));
    return k <= SHORT_SUM ? by_terms(unit, a, b, k, last) : by_fold(unit, a, b, shape);
}

/* The gradient of an operand, as the product of `a` and `b`. If it is one matrix for a whole stack,
 * the stack joins the sum. */
static mr_value *product_for(mr_unit *unit, const mr_value *operand, mr_value *a, mr_value *b)
{
    mr_shape shape = mr_value_shape(operand), left = mr_value_shape(a);
    const int last = shape.rank - 1;
    if (mr_failed(unit))
        return NULL;
    if (mr_shape_span(shape, 0, last - 1) == 1) {
        const int64_t k = mr_shape_count(left) / left.extent[last - 1];
        a = mr_reshape(unit, mr_move_axis(unit, a, last - 1, 0),
                       MR_SHAPE(left.extent[last - 1], k));
        b = mr_reshape(unit, b, MR_SHAPE(k, shape.extent[last]));
        shape = MR_SHAPE(shape.extent[last - 1], shape.extent[last]);
    }
    for (int axis = 0; axis < shape.rank - 2; axis++)
        shape.extent[axis] = MAX(left.extent[axis], mr_value_shape(b).extent[axis]);
    return mr_failed(unit) ? NULL : describe(unit, a, b, mr_value_type(operand), shape);
}

static void derive(mr_unit *unit, const mr_backward *job)
{
    mr_value *a = job->inputs[0], *b = job->inputs[1];
    job->gradients[0] = product_for(unit, a, job->seed, adjoint(unit, b));
    job->gradients[1] = product_for(unit, b, adjoint(unit, a), job->seed);
}

static mr_type result_type(mr_value *a, mr_value *b)
{
    if (mr_value_type(a) == MR_F16 && mr_value_type(b) == MR_F16)
        return MR_F16;
    return common_float_type(a, b);
}

static void define(mr_unit *unit)
{
    mr_value *a = mr_input(unit, "a"), *b = mr_input(unit, "b");
    const mr_shape first = mr_value_shape(a), second = mr_value_shape(b);
    if (first.rank == 0 || second.rank == 0) {
        mr_fail_at(unit, first.rank ? "b" : "a", "a scalar has no matrix product: use * to scale");
        return;
    }
    /* A vector is a row on the left and a column on the right, and loses that axis again. */
    const int rank = MAX(2, MAX(first.rank, second.rank));
    const mr_shape left = with_rank(first, rank);
    const mr_shape right =
        with_rank(second.rank == 1 ? MR_SHAPE(second.extent[0], 1) : second, rank);
    if (left.extent[rank - 1] != right.extent[rank - 2]) {
        mr_fail(unit, "cannot multiply %s by %s: a has %lld columns, but b has %lld rows",
                mr_shape_text(first).text, mr_shape_text(second).text,
                (long long)left.extent[rank - 1], (long long)right.extent[rank - 2]);
        return;
    }
    mr_shape rows = left, columns = right, shape;
    rows.extent[rank - 1] = columns.extent[rank - 2] = 1;
    if (!mr_shape_broadcast(rows, columns, &shape)) {
        mr_fail(unit, "cannot multiply %s by %s: the axes before the last two do not broadcast",
                mr_shape_text(first).text, mr_shape_text(second).text);
        return;
    }
    const mr_type type = result_type(a, b);
    a = mr_reshape(unit, a, left);
    b = mr_reshape(unit, b, right);
    if (mr_failed(unit))
        return;
    mr_value *result = mr_cast(unit, describe(unit, a, b, type, shape), type);
    if (first.rank == 1)
        shape.extent[rank - 2] = shape.extent[rank - 1];
    shape.rank -= (first.rank == 1) + (second.rank == 1);
    mr_output(unit, "out", mr_reshape(unit, result, shape));
}

const mr_unit_type matmul_unit = {
    .name = "matmul",
    .help = "The matrix product, as NumPy's a @ b. The last two axes are the matrices, and those "
            "before them broadcast. A vector is a row on the left and a column on the right. Two "
            "f16 give f16, summed in f32; all else gives a float or complex type, as a / b would. "
            "Transposed operands cost no copy, and maps fuse into the loads and stores of "
            "Millrace's own kernels.",
    .attributes =
        (const mr_attribute[]){
            {"a", MR_INPUT, "The left operand, [..., m, k] or [k]."},
            {"b", MR_INPUT, "The right operand, [..., k, n] or [k]."},
            {"tf32", MR_FLAG,
             "Lets cuBLAS round f32 and c64 operands to 10 bits of fraction, which is several "
             "times faster on tensor cores. The sums stay f32.",
             .fallback = "false"},
            {"route", MR_CHOICE,
             "Who multiplies: Millrace's own kernels, or the device's library (cuBLAS or CLBlast), "
             "which must then be present. auto takes the library for large products, on devices "
             "where it is faster, unless k is small and arithmetic follows that our own kernel can "
             "fuse.",
             .fallback = "auto", .choices = "auto kernel library"},
            {"out", MR_OUTPUT, "The product, [..., m, n]."},
            {0},
        },
    .define = define,
    .tuning = &product_tuning,
};
