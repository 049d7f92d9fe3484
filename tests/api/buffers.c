/* Device memory and strides, as a C program uses them. tests/python has more cases. */
#include <glib.h>
#include <millrace/millrace.h>

static const char doubling[] = "inputs: [x]\noutputs: {y: 2 * x}\n";

static mr_workflow *load(const mr_layout *layout, mr_error **error)
{
    const mr_load_options options = {
        .size = sizeof options,
        .inputs = (mr_declared_input[]){{"x", MR_F32, MR_SHAPE(2, 2)}, {NULL}},
        .layouts = (mr_layout[]){*layout, {NULL}},
        .outputs_on_device = true,
    };
    return mr_workflow_parse(doubling, "test.yaml", &options, error);
}

static void assert_says(mr_error **error, const char *words)
{
    g_assert_nonnull(*error);
    g_assert_nonnull(strstr((*error)->message, words));
    g_clear_pointer(error, mr_error_free);
}

static void test_in_place(void)
{
    mr_error *error = NULL;
    mr_devices *devices = mr_devices_new(NULL);
    mr_workflow *workflow = load(&(mr_layout){"x", true, .strides = (int64_t[]){1, 4}}, NULL);
    mr_run *run = mr_run_new(workflow, devices, NULL, NULL);
    const int place = mr_run_device(run, 0);
    const float memory[] = {1, 2, 3, 4, 5, 6}, wanted[] = {2, 10, 4, 12};
    float got[4];
    g_assert_cmpuint(mr_array_bytes(mr_workflow_output(workflow, "y")), ==, sizeof got);
    void *x = mr_buffer_new(devices, place, sizeof memory, NULL);
    void *y = mr_buffer_new(devices, place, sizeof got, NULL);
    g_assert_true(mr_buffer_write(devices, place, x, memory, sizeof memory, NULL));
    g_assert_true(mr_run_bind(run, "x", &(mr_array){MR_F32, MR_SHAPE(2, 2), x}, NULL));

    double milliseconds = 0;
    g_assert_true(mr_run_bench(run, 1, &milliseconds, NULL));
    g_assert_false(mr_run_execute(run, &error));
    assert_says(&error, "mr_run_bind_output");
    g_assert_false(mr_run_bind_output(run, "z", y, &error));
    assert_says(&error, "no output 'z'");

    g_assert_true(mr_run_bind_output(run, "y", y, NULL));
    g_assert_true(mr_run_execute(run, NULL));
    mr_run_free(run);
    g_assert_true(mr_buffer_read(devices, place, y, got, sizeof got, NULL));
    g_assert_cmpmem(got, sizeof got, wanted, sizeof wanted);

    g_assert_null(mr_buffer_new(devices, 1000, 1, &error));
    assert_says(&error, "no device");
    mr_buffer_free(devices, place, x);
    mr_buffer_free(devices, place, y);
    mr_workflow_free(workflow);
    mr_devices_free(devices);
}

static void test_wrong_layouts(void)
{
    mr_error *error = NULL;
    g_assert_null(load(&(mr_layout){"z"}, &error));
    assert_says(&error, "'z' has a layout");
    g_assert_null(load(&(mr_layout){"x", true, .strides = (int64_t[]){INT64_MIN, 1}}, &error));
    assert_says(&error, "strides");
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/buffers/in-place", test_in_place);
    g_test_add_func("/buffers/wrong-layouts", test_wrong_layouts);
    return g_test_run();
}
