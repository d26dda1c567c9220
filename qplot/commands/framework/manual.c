/* qplot manual: the page qplot(1), from the commands' descriptions. */
#include <stdio.h>
#include <stdlib.h>

#include "base/installed.h"
#include "qplot/commands/framework/framework.h"

extern const struct qprof_embedded_file qplot_framework_files[];

/* What roff would otherwise typeset as a hyphen, a curly quote or an accent, which a shell does not take. */
static const char *const escapes[128] = {
    ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['`'] = "\\(ga", ['^'] = "\\(ha",
};

static void put_text(const char *text)
{
    for (const char *c = text; *c; c++) {
        unsigned char byte = (unsigned char)*c;
        if (byte == '.' && (c == text || c[-1] == '\n'))
            fputs("\\&", stdout);
        if (byte == '\n' && c[1] == '\n')
            fputs("\n.PP", stdout);
        else if (byte < 128 && escapes[byte])
            fputs(escapes[byte], stdout);
        else
            putchar(byte);
    }
}

static void put_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text);
    puts(after);
}

static void put_synopsis(const struct qplot_command *command)
{
    printf(command->is_default ? "\\fBqplot\\fR [\\fB%s\\fR]" : "\\fBqplot %s\\fR", command->name);
    if (command->options || command->common)
        fputs(" [\\fIOPTION\\fR...]", stdout);
    put_line(" \\fI", command->operands ? command->operands : "", "\\fR\n.br");
}

static void put_option(const struct qplot_option *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    put_text(option->name);
    put_line("\\fR \\fI", option->flag ? "" : option->value, "\\fR");
    char *help = qplot_option_help(option);
    put_line("", help, "");
    free(help);
}

static void put_command(const struct qplot_command *command)
{
    printf(".SS \"qplot %s\"\n", command->name);
    put_line("", command->description ? command->description : command->summary, "");
    struct qplot_option *options = qplot_options_of(command);
    for (const struct qplot_option *option = options; option->name; option++)
        put_option(option);
    free(options);
    if (command->examples)
        puts(".PP\nExamples:");
    for (const struct qplot_example *example = command->examples; example && example->command; example++) {
        put_line(".TP\n\\fB", example->command, "\\fR");
        put_line("", example->purpose, "");
    }
}

static void for_each_command(void (*put)(const struct qplot_command *))
{
    for (const struct qplot_command *const *command = qplot_commands; *command; command++)
        if (!(*command)->hidden)
            put(*command);
}

static int run_manual(const struct qplot_arguments *arguments)
{
    (void)arguments;
    puts(".TH QPLOT 1 \"\" \"qprof " QPROF_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\nqplot \\- " QPLOT_PURPOSE "\n.SH SYNOPSIS");
    for_each_command(put_synopsis);
    puts(".SH COMMANDS");
    for_each_command(put_command);
    fputs(qprof_embedded_text(qplot_framework_files, "manual-end.roff"), stdout);
    return QPLOT_SUCCESS;
}

const struct qplot_command qplot_manual_command = {
    .name = "manual",
    .summary = "print the source of the manual page",
    .description = "Prints the source of the manual page, which the build installs.",
    .hidden = true,
    .run = run_manual,
};
