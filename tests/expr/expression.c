/* Expressions on constants: precedence, the rules for types, and the ends of each type's range. */
#include "engine/expr/expression.h"

/* "f32 [2] 1 2.5", or the cause of the failure. */
static char *outcome(const char *text)
{
    g_autoptr(graph) memory = graph_new();
    mr_unit unit = {.graph = memory};
    const node *value = mr_expr(&unit, text, 0, NULL);
    g_autoptr(mr_error) error = unit.error;
    if (!value)
        return g_strdup(error->cause);
    g_assert_cmpint(value->kind, ==, NODE_CONSTANT);
    GString *shown = g_string_new(mr_type_name(value->type));
    if (value->shape.rank)
        g_string_append_printf(shown, " %s", mr_shape_text(value->shape).text);
    for (int64_t index = 0; index < mr_shape_count(value->shape); index++)
        g_string_append_printf(shown, " %s", mr_array_text(&value->constant->array, index).text);
    return g_string_free(shown, FALSE);
}

typedef const char *const example[2];

static void gives(const void *examples)
{
    for (const example *each = examples; (*each)[0]; each++) {
        g_autofree char *got = outcome((*each)[0]);
        if (strcmp(got, (*each)[1]) != 0)
            g_test_fail_printf("%s gives '%s', not '%s'", (*each)[0], got, (*each)[1]);
    }
}

static void says(const void *examples)
{
    for (const example *each = examples; (*each)[0]; each++) {
        g_autofree char *got = outcome((*each)[0]);
        if (!strstr(got, (*each)[1]))
            g_test_fail_printf("%s says '%s', without '%s'", (*each)[0], got, (*each)[1]);
    }
}

static const example precedence[] = {
    {"1 + 2 * 3 - 4", "i64 3"},
    {"10 - 3 - 2", "i64 5"},
    {"-2 ** 2", "f32 -4"},
    {"2 ** -1", "f32 0.5"},
    {"2 ** 3 ** 2", "f32 512"},
    {"-7 // 2 * 3 % 5", "i64 3"},
    {"not 1 < 2 or 3 == 3 and false", "bool false"},
    {"1 < 2 < 3 <= 3", "bool true"},
    {"3 > 2 > 1 > 1", "bool false"},
    {"(3 > 2) > 1", "bool false"},
    {"0 < (1 & 3) < 2 | 4", "bool true"},
    {"1 + (1 < [0, 2, 4] < 3)", "i64 [3] 1 2 1"},
    {"[[1, 2], [3, 4],] * [10, .5]", "f32 [2, 2] 10 1 30 2"},
    {"[[1], [2]] + [10, 20]", "i64 [2, 2] 11 21 12 22"},
    {"0x10 + 0012 + +1", "i64 29"},
    {"size([[1, 2, 3]], -1)", "i64 3"},
    {NULL},
};

static const example types[] = {
    {"u16(1) - u16(2)", "i64 -1"},
    {"true + true", "i64 2"},
    {"4 / 2", "f32 2"},
    {"floor(3)", "f32 3"},
    {"f16(1.5) * 2", "f32 3"},
    {"f64(1) * 0.1", "f64 0.1"},
    {"f64(1) * (1 / 3)", "f64 0.3333333333333333"},
    {"f64(1) * [pi, 0.1]", "f64 [2] 3.141592653589793 0.1"},
    {"f64(f32(0.1))", "f64 0.10000000149011612"},
    {"clip(0, 0.1, f64(1))", "f64 0.1"},
    {"1e300 * 1e-300", "f32 1"},
    {"where(2, true, false)", "i64 1"},
    {"complex(1, f64(2))", "c128 1+2j"},
    {"(1 + 2j) ** 2", "c64 -3+4j"},
    {"abs(c128(3 + 4j))", "f64 5"},
    {"imag(2) + real(3) + conj(4)", "f32 7"},
    {"degrees(angle(-1))", "f32 180"},
    {"bool(1j)", "bool true"},
    {"[u8(1), u8(2)]", "u8 [2] 1 2"},
    {NULL},
};

static const example ends[] = {
    {"[7 // 0, 7 % 0, -7 // 2, -7 % 2, 7 % -2]", "i64 [5] 0 0 -4 1 -1"},
    {"[-7.5 // 2, -7.5 % 2, 1 // 0.0, 1 % 0.0]", "f32 [4] -4 0.5 inf nan"},
    {"9223372036854775807 + 1", "i64 -9223372036854775808"},
    {"(-9223372036854775807 - 1) // -1", "i64 -9223372036854775808"},
    {"(-9223372036854775807 - 1) % -1", "i64 0"},
    {"9007199254740993 - 9007199254740992", "i64 1"},
    {"u8([-1, 0.5, 1.5, 2.5, 300, nan, inf])", "u8 [7] 0 0 2 2 255 0 255"},
    {"i64([1e30, -1e30])", "i64 [2] 9223372036854775807 -9223372036854775808"},
    {"u64(1e30)", "u64 18446744073709551615"},
    {"i8(u64(1e30))", "i8 127"},
    {"f16([65519, 65520, 2049, 2051, 1e-8, -nan])", "f16 [6] 65504 inf 2048 2052 0 nan"},
    {"f64(f16(6e-8)) * 2 ** 24", "f64 1"},
    {"[min(nan, 1), min(1, nan), max(1, nan), clip(nan, 0, 1)]", "f32 [4] nan nan nan nan"},
    {"round([0.5, 1.5, -2.5])", "f32 [3] 0 2 -2"},
    {NULL},
};

static const example mistakes[] = {
    {"", "the expression ends"},
    {"(1 + 2", "')'"},
    {"1 2", "expected an operator at '2'"},
    {"2.5 ^ 3", "**"},
    {"0 < 1 & 3 > 2", "(a > 0) & (b > 0)"},
    {"true & 2.5 > 2", "(a > 0) & (b > 0)"},
    {"1 if 2 else 3", "where("},
    {"sqr(2)", "did you mean 'sqrt'"},
    {"max(2)", "takes 2 arguments, not 1"},
    {"sqrt(x=2)", "takes no keywords"},
    {"1 + 'a'", "only be an argument of a unit"},
    {"[1, 2][2]", "index 2 is out of range for axis 0 of [2]"},
    {"[1, 2][0, 0]", "names 2 axes"},
    {"[1, 2][::0]", "step of a range is zero"},
    {"[1, 2][:1.5]", "whole numbers"},
    {"[1, 2][..., ...]", "only one '...'"},
    {"[1, 2][(0, 1)]", "x[[i, j]]"},
    {"[1, 2][[true, false]]", "where(mask, x, 0)"},
    {"[[1]][[0, 0], [0, 0, 0]]", "do not broadcast"},
    {"[1, 2][]", "expected a value"},
    {"[1, 2].t", "has no 't'"},
    {"clip(1, 2)", "takes 3 arguments, not 2"},
    {"[1, [2, 3]]", "one shape"},
    {"[1, 2] + [1, 2, 3]", "[2] and [3] do not broadcast"},
    {"[[[[[[[[[1]]]]]]]]]", "8 axes"},
    {"1j < 2", "complex"},
    {"size(1, 0)", "no axis 0"},
    {"b", "none of the 0 values"},
    {NULL},
};

static char *repeated(const char *part, int count, const char *end)
{
    GString *text = g_string_new(NULL);
    while (count--)
        g_string_append(text, part);
    return g_string_free(g_string_append(text, end), FALSE);
}

static void length_is_free_and_depth_is_limited(void)
{
    g_autofree char *sum = repeated("1 + ", 100000, "1");
    gives((const example[]){{sum, "i64 100001"}, {NULL}});
    const char *const openings[] = {"(",    "-", "not ", "2 ** ", "[",
                                    "abs(", "~", "1[",   "f(",    "1 @ "};
    for (size_t place = 0; place < G_N_ELEMENTS(openings); place++) {
        g_autofree char *deep = repeated(openings[place], 100000, "1");
        says((const example[]){{deep, "nests more than 200"}, {NULL}});
    }
}

static void operands_are_cast_to_one_type(void)
{
    g_autoptr(graph) memory = graph_new();
    mr_unit unit = {.graph = memory};
    node *index = mr_coordinate(&unit, MR_SHAPE(3, 4), 1);
    node *half = mr_cast(&unit, index, MR_F16);
    g_assert_true(mr_cast(&unit, half, MR_F16) == half);

    const node *sum = MR_EXPR(&unit, "a + b", index, half);
    g_assert_cmpint(sum->operands[0]->type, ==, MR_F32);
    g_assert_cmpint(sum->operands[1]->type, ==, MR_F32);
    const node *square = MR_EXPR(&unit, "a ** 2", index);
    g_assert_cmpint(square->operation, ==, OP_MULTIPLY);
    g_assert_cmpint(square->type, ==, MR_F32);
}

static void values_are_refused_while_running(void)
{
    mr_unit unit = {0};
    g_assert_null(mr_expr(&unit, "1", 0, NULL));
    g_assert_nonnull(strstr(unit.error->cause, "while running"));
    mr_error_free(unit.error);
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_data_func("/expression/precedence", precedence, gives);
    g_test_add_data_func("/expression/types", types, gives);
    g_test_add_data_func("/expression/ends", ends, gives);
    g_test_add_data_func("/expression/mistakes", mistakes, says);
    g_test_add_func("/expression/depth", length_is_free_and_depth_is_limited);
    g_test_add_func("/expression/casts", operands_are_cast_to_one_type);
    g_test_add_func("/expression/running", values_are_refused_while_running);
    return g_test_run();
}
