/* Reads a subcommand's options and arguments. */
#include "command.h"
#include "output.h"

int command_call(const command *self, char **words)
{
    gboolean help = FALSE;
    const GOptionEntry help_option[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help"},
        {NULL},
    };
    g_autofree char *program = g_strconcat("millrace ", self->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(self->arguments);
    g_option_context_set_summary(context, self->summary);
    g_option_context_set_help_enabled(context, FALSE);
    for (size_t i = 0; i < G_N_ELEMENTS(self->options) && self->options[i]; i++)
        g_option_context_add_main_entries(context, self->options[i], NULL);
    g_option_context_add_main_entries(context, help_option, NULL);

    g_auto(GStrv) rest = g_strdupv(words);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &rest, &error))
        return complain(MR_INVALID, "%s (see '%s --help')", error->message, program);
    if (help) {
        g_autofree char *text = g_option_context_get_help(context, TRUE, NULL);
        fputs(text, stdout);
        return 0;
    }

    /* GLib leaves the "--" that ends the options in place if a dash follows it. */
    char **arguments = rest + (g_strcmp0(rest[1], "--") == 0 ? 2 : 1);
    const int count = (int)g_strv_length(arguments);
    if (count < self->least)
        return complain(MR_INVALID, "'%s' needs %s (see '%s --help')", self->name, self->arguments,
                        program);
    if (count > self->most)
        return complain(MR_INVALID, "unexpected argument '%s' (see '%s --help')",
                        arguments[self->most], program);
    return self->main(arguments);
}
