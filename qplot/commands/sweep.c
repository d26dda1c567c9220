/* qplot sweep: from the command line to a sweep's options. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "machine/machine.h"
#include "qplot/commands/command.h"
#include "qplot/support/memory.h"
#include "qplot/sweep/sweep.h"

enum {
    MOST_VARIANTS = 100000, /* without a budget, and the most runs with one */
    MOST_THREADS = 65536,
    SHORTEST_MISTYPED = 3,
    MOST_PER_THREAD = 1000000000,
};

static struct qplot_sweep_options options = {.repeats = 3, .traced = 3, .trial.tolerance = 1e-9};
static const char *threads, *per_thread, *ignore;
static bool no_check;

/* A parameter is a column of the results, so it cannot take the name of another. */
static bool name_is_taken(const char *name)
{
    static const char *const columns[] = {"rank",     "seconds",  "median_seconds", "runs",     "speedup",
                                          "status",   "detail",   "instructions",   "flops",    "l1_bytes",
                                          "l2_bytes", "l3_bytes", "l4_bytes",       "ram_bytes"};
    for (size_t i = 0; i < QPROF_COUNT_OF(columns); i++)
        if (strcmp(columns[i], name) == 0)
            return true;
    for (size_t i = 0; i < options.parameter_count; i++)
        if (strcmp(options.parameters[i].name, name) == 0)
            return true;
    return false;
}

static int read_parameter(const char *word, struct qplot_parameter *parameter)
{
    struct qprof_error error;
    if (qplot_parameter_parse(word, parameter, &error) < 0)
        return qplot_usage_error("%s", error.text);
    if (name_is_taken(parameter->name))
        return qplot_usage_error("the name %s is taken by another parameter or a column of the results",
                                 parameter->name);
    return QPLOT_SUCCESS;
}

static int add_parameter(const char *word)
{
    if (options.parameter_count == QPLOT_MAX_PARAMETERS)
        return qplot_usage_error("there are more than %d parameters", QPLOT_MAX_PARAMETERS);
    int status = read_parameter(word, &options.parameters[options.parameter_count]);
    options.parameter_count++;
    return status;
}

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int add_threads(void)
{
    struct qprof_machine *host = NULL;
    if (!threads)
        qprof_machine_load(NULL, &host, NULL);
    char *word = threads
                     ? qplot_format(QPLOT_THREADS_PARAMETER "=%s", threads)
                     : qplot_format(QPLOT_THREADS_PARAMETER "=1..%u", host && host->cores ? host->cores : 1);
    int status = add_parameter(word);
    struct qplot_parameter *parameter = &options.parameters[0];
    free(word);
    free(host);
    for (size_t i = 0; status == QPLOT_SUCCESS && i < parameter->count; i++) {
        long count;
        if (!qplot_read_whole(parameter->values[i], &count) || *parameter->values[i] == '0' ||
            count > MOST_THREADS)
            status = qplot_usage_error("--threads takes counts from 1 to %d, like 1,2,4 or 1..16, not '%s'",
                                       MOST_THREADS, parameter->values[i]);
    }
    if (status == QPLOT_SUCCESS)
        qsort(parameter->values, parameter->count, sizeof *parameter->values, by_number);
    return status;
}

static int add_per_thread(void)
{
    long amount;
    if (!qplot_is_parameter(per_thread) || !qplot_read_whole(strchr(per_thread, '=') + 1, &amount) ||
        amount > MOST_PER_THREAD)
        return qplot_usage_error("--per-thread takes a name and a whole number, like DEPTH=64, not '%s'",
                                 per_thread);
    options.weak = true;
    return read_parameter(per_thread, &options.per_thread);
}

static int read_operands(char **words)
{
    size_t count = 0;
    while (words[count] && qplot_is_parameter(words[count]))
        count++;
    if (!words[count])
        return qplot_usage_error(
            "no command follows the parameters; the form is: qplot sweep TILE=4,8 -- ./app {TILE}");
    options.trial.command = words + count;

    bool over_threads = threads || options.weak || per_thread || count == 0;
    int status = over_threads ? add_threads() : QPLOT_SUCCESS;
    for (size_t i = 0; i < count && status == QPLOT_SUCCESS; i++)
        status = add_parameter(words[i]);
    if (status == QPLOT_SUCCESS && per_thread)
        status = add_per_thread();
    options.scaling = over_threads && qplot_space_size(options.parameters + 1, count) == 1;
    return status;
}

static bool is_placed(const char *name)
{
    char *placeholder = qplot_format("{%s}", name);
    bool found = options.trial.build && strstr(options.trial.build, placeholder);
    for (char *const *word = options.trial.command; *word; word++)
        found |= strstr(*word, placeholder) != NULL;
    free(placeholder);
    return found;
}

/* Braces may be the command's own, so they are a mistake only if they nearly name an unused parameter. */
static int check_placeholders(const char *word)
{
    int status = QPLOT_SUCCESS;
    for (const char *c = word; status == QPLOT_SUCCESS && (c = strchr(c, '{')); c++) {
        size_t length = qplot_name_length(c + 1);
        if (length < SHORTEST_MISTYPED || c[length + 1] != '}' || (c > word && c[-1] == '$'))
            continue;
        char *name = qplot_format("%.*s", (int)length, c + 1);
        struct qprof_spelling guess = {.typed = name};
        for (size_t i = 0; i < options.parameter_count; i++)
            qprof_spelling_consider(&guess, options.parameters[i].name);
        if (guess.best && !is_placed(guess.best) && !name_is_taken(name) &&
            !(per_thread && strcmp(name, options.per_thread.name) == 0))
            status = qplot_usage_error("{%s} is no parameter; did you mean {%s}?", name, guess.best);
        free(name);
    }
    return status;
}

static int check_options(void)
{
    double size = qplot_space_size(options.parameters, options.parameter_count);
    struct qprof_machine *machine = NULL;
    struct qprof_error error;
    if (options.weak && !options.scaling)
        return qplot_usage_error("weak scaling varies the thread count alone; give each parameter one value");
    if (options.scaling && options.budget)
        return qplot_usage_error("--budget is for parameters; for fewer runs, name fewer thread counts");
    if (size > MOST_VARIANTS && !options.budget)
        return qplot_usage_error("%.15g variants are too many to try them all; give a --budget of runs",
                                 size);
    if (no_check && options.trial.check_file)
        return qplot_usage_error("--no-check and --check-file contradict each other");
    if (options.trial.machine && qprof_machine_load_caches(options.trial.machine, &machine, &error) < 0)
        return qplot_failure("%s", error.text);
    free(machine);
    return QPLOT_SUCCESS;
}

static int sweep_ignoring_lines(void)
{
    regex_t pattern;
    struct qprof_error error;
    if (qplot_compile_ignore(ignore, &pattern, &error) < 0)
        return qplot_usage_error("%s", error.text);
    options.trial.ignore = &pattern;
    int status = qplot_sweep(&options);
    options.trial.ignore = NULL;
    regfree(&pattern);
    return status;
}

static int run_sweep(const struct qplot_arguments *arguments)
{
    options.trial.machine = arguments->machine;
    options.own_directory = !arguments->output;
    options.directory = arguments->output ? arguments->output : "sweep.plots";
    options.format = arguments->format;
    options.picture = arguments->picture;
    /* Counters would serve the slow variants and not the fast, whose traffic is to be compared with theirs.
     */
    setenv("QPROF_EVENT_TABLE", "none", 0);
    int status = read_operands(arguments->operands.words);
    if (status == QPLOT_SUCCESS)
        status = check_options();
    if (status == QPLOT_SUCCESS && options.trial.build)
        status = check_placeholders(options.trial.build);
    for (char *const *word = options.trial.command; status == QPLOT_SUCCESS && *word; word++)
        status = check_placeholders(*word);
    options.trial.time_regions = options.scaling;
    options.trial.skip_hopeless = options.budget > 0; /* its runs are better spent on new variants */
    options.trial.check = !no_check && (!options.scaling || options.trial.check_file);
    if (status == QPLOT_SUCCESS)
        status = ignore ? sweep_ignoring_lines() : qplot_sweep(&options);
    for (size_t i = 0; i < options.parameter_count; i++)
        qplot_parameter_free(&options.parameters[i]);
    qplot_parameter_free(&options.per_thread);
    return status;
}

const struct qplot_command qplot_sweep_command = {
    .name = "sweep",
    .summary = "run a command over thread counts or parameters",
    .description =
        "With parameters, runs COMMAND for each combination of their values, checks its output against the "
        "first "
        "one's, ranks the variants by time and traces the best to show why they win. VALUES is a list "
        "(4,8,16), a "
        "range that doubles (4..64) or one that steps (8..64+8). A value takes the place of {NAME} in "
        "COMMAND and "
        "is in the environment as NAME. It is never read as shell text.\n\n"
        "With no parameters, or --threads alone, shows each region's speed-up and efficiency, and names the "
        "level "
        "that saturates. The thread count is {THREADS} and OMP_NUM_THREADS.\n\n"
        "A variant that fails or hangs is recorded and skipped. Results go to sweep.plots as they come.",
    .operands = "[NAME=VALUES...] -- COMMAND...",
    .least_operands = 1,
    .completion = QPLOT_COMPLETE_FILE,
    .common = QPLOT_TAKES_ALL,
    .options =
        (const struct qplot_option[]){
            {"threads", 't', "COUNTS", "the thread counts, written like VALUES (default: 1..CORES)",
             .text = &threads},
            {"weak", 0, NULL, "weak scaling: the command's work grows with its threads",
             .flag = &options.weak},
            {"per-thread", 0, "NAME=N", "weak scaling, in which NAME is N times the thread count",
             .text = &per_thread},
            {"build", 'b', "SCRIPT", "a shell command to run before each variant",
             .text = &options.trial.build},
            {"region", 0, "NAME", "the region whose time counts (default: all outermost ones)",
             .text = &options.trial.region},
            {"repeats", 'r', "N", "timed runs of each variant (default: 3)", .integer = &options.repeats,
             .least = 1, .most = 10000},
            {"budget", 0, "RUNS", "make at most this many timed runs, searching the space if it needs more",
             .integer = &options.budget, .least = 1, .most = MOST_VARIANTS},
            {"timeout", 0, "SECONDS",
             "give up on a run after this long (default: 20 times the slowest good run, and at "
             "least 10 s)",
             .number = &options.trial.time_limit, .least = 0.001},
            {"trace", 0, "N", "trace the best N variants, or with 0 nothing (default: 3)",
             .integer = &options.traced},
            {"tolerance", 0, "FRACTION", "how far decimal numbers in the output may differ (default: 1e-9)",
             .number = &options.trial.tolerance, .most = 1},
            {"ignore", 0, "REGEX", "do not check the lines of output that match", .text = &ignore},
            {"check-file", 0, "FILE", "check this file in place of standard output",
             .text = &options.trial.check_file, .completion = QPLOT_COMPLETE_FILE},
            {"no-check", 0, NULL, "let outputs differ, as when a size is swept", .flag = &no_check},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot sweep --region tiled TILE=8..128 -- ./matmul 520 {TILE}", "Find the best tile size."},
            {"qplot sweep --threads 1..16 -- ./stencil ver4", "Strong scaling."},
            {"qplot sweep --per-thread DEPTH=64 -- ./stencil --depth {DEPTH} ver4",
             "Weak scaling, up to every core."},
            {"qplot sweep OPT=-O2,-O3 UNROLL=1..8 --build 'make -B OPT={OPT}' -- ./app",
             "Rebuild for each variant, and draw a heat map."},
            {"qplot sweep --budget 60 X=1..64+1 Y=1..64+1 -- ./app {X} {Y}",
             "Search a large space in 60 runs."},
            {0},
        },
    .run = run_sweep,
};
