/* How a command describes itself. Parsing, --help, the manual page and completion all come from this.
 *
 * A command is a file that defines `const struct qplot_command qplot_NAME_command`, and a line in list.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "qplot/support/quantity.h"
#include "qplot/support/status.h"

/* Words of the command line. `words` ends with NULL, and is itself NULL for an option never given. */
struct qplot_words {
    char **words;
    size_t count;
};

/* What the shell offers for a value or an operand, besides an option's `choices`. */
enum qplot_completion {
    QPLOT_COMPLETE_NOTHING,
    QPLOT_COMPLETE_FILE,
    QPLOT_COMPLETE_DIRECTORY,
    /* Operands only: a program and its arguments. qplot's own options end at the first operand. */
    QPLOT_COMPLETE_PROGRAM,
};

/* Set exactly one of the six targets. It keeps its initial value unless the option is given. */
struct qplot_option {  /* NOLINT(clang-analyzer-optin.performance.Padding): in the order that help shows */
    const char *name;  /* without dashes */
    char letter;       /* a short form, or 0 */
    const char *value; /* what help calls the value: "FILE", "N"; NULL for a flag */
    const char *help;  /* a phrase with no full stop, naming the default */

    bool *flag;
    const char **text;
    long *integer;
    double *number;           /* a trailing % is ignored if `value` is "PERCENT" */
    int *choice;              /* the index in `choices` */
    struct qplot_words *list; /* the option may be repeated */

    double least, most;         /* of an integer or number; `most` of 0 means no upper limit */
    const char *const *choices; /* ends with NULL; for a text, only suggestions for completion */
    enum qplot_completion completion;
};

struct qplot_example {
    const char *command; /* "qplot run -- ./app" */
    const char *purpose; /* a sentence */
};

/* The common options. A command takes those that it names in `common`. */
enum {
    QPLOT_TAKES_MACHINE = 1 << 0,
    QPLOT_TAKES_OUTPUT = 1 << 1,
    QPLOT_TAKES_FORMAT = 1 << 2,
    QPLOT_TAKES_PICTURE = 1 << 3,
    QPLOT_TAKES_ALL = (1 << 4) - 1,
};

struct qplot_arguments {
    const char *machine;        /* --machine, or NULL */
    const char *output;         /* --output DIR, or NULL */
    enum qplot_format format;   /* --format */
    enum qplot_picture picture; /* --picture */
    struct qplot_words operands;
};

struct qplot_command {
    const char *name;
    const char *summary;     /* a phrase with no full stop, for the list of commands */
    const char *description; /* sentences; "\n\n" parts paragraphs, and lines are wrapped when shown */

    const char *operands; /* as the usage line shows them: "[REPORT...]"; NULL if there may be none at all */
    size_t least_operands;
    size_t most_operands; /* 0 means no limit */
    enum qplot_completion completion;

    unsigned common;
    const struct qplot_option *options;   /* ends with {0}; may be NULL */
    const struct qplot_example *examples; /* ends with {0} */

    bool is_default; /* runs when the first word names no command */
    bool hidden;     /* for qprof's own use: left out of help, completion and suggestions */

    /* Returns the exit status. Standard output is flushed and checked afterwards. */
    int (*run)(const struct qplot_arguments *arguments);
};

/* Print "qplot: TEXT" and where help is, and return QPLOT_USAGE. */
int qplot_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Every command, ending with NULL. */
extern const struct qplot_command *const qplot_commands[];
