/* millrace run: executes a workflow. */
#include "device_table.h"
#include "options.h"
#include "output.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static char *report_path, *snapshot;
static double snapshot_every = 60;
static gboolean dry_run, resume, check_finite;

static const GOptionEntry own_options[] = {
    {"report", 0, 0, G_OPTION_ARG_FILENAME, &report_path,
     "Write the device, time, counts and results as JSON", "FILE"},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Show only results, warnings and errors"},
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Check and plan, but run nothing"},
    {"check-finite", 0, 0, G_OPTION_ARG_NONE, &check_finite,
     "Fail at the first unit that makes a NaN or an infinity"},
    {"snapshot", 0, 0, G_OPTION_ARG_FILENAME, &snapshot,
     "Save progress here, at intervals and when interrupted", "DIR"},
    {"snapshot-every", 0, 0, G_OPTION_ARG_DOUBLE, &snapshot_every,
     "The time between snapshots (default: 60)", "SECONDS"},
    {"resume", 0, 0, G_OPTION_ARG_NONE, &resume, "Go on from the snapshot, if there is one"},
    {NULL},
};

static _Atomic(mr_run *) executing;

/* A run stops in order. Launchers often signal twice at once, so only a repeat that comes later
 * means that the user will not wait. */
static void interrupt(int number)
{
    (void)number;
    static _Atomic time_t first;
    time_t earlier = 0;
    const time_t now = time(NULL);
    const bool is_repeat = !atomic_compare_exchange_strong(&first, &earlier, now);
    mr_run *run = executing;
    if (!run || (is_repeat && now > earlier + 1))
        _exit(MR_CANCELLED);
    mr_run_cancel(run);
}

static void catch_interrupts(void)
{
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static int check_flags(void)
{
    if (resume && !snapshot)
        return complain(MR_INVALID, "--resume needs --snapshot DIR");
    if (!(snapshot_every > 0))
        return complain(MR_INVALID, "--snapshot-every needs a time above 0");
    return report_path ? check_writable(report_path) : 0;
}

static int execute(mr_run *run)
{
    g_autoptr(mr_error) error = NULL;
    executing = run;
    const bool done = mr_run_execute(run, &error);
    executing = NULL;
    if (!done)
        return show_error(error);
    g_autofree char *report = report_path ? mr_run_report(run) : NULL;
    return report ? write_text(report_path, report) : 0;
}

static int run_main(char **arguments)
{
    const int status = check_flags();
    if (status)
        return status;
    catch_interrupts();
    g_autoptr(mr_error) error = NULL;
    g_autoptr(mr_devices) devices = open_devices();
    g_autoptr(mr_workflow) workflow = load_workflow(arguments[0], &error);
    if (!workflow)
        return show_error(error);

    mr_run_options options = run_options();
    options.check_finite = check_finite;
    options.snapshot = snapshot;
    options.snapshot_every = snapshot_every;
    options.resume = resume;
    g_autoptr(mr_run) run = mr_run_new(workflow, devices, &options, &error);
    if (!run)
        return show_error(error);
    if (!quiet)
        show_run_devices(devices, run);
    return dry_run ? 0 : execute(run);
}

const command run_command = {
    .name = "run",
    .arguments = "FILE",
    .summary = "Run a workflow",
    .least = 1,
    .most = 1,
    .options = {setting_options, plugin_options, device_options, plan_options, own_options},
    .main = run_main,
};
