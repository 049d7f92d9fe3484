/* What a subcommand is, and how it reads its command line. */
#pragma once

#include <glib.h>
#include <millrace/millrace.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(mr_error, mr_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mr_workflow, mr_workflow_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mr_devices, mr_devices_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mr_run, mr_run_free)

typedef struct {
    const char *name;
    const char *arguments; /* for the usage line: "FILE", "[SPEC]" */
    const char *summary;
    int least, most; /* how many arguments it takes */
    /* Lists of options; unused places are NULL. Take text as G_OPTION_ARG_FILENAME, which GLib
     * leaves as it was typed. */
    const GOptionEntry *options[8];
    /* `arguments` ends with NULL. Gives the exit status. */
    int (*main)(char **arguments);
} command;

/* Reads the options, answers --help, and calls the command. `words` starts with its name. */
int command_call(const command *self, char **words);
