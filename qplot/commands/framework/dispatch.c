/* From the first word of the command line to a command. */
#include <errno.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "qplot/commands/framework/framework.h"
#include "qplot/support/memory.h"

#define COMMAND(name) extern const struct qplot_command qplot_##name##_command;
#include "qplot/commands/list.h"
#undef COMMAND

const struct qplot_command *const qplot_commands[] = {
#define COMMAND(name) &qplot_##name##_command,
#include "qplot/commands/list.h"
    NULL,
};

/* The command whose help a usage error points to; NULL for the overview. */
static const struct qplot_command *named;

int qplot_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    qplot_vfailure(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'qplot %s%s--help'.\n", named ? named->name : "", named ? " " : "");
    return QPLOT_USAGE;
}

const struct qplot_command *qplot_find_command(const char *name)
{
    for (const struct qplot_command *const *command = qplot_commands; *command; command++)
        if (name ? strcmp((*command)->name, name) == 0 : (*command)->is_default)
            return *command;
    return NULL;
}

int qplot_unknown_command(const char *word)
{
    struct qprof_spelling guess = {.typed = word};
    for (const struct qplot_command *const *command = qplot_commands; *command; command++)
        if (!(*command)->hidden)
            qprof_spelling_consider(&guess, (*command)->name);
    named = NULL;
    if (guess.best)
        return qplot_usage_error("'%s' is neither a command nor a report; did you mean 'qplot %s'?", word,
                                 guess.best);
    return qplot_usage_error("'%s' is neither a command nor a report", word);
}

/* An MPI job's report exists only as files whose names start with its own. */
static bool some_file_starts_with(const char *word)
{
    char *pattern = qplot_format("%s*", word);
    glob_t found;
    bool any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    free(pattern);
    return any;
}

static bool may_be_report(const char *word)
{
    if (strpbrk(word, "./") || strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        return true;
    char *stem = qplot_format("%s.", word);
    bool found = some_file_starts_with(stem);
    free(stem);
    return found;
}

static int run_default(int argc, char **argv)
{
    const struct qplot_command *command = qplot_find_command(NULL);
    if (argc == 1 && (!command || !some_file_starts_with("report."))) {
        qplot_print_overview();
        return QPLOT_USAGE;
    }
    if (!command || (argc > 1 && argv[1][0] != '-' && !may_be_report(argv[1])))
        return qplot_unknown_command(argv[1]);

    struct qplot_arguments arguments = qplot_parse(command, argc, argv);
    const char *first = arguments.operands.words[0];
    if (first && qplot_find_command(first) && !may_be_report(first))
        return qplot_usage_error("options go after the command: qplot %s [OPTION...]", first);
    return command->run(&arguments);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        qplot_print_overview();
        return QPLOT_SUCCESS;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        qplot_print_version();
        return QPLOT_SUCCESS;
    }
    named = qplot_find_command(word);
    if (!named)
        return run_default(argc, argv);
    struct qplot_arguments arguments = qplot_parse(named, argc - 1, argv + 1);
    return named->run(&arguments);
}

int qplot_main(int argc, char **argv)
{
    qprof_set_message_prefix("qplot");
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        qplot_failure("cannot write to standard output: %s", strerror(errno));
        return status ? status : QPLOT_FAILURE;
    }
    return status;
}
