/* The millrace program: finds the subcommand. */
#include "claimed.h"
#include "command.h"
#include "output.h"
#include "progress.h"
#include "table.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>

#define COMMAND(name) extern const command name##_command;
#include "commands.def"
#undef COMMAND

static const command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.def"
#undef COMMAND
};

static void print_usage(FILE *stream)
{
    fputs("Usage: millrace COMMAND [OPTION...]\n\n"
          "Runs dataflow workflows on GPUs and CPUs.\n\nCommands:\n",
          stream);
    g_autoptr(table) list = TABLE("", "", "");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const command *each = commands[i];
        table_text(list, "");
        table_cell(list, "%s %s", each->name, each->arguments ? each->arguments : "");
        table_text(list, each->summary);
    }
    table_print(list, stream);
    fputs("\n'millrace COMMAND --help' lists a command's options, and 'millrace --version' gives "
          "the version.\n",
          stream);
}

static int dispatch(char **words)
{
    if (!words[0]) {
        print_usage(stderr);
        return MR_INVALID;
    }
    if (g_str_equal(words[0], "--version")) {
        printf("millrace %s\n", mr_version());
        return 0;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0])) {
        if (words[1] && words[1][0] != '-')
            return dispatch((char *[]){words[1], "--help", NULL});
        print_usage(stdout);
        return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(words[0], commands[i]->name))
            return command_call(commands[i], words);
    complain(MR_INVALID, "there is no command '%s'\n", words[0]);
    print_usage(stderr);
    return MR_INVALID;
}

int main(int count, char **words)
{
    /* Numbers keep their decimal point, since scripts read them. */
    setlocale(LC_CTYPE, "");
    /* A limit on file size is then an error in writing, which leaves no partial file. */
    signal(SIGXFSZ, SIG_IGN);
    const int status = dispatch(words + MIN(count, 1));
    progress_hide();
    claimed_files_free();
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(MR_FAILED, "cannot write to standard output: %s", g_strerror(errno));
    return status;
}
