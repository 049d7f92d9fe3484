/* Fuzzes expressions: the parser, the rules for types, indices and the folding of constants, and
 * then, in a workflow, the calls of units. */
#include "engine/graph/context.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/without_files.h"

static void evaluate_alone(const char *text)
{
    g_autoptr(graph) memory = graph_new();
    mr_unit unit = {.graph = memory, .spent = &(size_t){0}};
    node *rows = mr_coordinate(&unit, MR_SHAPE(3, 2), 0);
    node *columns = mr_cast(&unit, mr_coordinate(&unit, MR_SHAPE(2), 0), MR_C64);
    node *bounded = mr_bounded(&unit, rows, mr_coordinate(&unit, MR_SHAPE(1), 0));
    const node *value = MR_EXPR(&unit, text, rows, columns, mr_cast(&unit, rows, MR_F16), bounded);
    g_assert((value == NULL) == mr_failed(&unit));
    mr_error_free(unit.error);
}

static void evaluate_in_workflow(const char *text)
{
    g_autofree char *file = g_strconcat("params: {p: [2, 1]}\nunits:\n"
                                        "  a: i64(random([3, 2]))\n"
                                        "  b: c64(a[0])\n"
                                        "  c: random([2, 2, 2])\n"
                                        "  d: measure(a)\n"
                                        "  e: >\n   ",
                                        text, NULL);
    g_autoptr(mr_error) error = NULL;
    const mr_load_options options = {sizeof options, .skip_file_plugins = true};
    mr_workflow *workflow = mr_workflow_parse(file, "fuzz.yaml", &options, &error);
    g_assert((workflow == NULL) == (error != NULL));
    mr_workflow_free(workflow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    evaluate_alone(text);
    evaluate_in_workflow(text);
    return 0;
}
