/* qplot completion: the commands' descriptions as data, followed by the bash function that reads it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/installed.h"
#include "qplot/commands/framework/framework.h"

extern const struct qprof_embedded_file qplot_framework_files[];

static const char *const kinds[] = {
    [QPLOT_COMPLETE_NOTHING] = "nothing",
    [QPLOT_COMPLETE_FILE] = "file",
    [QPLOT_COMPLETE_DIRECTORY] = "directory",
    [QPLOT_COMPLETE_PROGRAM] = "program",
};

static void put_value(const struct qplot_command *command, const char *spelling, const char *name,
                      const struct qplot_option *option)
{
    printf("    ['%s %s%s']='%s", command->name, spelling, name, kinds[option->completion]);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        printf(" %s", *choice);
    puts("'");
}

static void put_command(const struct qplot_command *command)
{
    struct qplot_option *options = qplot_options_of(command);
    printf("    ['%s operands']='%s'\n", command->name, kinds[command->completion]);
    printf("    ['%s options']='--help", command->name);
    for (const struct qplot_option *option = options; option->name; option++)
        printf(" --%s", option->name);
    puts("'");
    for (const struct qplot_option *option = options; option->name; option++) {
        if (!option->flag)
            put_value(command, "--", option->name, option);
        if (!option->flag && option->letter)
            put_value(command, "-", (char[]){option->letter, 0}, option);
    }
    free(options);
}

static int run_completion(const struct qplot_arguments *arguments)
{
    (void)arguments;
    const struct qplot_command *const *command, *usual = qplot_find_command(NULL);

    printf(
        "# Written by 'qplot completion'.\ndeclare -gA _qplot_words=(\n    [default]='%s'\n    [commands]='",
        usual ? usual->name : "help");
    for (command = qplot_commands; *command; command++)
        if (!(*command)->hidden)
            printf(" %s", (*command)->name);
    puts("'");
    for (command = qplot_commands; *command; command++)
        if (!(*command)->hidden)
            put_command(*command);
    puts(")\n");
    fputs(qprof_embedded_text(qplot_framework_files, "completion.bash"), stdout);
    return QPLOT_SUCCESS;
}

const struct qplot_command qplot_completion_command = {
    .name = "completion",
    .summary = "print the bash completion script",
    .description = "Prints the script with which bash completes qplot's commands and options. The "
                   "bash-completion package finds the installed copy by itself.",
    .examples =
        (const struct qplot_example[]){
            {"source <(qplot completion)", "Turn completion on in this shell, wherever qplot is installed."},
            {0}},
    .run = run_completion,
};
