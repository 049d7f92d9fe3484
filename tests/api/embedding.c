/* What a host program relies on: reruns, cancelling, threads, and a locale of its own. */
#include <glib.h>
#include <locale.h>
#include <millrace/millrace.h>

enum { COUNT = 5, THREADS = 3 };

static const char scaling[] = "params: {gain: 1.5}\n"
                              "inputs: [x]\n"
                              "outputs: [y]\n"
                              "units:\n"
                              "  y: x * $gain + 0.25\n"
                              "  shown: {type: print, in: y}\n";

/* Counts to its input, and so takes as long as the caller likes. */
static const char counting[] = "inputs: [x]\n"
                               "outputs: [y]\n"
                               "units:\n"
                               "  end: {type: reduce, in: x, op: max}\n"
                               "  y: f32(count.passes)\n"
                               "  count:\n"
                               "    type: loop\n"
                               "    count: 1000000000000\n"
                               "    until: next >= end\n"
                               "    carry: {n: {start: 0, next: next}}\n"
                               "    units: {next: n + 1}\n";

static mr_devices *devices;

typedef struct {
    mr_workflow *workflow;
    mr_run *run;
    float x[COUNT];
} job;

static void assert_done(bool done, const mr_error *error)
{
    g_assert_cmpstr(error ? error->message : NULL, ==, NULL);
    g_assert_true(done);
}

static void job_open(job *self, const char *text, const char *setting)
{
    mr_error *error = NULL;
    const mr_load_options load = {
        .size = sizeof load,
        .settings = (const char *[]){setting, NULL},
        .inputs = (mr_declared_input[]){{"x", MR_F32, MR_SHAPE(COUNT)}, {NULL}},
    };
    self->workflow = mr_workflow_parse(text, "test.yaml", &load, &error);
    self->run = self->workflow ? mr_run_new(self->workflow, devices, NULL, &error) : NULL;
    const mr_array x = {MR_F32, MR_SHAPE(COUNT), self->x};
    const bool bound = self->run && mr_run_bind(self->run, "x", &x, &error);
    assert_done(bound, error);
}

static void job_close(job *self)
{
    mr_run_free(self->run);
    mr_workflow_free(self->workflow);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job, job_close)

static float result_for(job *self, float x)
{
    mr_error *error = NULL;
    self->x[0] = x;
    const bool done = mr_run_execute(self->run, &error);
    assert_done(done, error);
    return *(const float *)mr_run_output(self->run, "y")->data;
}

static void assert_reports(const job *self, const char *pattern)
{
    g_autofree char *report = mr_run_report(self->run);
    if (!g_regex_match_simple(pattern, report, 0, 0))
        g_error("no %s in %s", pattern, report);
}

static void test_reruns(void)
{
    g_auto(job) self = {0};
    job_open(&self, scaling, NULL);
    for (int i = 0; i < 100; i++)
        g_assert_cmpfloat(result_for(&self, (float)i), ==, i * 1.5 + 0.25);
    assert_reports(&self, "\"compiled\" *: *0\\b");

    float other[COUNT] = {-2};
    g_assert_true(mr_run_bind(self.run, "x", &(mr_array){MR_F32, MR_SHAPE(COUNT), other}, NULL));
    g_assert_cmpfloat(result_for(&self, 0), ==, -2.75);
    g_assert_false(mr_run_bind(self.run, "x", &(mr_array){MR_F32, MR_SHAPE(2), other}, NULL));
    g_assert_false(mr_run_bind(self.run, "x", &(mr_array){MR_U8, MR_SHAPE(COUNT), other}, NULL));
    g_assert_false(mr_run_bind(self.run, "z", &(mr_array){MR_F32, MR_SHAPE(COUNT), other}, NULL));
    g_assert_null(mr_run_output(self.run, "z"));
}

static void *cancel_soon(void *run)
{
    g_usleep(100000);
    mr_run_cancel(run);
    return NULL;
}

static void test_cancelling(void)
{
    g_auto(job) self = {0};
    job_open(&self, counting, NULL);
    g_assert_cmpfloat(result_for(&self, 3), ==, 3);

    self.x[0] = 1e12F;
    mr_error *error = NULL;
    GThread *other = g_thread_new("cancel", cancel_soon, self.run);
    g_assert_false(mr_run_execute(self.run, &error));
    g_thread_join(other);
    g_assert_cmpint(error->status, ==, MR_CANCELLED);
    mr_error_free(error);
    g_assert_cmpfloat(result_for(&self, 7), ==, 7);
}

static void *scale_often(void *number)
{
    const int gain = GPOINTER_TO_INT(number);
    g_autofree char *setting = g_strdup_printf("gain=%d", gain);
    g_auto(job) self = {0};
    job_open(&self, scaling, setting);
    for (int i = 0; i < 200; i++)
        g_assert_cmpfloat(result_for(&self, (float)i), ==, i * gain + 0.25);
    return NULL;
}

static void test_threads(void)
{
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("workflow", scale_often, GINT_TO_POINTER(i + 2));
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
}

static bool use_decimal_comma(void)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "locales", NULL);
    g_autofree char *path = g_build_filename(folder, "de_DE", NULL);
    g_mkdir_with_parents(folder, 0700);
    g_spawn_sync(NULL, (char *[]){"localedef", "-i", "de_DE", "-f", "ISO-8859-1", path, NULL}, NULL,
                 G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
    g_setenv("LOCPATH", folder, TRUE);
    return setlocale(LC_ALL, "de_DE") && *localeconv()->decimal_point == ',';
}

static void test_decimal_comma(void)
{
    if (!use_decimal_comma()) {
        g_test_skip("there is no German locale");
        return;
    }
    /* No other test has this gain, so its kernel is written under this locale. */
    g_auto(job) self = {0};
    job_open(&self, scaling, "gain=2.125");
    g_assert_cmpfloat(result_for(&self, 1), ==, 2.375);
    assert_reports(&self, "2\\.375");
    g_assert_cmpint(*localeconv()->decimal_point, ==, ',');
    setlocale(LC_ALL, "C");
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    devices = mr_devices_new(NULL);
    g_test_add_func("/embedding/decimal-comma", test_decimal_comma);
    g_test_add_func("/embedding/threads", test_threads);
    g_test_add_func("/embedding/reruns", test_reruns);
    g_test_add_func("/embedding/cancelling", test_cancelling);
    const int status = g_test_run();
    mr_devices_free(devices);
    return status;
}
