/* qplot help, --help and --version. */
#include <stdio.h>

#include "build_parts.h"
#include "qplot/commands/framework/framework.h"

void qplot_print_version(void)
{
    printf("qplot (qprof) %s%s\n", QPROF_VERSION, QPROF_HAVE_TRACER ? "" : ", built without the tracer");
}

void qplot_print_overview(void)
{
    const struct qplot_command *usual = qplot_find_command(NULL);

    puts("qplot: " QPLOT_PURPOSE "\n\nCommands:");
    for (const struct qplot_command *const *command = qplot_commands; *command; command++)
        if (!(*command)->hidden)
            printf("  %-12s %s%s\n", (*command)->name, (*command)->summary,
                   *command == usual ? " (the default)" : "");
    puts("\n'qplot COMMAND --help' gives a command's options and examples, 'man qplot' all\n"
         "of them, and 'qplot --version' the version.");
    if (usual) {
        putchar('\n');
        qplot_print_help(usual);
    }
}

static int run_help(const struct qplot_arguments *arguments)
{
    const char *name = arguments->operands.words[0];
    if (!name)
        qplot_print_overview();
    else if (qplot_find_command(name))
        qplot_print_help(qplot_find_command(name));
    else
        return qplot_unknown_command(name);
    return QPLOT_SUCCESS;
}

const struct qplot_command qplot_help_command = {
    .name = "help",
    .summary = "list the commands, or explain one",
    .description = "Lists the commands, or gives the options and examples of one.",
    .operands = "[COMMAND]",
    .most_operands = 1,
    .examples = (const struct qplot_example[]){{"qplot help run", "Explain qplot run."}, {0}},
    .run = run_help,
};
