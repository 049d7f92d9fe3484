/* A reduction: log(sum(exp(x))) in one pass, without overflow. */
#include <millrace/unit.h>

/* The state is a peak and a sum scaled by it, and stands for a1 * exp(a0). The engine merges states
 * in any order: across threads, chunks and devices. */
static const mr_folding scaled_sum = {
    .count = 2,
    .identity = {"MR_LOWEST", "MR_ZERO"},
    .merge = "if (b0 == a0) a1 += b1;"
             "else if (b0 < a0) a1 += b1 * exp(b0 - a0);"
             "else { a1 = a1 * exp(a0 - b0) + b1; a0 = b0; }",
};

static void define(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    const mr_type type = mr_type_real(mr_value_type(in));
    const int axis = mr_axis_at(unit, "axis", 0, mr_value_shape(in).rank);
    mr_value *state[] = {mr_cast(unit, in, type), mr_cast(unit, mr_literal(unit, 1), type)};
    mr_fold_pair(unit, &scaled_sum, 1U << axis, state);
    mr_output(unit, "out", MR_EXPR(unit, "a + log(b)", state[0], state[1]));
}

static const mr_unit_type logsumexp = {
    .name = "logsumexp",
    .help = "The logarithm of the sum of exponentials along an axis.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Real numbers."},
            {"axis", MR_INTEGER, "The axis to reduce.", .fallback = "-1"},
            {"out", MR_OUTPUT, "Floats. The axis stays, with extent 1."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&logsumexp)
