/* A host program's arrays going in and out of a workflow, and the values that a run keeps. */
#include "base/error.h"

#include <millrace/millrace.h>

enum { ROWS = 301, COLUMNS = 257, COUNT = ROWS * COLUMNS };

static const char text[] = "inputs: [x]\n"
                           "outputs: {turned: turned, top: top + 1}\n"
                           "units:\n"
                           "  twice: 2 * x\n"
                           "  turned: {type: transpose, in: twice}\n"
                           "  top: {type: reduce, in: x, op: max}\n";

static mr_workflow *load(const char *input, mr_error **error)
{
    const mr_declared_input inputs[] = {{input, MR_I32, MR_SHAPE(ROWS, COLUMNS)}, {NULL}};
    return mr_workflow_parse(text, "text",
                             &(mr_load_options){sizeof(mr_load_options), .inputs = inputs}, error);
}

static void check_execution(mr_run *run, int32_t *numbers, int first)
{
    for (int place = 0; place < COUNT; place++)
        numbers[place] = first + place;
    mr_error *error = NULL;
    mr_run_execute(run, &error);
    g_assert_cmpstr(error ? error->message : NULL, ==, NULL);
    const mr_array *turned = mr_run_output(run, "turned"),
                   *twice = mr_run_value(run, "twice", NULL);
    g_assert_true(mr_shape_equal(turned->shape, MR_SHAPE(COLUMNS, ROWS)));
    for (int place = 0; place < COUNT; place++) {
        const int across = place % COLUMNS * ROWS + place / COLUMNS;
        g_assert_cmpfloat(mr_array_real(turned, across), ==, 2 * numbers[place]);
        g_assert_cmpfloat(mr_array_real(twice, place), ==, 2 * numbers[place]);
    }
    g_assert_cmpfloat(mr_array_real(mr_run_output(run, "top"), 0), ==, first + COUNT);
    g_assert_null(mr_run_value(run, "twice", "other"));
}

static void arrays_pass_through(const void *memory)
{
    mr_devices *devices = mr_devices_new(NULL);
    mr_workflow *workflow = load("x", NULL);
    const mr_run_options options = {sizeof options, .memory = GPOINTER_TO_SIZE(memory),
                                    .keep_values = true};
    mr_error *error = NULL;
    mr_run *run = mr_run_new(workflow, devices, &options, &error);
    g_assert_cmpstr(error ? error->message : NULL, ==, NULL);
    g_autofree int32_t *numbers = g_new(int32_t, COUNT);
    g_assert_true(
        mr_run_bind(run, "x", &(mr_array){MR_I32, MR_SHAPE(ROWS, COLUMNS), numbers}, NULL));
    check_execution(run, numbers, 0);
    check_execution(run, numbers, -5);
    g_autofree char *report = mr_run_report(run);
    g_assert_true((strstr(report, "\"chunks\":1,") == NULL) == (memory != NULL));
    mr_run_free(run);
    mr_workflow_free(workflow);
    mr_devices_free(devices);
}

static void inputs_must_match(void)
{
    g_autoptr(mr_error) missing = NULL;
    g_assert_null(load(NULL, &missing));
    g_assert_cmpstr(missing->unit, ==, "x");
    g_assert_cmpint(missing->line, ==, 1);
    g_autoptr(mr_error) stray = NULL;
    g_assert_null(load("y", &stray));
    g_assert_cmpstr(stray->cause, ==, "the workflow has no input 'y'");
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_data_func("/ports/whole", NULL, arrays_pass_through);
    g_test_add_data_func("/ports/in-chunks", GSIZE_TO_POINTER(512 << 10), arrays_pass_through);
    g_test_add_func("/ports/declared", inputs_must_match);
    return g_test_run();
}
