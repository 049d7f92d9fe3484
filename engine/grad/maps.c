/* The derivatives of element-wise operations and of folds. Ties and corners follow PyTorch. */
#include "engine/grad/sweep.h"

#include "engine/graph/structure.h"

/* For each operand, its part of the seed a. The result is b, and the operands are c and d. */
static const char *const rules[OP_COUNT][2] = {
    [OP_CAST] = {"a"},
    [OP_NEGATE] = {"-a"},
    [OP_ADD] = {"a", "a"},
    [OP_SUBTRACT] = {"a", "-a"},
    [OP_MULTIPLY] = {"a * d", "a * c"},
    [OP_DIVIDE] = {"a / d", "-(a / d) * b"},
    [OP_FLOOR_DIVIDE] = {"0", "0"},
    [OP_MODULO] = {"a", "-a * (c // d)"},
    [OP_POWER] = {"where(d == 0, 0, a * d * c ** (d - 1))",
                  "where(c == 0 and real(d) >= 0, 0, a * b * log(c))"},
    [OP_ABS] = {"where(c > 0, a, where(c < 0, -a, 0))"},
    [OP_MIN] = {"where(c > d, 0, where(c == d, a / 2, a))",
                "where(c < d, 0, where(c == d, a / 2, a))"},
    [OP_MAX] = {"where(c < d, 0, where(c == d, a / 2, a))",
                "where(c > d, 0, where(c == d, a / 2, a))"},
    [OP_SQRT] = {"a / (2 * b)"},
    [OP_EXP] = {"a * b"},
    [OP_LOG] = {"a / c"},
    [OP_LOG2] = {"a / (c * log(2))"},
    [OP_LOG10] = {"a / (c * log(10))"},
    [OP_SIN] = {"a * cos(c)"},
    [OP_COS] = {"-a * sin(c)"},
    [OP_TAN] = {"a * (1 + b * b)"},
    [OP_ASIN] = {"a / sqrt((1 - c) * (1 + c))"},
    [OP_ACOS] = {"-a / sqrt((1 - c) * (1 + c))"},
    [OP_ATAN] = {"a / (1 + c * c)"},
    [OP_ATAN2] = {"a * d / (c * c + d * d)", "-a * c / (c * c + d * d)"},
    [OP_SINH] = {"a * cosh(c)"},
    [OP_COSH] = {"a * sinh(c)"},
    [OP_TANH] = {"a * (1 - b * b)"},
    [OP_HYPOT] = {"a * (c / b)", "a * (d / b)"},
    [OP_FLOOR] = {"0"},
    [OP_CEIL] = {"0"},
    [OP_ROUND] = {"0"},
    [OP_TRUNC] = {"0"},
    [OP_ERF] = {"a * (2 / sqrt(pi)) * exp(-c * c)"},
    [OP_ERFC] = {"a * (-2 / sqrt(pi)) * exp(-c * c)"},
    [OP_LOG1P] = {"a / (1 + c)"},
    [OP_EXPM1] = {"a * (b + 1)"},
    [OP_COMPLEX] = {"real(a)", "imag(a)"},
};

/* For a complex operand, where the function has no complex derivative. */
static const char *const part_rules[OP_COUNT] = {
    [OP_ABS] = "where(b == 0, 0, a / b) * c",
    [OP_CONJ] = "conj(a)",
    [OP_REAL] = "a",
    [OP_IMAG] = "complex(0, a)",
    [OP_ANGLE] = "where(c == 0, 0, a / real(c * conj(c))) * complex(-imag(c), real(c))",
};

static void pull_where(mr_unit *unit, sweep *self, const node *value, node *seed)
{
    sweep_give(self, value->operands[1], MR_EXPR(unit, "where(a, b, 0)", value->operands[0], seed));
    sweep_give(self, value->operands[2], MR_EXPR(unit, "where(a, 0, b)", value->operands[0], seed));
}

static node *conjugate(mr_unit *unit, node *value)
{
    return value && mr_type_is_complex(value->type) ? MR_EXPR(unit, "conj(a)", value) : value;
}

void pull_operation(mr_unit *unit, sweep *self, node *value, node *seed)
{
    const operation op = value->operation;
    if (op == OP_WHERE) {
        pull_where(unit, self, value, seed);
        return;
    }
    node *first = value->operands[0], *last = value->operands[value->operand_count - 1];
    const bool takes_parts = mr_type_is_complex(first->type) && part_rules[op];
    const bool is_sum = op == OP_CAST || op == OP_NEGATE || op == OP_ADD || op == OP_SUBTRACT;
    /* A seed is multiplied by the conjugate of a complex derivative. */
    const bool turns = mr_type_is_complex(first->type) && !takes_parts && !is_sum;
    for (int place = 0; place < value->operand_count; place++) {
        const char *rule = takes_parts ? part_rules[op] : rules[op][place];
        if (!sweep_wants(self, value->operands[place]))
            continue;
        if (!rule) {
            refuse_derivative(unit, value, NULL);
            return;
        }
        node *part = MR_EXPR(unit, rule, turns ? conjugate(unit, seed) : seed, value, first, last);
        sweep_give(self, value->operands[place], turns ? conjugate(unit, part) : part);
    }
}

static bool is_unused_padding(const node *value)
{
    return value->kind == NODE_PAD && value->pad.edge == EDGE_UNUSED;
}

void pull_choice(mr_unit *unit, sweep *self, node *choice, node *seed)
{
    node *condition = choice->operands[0], *open = choice->operands[1];
    node *closed = choice->operands[2];
    if (is_unused_padding(open) && is_unused_padding(closed)) {
        /* Of a join, each side takes its own slice. */
        sweep_give(self, open, seed);
        sweep_give(self, closed, seed);
    } else if (condition->shape.rank == 0) {
        sweep_give_gated(self, open, seed, condition);
        sweep_give(self, closed, gate_choose(unit, condition, zeros_like(unit, seed), seed));
    } else {
        pull_where(unit, self, choice, seed);
    }
}

void pull_fold(mr_unit *unit, sweep *self, node *result, node *seed)
{
    const node *fold = result->operands[0];
    const fold_info *info = &fold->task->fold;
    node *all = fold->operands[0];
    if (folding_is(&info->folding, MR_FOLD_SUM)) {
        sweep_give(self, all, seed);
    } else if (folding_is(&info->folding, MR_FOLD_MIN) || folding_is(&info->folding, MR_FOLD_MAX)) {
        /* Equal extremes share it evenly. */
        node *wins = MR_EXPR(unit, "a == b or isnan(a)", all, result);
        node *count = mr_fold(unit, MR_FOLD_SUM, info->axes, mr_cast(unit, wins, MR_I64));
        sweep_give(self, all, MR_EXPR(unit, "where(a, b / c, 0)", wins, seed, count));
    } else {
        refuse_derivative(unit, result, NULL);
    }
}
