/* What the parser and the three kinds of help share. */
#pragma once

#include "qplot/commands/command.h"

/* All of qplot: choose the command, read its arguments, run it, and return the exit status. */
int qplot_main(int argc, char **argv);

/* The command called `name`, or the default one for NULL. Returns NULL if there is none. */
const struct qplot_command *qplot_find_command(const char *name);

/* Say that `word` is no command, and which one was probably meant. Returns QPLOT_USAGE. */
int qplot_unknown_command(const char *word);

/* The command's own options and then the common ones that it takes, ending with {0}. The caller frees it. */
struct qplot_option *qplot_options_of(const struct qplot_command *command);

/* An option's help with its choices, as one phrase. The caller frees it. */
char *qplot_option_help(const struct qplot_option *option);

/* Read the words after the command's name, argv[1] onwards. Ends the process after --help or a mistake. */
struct qplot_arguments qplot_parse(const struct qplot_command *command, int argc, char **argv);

void qplot_print_help(const struct qplot_command *command);
void qplot_print_overview(void);
void qplot_print_version(void);

#define QPLOT_PURPOSE "draw rooflines of a program's regions, and say what limits each"
