/* Snapshots through the library: one run that is executed again and again, on bound inputs. */
#include <glib.h>
#include <glib/gstdio.h>
#include <millrace/millrace.h>

static const char text[] =
    "{inputs: [x], outputs: [y], units: {y: grow.u, grow: {type: loop, count: 9, counter: step, "
    "carry: {u: {start: x, next: 2 * u}}, units: {shown: {type: print, in: step}}}}}";

typedef struct {
    mr_run *run;
    int prints;
} watcher;

static void cancel_at_the_fourth_print(const mr_event *event, void *user)
{
    watcher *self = user;
    if (event->kind == MR_EVENT_RESULT && ++self->prints == 4)
        mr_run_cancel(self->run);
}

static void remove_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_remove(file);
    }
    g_rmdir(path);
}

static void assert_fails(mr_run *run, mr_status status, const char *words)
{
    mr_error *error = NULL;
    g_assert_false(mr_run_execute(run, &error));
    g_assert_cmpint(error->status, ==, status);
    g_assert_nonnull(strstr(error->message, words));
    mr_error_free(error);
}

static void test_cancel_and_resume(void)
{
    g_autofree char *folder = g_dir_make_tmp("millrace-test-XXXXXX", NULL);
    const mr_declared_input inputs[] = {{"x", MR_F32, MR_SHAPE(2)}, {NULL}};
    mr_workflow *workflow = mr_workflow_parse(
        text, "bound.yaml", &(mr_load_options){sizeof(mr_load_options), .inputs = inputs}, NULL);
    mr_devices *devices = mr_devices_new(NULL);
    watcher seen = {0};
    const mr_run_options options = {sizeof options, .snapshot = folder, .resume = true,
                                    .listener = {cancel_at_the_fourth_print, &seen}};
    seen.run = mr_run_new(workflow, devices, &options, NULL);
    float x[] = {1, 3};
    g_assert_true(mr_run_bind(seen.run, "x", &(mr_array){MR_F32, MR_SHAPE(2), x}, NULL));

    assert_fails(seen.run, MR_CANCELLED, "interrupted");
    x[1] = 4;
    assert_fails(seen.run, MR_INVALID, "the input 'x' has changed");
    x[1] = 3;
    g_assert_true(mr_run_execute(seen.run, NULL));
    g_assert_cmpfloat(mr_array_real(mr_run_output(seen.run, "y"), 1), ==, 3 * 512);
    /* The pass that was cut short runs again. */
    g_assert_cmpint(seen.prints, <=, 10);

    mr_run_free(seen.run);
    mr_devices_free(devices);
    mr_workflow_free(workflow);
    remove_folder(folder);
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_func("/snapshot/cancel-and-resume", test_cancel_and_resume);
    return g_test_run();
}
