#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/message.h"
#include "qplot/commands/command.h"
#include "qplot/passes/measure.h"

/* Ctrl-C comes both from the terminal and from the waiter, and the second must not stop the clearing up.
 * SIG_IGN would hide the first from qplot_process_run() too. */
static void overlook(int signal)
{
    (void)signal;
}

static int run(const struct qplot_arguments *arguments)
{
    static struct qprof_start start;

    /* The user ran a program, and has not asked for qplot. */
    qprof_set_message_prefix("qprof");
    if (pread(QPROF_START_DESCRIPTOR, &start, sizeof start, 0) <
        (ssize_t)offsetof(struct qprof_start, listing))
        return qplot_usage_error("this command is for the library's own use; try qplot run");
    if (strncmp(start.version, QPROF_VERSION, sizeof start.version) != 0)
        return qplot_failure(
            "no replay: the library and qplot are of different releases; install qprof again");
    close(QPROF_START_DESCRIPTOR);

    if (*start.preload)
        setenv("LD_PRELOAD", start.preload, 1);
    if (!sigismember(&start.ignored, SIGINT))
        signal(SIGINT, overlook);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != start.process)
        return QPLOT_FAILURE;
    qplot_replay(&start, (const char *const *)arguments->operands.words);
    return QPLOT_SUCCESS;
}

const struct qplot_command qplot_replay_command = {
    .name = "replay",
    .summary = "complete the report of a program that has finished",
    .description = "The library starts this command.",
    .operands = "-- ARGUMENT...",
    .least_operands = 1,
    .completion = QPLOT_COMPLETE_PROGRAM,
    .examples = (const struct qplot_example[]){{0}},
    .hidden = true,
    .run = run,
};
