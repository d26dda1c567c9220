#include "qplot/seal/launches.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "base/rank.h"
#include "qplot/support/memory.h"

static const char launchers[] = "@(mpirun*|mpiexec*|orterun|orted|prterun|prte|prted|hydra_pmi_proxy)";

/* Whatever a launcher runs with one of these among its arguments is its remote shell, ssh or not. */
static const struct {
    const char *name, *later_word;
} daemons[] = {
    {"orted", "?(-)-mca"},
    {"prted", "--?(prte)mca"},
    {"hydra_pmi_proxy?(\")", "--control-port"},
};

/* The options of srun that only place or limit tasks. Any other may have Slurm write a file or run a script.
 */
static const char srun_flags[] =
    "-@(+([EHlOQsuvX])|[kKI]*|-@(contiguous|disable-status|exact|label|no-kill|overcommit|overlap|"
    "oversubscribe|preserve-env|quiet|spread-job|unbuffered|use-min-nodes|verbose|"
    "@(exclusive|immediate|kill-on-bad-exit|nice|propagate|resv-ports)?(=*)))";
static const char srun_letters[] = "ABcCDGJLmMnNpqrStTwWx";
static const char srun_names[] =
    "--@(account|chdir|clusters|comment|constraint|core-spec|cores-per-socket|cpu[-_]bind|cpu-freq|"
    "cpus-per-@(gpu|task)|distribution|exclude|export|gpu-bind|gpus?(-per-@(node|socket|task))|gres?(-flags)|"
    "hint|job-name|jobid|licenses|mem?([-_]bind|-per-[cg]pu)|mincpus|mpi|network|nodelist|nodes|"
    "ntasks?(-per-@(core|gpu|node|socket))|partition|qos|relative|reservation|sockets-per-node|"
    "tasks-per-node|threads-per-core|time?(-min)|tmp|wait)?(=*)";
static const char *const srun_variables[] = {
    "SRUN_OUTPUT",       "SRUN_ERROR",        "SRUN_INPUT",      "SLURM_STDOUTMODE",
    "SLURM_STDERRMODE",  "SLURM_BCAST",       "SLURM_PROLOG",    "SLURM_EPILOG",
    "SLURM_TASK_PROLOG", "SLURM_TASK_EPILOG", "SRUN_MULTI_PROG",
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static char *const *find_word(char *const *words, const char *pattern)
{
    while (*words && !matches(pattern, *words))
        words++;
    return *words ? words : NULL;
}

/* The daemon may follow, in the same argument, shell commands that set its PATH. */
static bool find_daemon(char *const *arguments, struct qplot_launch *launch)
{
    for (size_t word = 1; arguments[word]; word++) {
        size_t offset = strlen(arguments[word]);
        while (offset > 0 && !strchr(" ;", arguments[word][offset - 1]))
            offset--;
        for (size_t i = 0; i < QPROF_COUNT_OF(daemons); i++) {
            if (matches(daemons[i].name, basename(arguments[word] + offset)) &&
                find_word(arguments + word, daemons[i].later_word)) {
                *launch = (struct qplot_launch){word, offset, .is_daemon = true};
                return true;
            }
        }
    }
    return false;
}

/* How many arguments an option takes up, or 0 if it is not known to be harmless. */
static size_t srun_option_length(const char *option)
{
    if (matches(srun_flags, option))
        return 1;
    if (matches(srun_names, option))
        return strchr(option, '=') ? 1 : 2;
    return !option[1] || !strchr(srun_letters, option[1]) ? 0 : option[2] ? 1 : 2;
}

static bool find_task(char *const *arguments, char *const *environment, struct qplot_launch *launch)
{
    char *const *colon = find_word(arguments, ":"); /* it begins another component, with its own program */
    size_t word = 1;

    *launch = (struct qplot_launch){.refused = colon ? *colon : NULL};
    for (size_t i = 0; i < QPROF_COUNT_OF(srun_variables); i++)
        if (qprof_environment_value(environment, srun_variables[i]))
            launch->refused = srun_variables[i];
    while (!launch->refused && arguments[word] && arguments[word][0] == '-') {
        if (strcmp(arguments[word], "--") == 0) {
            word++;
            break;
        }
        size_t length = srun_option_length(arguments[word]);
        if (length == 0)
            launch->refused = arguments[word];
        word += length == 2 && !arguments[word + 1] ? 1 : length;
    }
    launch->word = word;
    return launch->refused || arguments[word];
}

bool qplot_launch_is_possible(const char *caller, const char *program)
{
    return matches(launchers, basename(caller)) || strcmp(basename(program), "srun") == 0;
}

bool qplot_launch_recognise(const char *caller, const char *program, char *const *arguments,
                            char *const *environment, struct qplot_launch *launch)
{
    if (!arguments[0])
        return false;
    if (matches(launchers, basename(caller)) && find_daemon(arguments, launch))
        return true;
    return strcmp(basename(program), "srun") == 0 && find_task(arguments, environment, launch);
}

static void append(char ***words, size_t *count, const char *word, size_t length)
{
    *words = qplot_grow(*words, *count, sizeof **words);
    (*words)[(*count)++] = qplot_checked(strndup(word, length));
}

char **qplot_launch_rewrite(const struct qplot_launch *launch, char *const *arguments,
                            const char *const *guard)
{
    char **words = NULL;
    size_t count = 0;

    for (size_t i = 0; arguments[i]; i++) {
        const char *word = arguments[i];
        if (i == launch->word) {
            if (launch->offset > 0)
                append(&words, &count, word, launch->offset);
            for (; *guard; guard++)
                append(&words, &count, *guard, strlen(*guard));
            word += launch->offset;
        }
        /* A guard ends with its first process, so that must not leave its work to a child. */
        if (!launch->is_daemon || strcmp(word, "--daemonize") != 0)
            append(&words, &count, word, strlen(word));
    }
    return qplot_grow(words, count, sizeof *words);
}
