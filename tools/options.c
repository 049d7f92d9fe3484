/* The options that subcommands share, and the library calls that follow them. */
#include "options.h"
#include "claimed.h"
#include "output.h"

#include <math.h>

shared_flags flags;

/* A size is a number and maybe a unit: 512M, 1.5G, 8GiB. */
static gboolean take_memory(const char *option, const char *text, void *data, GError **error)
{
    (void)data;
    static const char prefixes[] = "KMGT";
    char *end;
    double bytes = g_ascii_strtod(text, &end);
    end += strspn(end, " ");
    const char *prefix = *end ? strchr(prefixes, g_ascii_toupper(*end)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    end += g_ascii_toupper(*end) == 'B';
    if (*end || !(bytes >= 1 && bytes < 0x1p63)) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "%s needs a size such as 512M or 8G, not '%s'", option, text);
        return FALSE;
    }
    flags.memory = (uint64_t)bytes;
    return TRUE;
}

const GOptionEntry setting_options[] = {
    {"set", 's', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.settings,
     "Give a parameter its value; may be repeated", "NAME=VALUE"},
    {NULL},
};

const GOptionEntry plugin_options[] = {
    {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.plugins,
     "Load custom units; may be repeated", "FILE"},
    {NULL},
};

const GOptionEntry device_options[] = {
    {"device", 'd', 0, G_OPTION_ARG_FILENAME, &flags.device,
     "best, opencl, cuda, gpu, cpu, all, an id, part of a name, or a list", "SPEC"},
    {NULL},
};

const GOptionEntry workaround_options[] = {
    {"no-workarounds", 0, 0, G_OPTION_ARG_NONE, &flags.no_workarounds,
     "Set no environment variables for the drivers"},
    {NULL},
};

const GOptionEntry plan_options[] = {
    {"no-fuse", 0, 0, G_OPTION_ARG_NONE, &flags.no_fuse, "Store every unit's result"},
    {"memory", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_memory,
     "Use at most this much on each device, such as 512M or 8G", "SIZE"},
    {NULL},
};

const GOptionEntry json_options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print JSON"},
    {NULL},
};

mr_load_options load_options(void)
{
    return (mr_load_options){
        .size = sizeof(mr_load_options),
        .settings = (const char *const *)flags.settings,
        .plugins = (const char *const *)flags.plugins,
        .listener = terminal,
        .claims = claimed_files(),
    };
}

mr_run_options run_options(void)
{
    return (mr_run_options){
        .size = sizeof(mr_run_options),
        .device = flags.device,
        .memory = flags.memory,
        .no_fuse = flags.no_fuse,
        .listener = terminal,
        .verify = g_getenv("MILLRACE_VERIFY") != NULL,
    };
}

char *find_workflow(const char *file)
{
    const bool is_here =
        g_file_test(file, G_FILE_TEST_EXISTS) && !g_file_test(file, G_FILE_TEST_IS_DIR);
    g_autofree char *installed = g_strdup_printf("%s/workflows/%s.yaml", mr_data_folder(), file);
    return g_strdup(!is_here && g_file_test(installed, G_FILE_TEST_EXISTS) ? installed : file);
}

int check_workflow_name(const char *file)
{
    g_autofree char *path = find_workflow(file);
    if (strpbrk(file, "./") || g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;
    return complain(MR_INVALID, "there is no workflow '%s' ('millrace workflows' lists them)",
                    file);
}

mr_workflow *load_workflow(const char *file, mr_error **error)
{
    const mr_load_options options = load_options();
    g_autofree char *path = find_workflow(file);
    return mr_workflow_load(path, &options, error);
}

mr_devices *open_devices(void)
{
    return mr_devices_new(&(mr_devices_options){
        .size = sizeof(mr_devices_options),
        .no_workarounds = flags.no_workarounds,
        .listener = terminal,
        .plan_as = g_getenv("MILLRACE_PLAN_AS"),
    });
}

bool also_compile(mr_run *run, mr_error **error)
{
    const char *architecture = g_getenv("MILLRACE_ALSO_COMPILE");
    return !architecture || !*architecture || mr_run_compile_for(run, architecture, error);
}

int planned_open(planned *self, const char *file)
{
    g_autoptr(mr_error) error = NULL;
    const mr_run_options options = run_options();
    self->devices = open_devices();
    self->workflow = load_workflow(file, &error);
    if (self->workflow)
        self->run = mr_run_new(self->workflow, self->devices, &options, &error);
    return self->run ? 0 : show_error(error);
}

void planned_clear(planned *self)
{
    g_clear_pointer(&self->run, mr_run_free);
    g_clear_pointer(&self->workflow, mr_workflow_free);
    g_clear_pointer(&self->devices, mr_devices_free);
}
