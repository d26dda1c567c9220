/* qplot tune: from the command line to a session's options. */
#include "qplot/tune/tune.h"

#include "qplot/commands/command.h"

static struct qplot_tune_options options = {.budget = 120, .check.tolerance = 1e-9};

static int run_tune(const struct qplot_arguments *arguments)
{
    struct qprof_error error;
    regex_t pattern;

    if (options.ignore && qplot_compile_ignore(options.ignore, &pattern, &error) < 0)
        return qplot_usage_error("%s", error.text);
    options.check.ignore = options.ignore ? &pattern : NULL;
    options.command = arguments->operands.words;
    options.format = arguments->format;
    options.reorder_sums |= options.fast_math;
    int status = qplot_tune(&options);
    if (options.ignore)
        regfree(&pattern);
    options.check.ignore = NULL;
    return status;
}

const struct qplot_command qplot_tune_command = {
    .name = "tune",
    .summary = "find flags, settings and a patch that make a program faster",
    .description = "Builds and runs COMMAND, finds its hot loops, and tries compiler flags, allocator and "
                   "thread settings, and "
                   "rewritten loops in C and C++. A step is kept if the output stays the same and the time "
                   "falls. The winner is "
                   "timed again against the original, and needs no qplot to build or run.\n\n"
                   "Builds and runs happen in a private copy, so no file of yours changes. Results are "
                   "stored, and an interrupt "
                   "keeps the best so far.",
    .operands = "[--] COMMAND...",
    .least_operands = 1,
    .completion = QPLOT_COMPLETE_PROGRAM,
    .common = QPLOT_TAKES_FORMAT,
    .options =
        (const struct qplot_option[]){
            {"build", 'b', "SCRIPT",
             "the shell command that builds it; without one, only the environment is tuned",
             .text = &options.build},
            {"budget", 0, "SECONDS", "stop after this long (default: 120)", .number = &options.budget,
             .least = 0.1, .most = 1e6},
            {"region", 0, "NAME", "the marked region whose time counts (default: the whole run)",
             .text = &options.region},
            {"recipe", 0, "FILE", "the steps and settings to try", .text = &options.recipe,
             .completion = QPLOT_COMPLETE_FILE},
            {"reorder-sums", 0, NULL, "let sums be taken in another order", .flag = &options.reorder_sums},
            {"fast-math", 0, NULL, "that, and try -ffast-math", .flag = &options.fast_math},
            {"openmp", 0, NULL, "let loops be shared among threads", .flag = &options.openmp},
            {"tolerance", 0, "FRACTION", "how far decimal numbers in the output may differ (default: 1e-9)",
             .number = &options.check.tolerance, .most = 1},
            {"ignore", 0, "REGEX", "do not check the lines of output, or the files, that match",
             .text = &options.ignore},
            {"fresh", 0, NULL, "search again, whatever is stored", .flag = &options.fresh},
            {"output", 'o', "DIR", "write the patch to DIR/tune.patch (default: in the cache folder)",
             .text = &options.directory, .completion = QPLOT_COMPLETE_DIRECTORY},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot tune --build make -- ./app input", "Tune a program for two minutes."},
            {"qplot tune --build 'cmake -B build && cmake --build build' --budget 600 -- build/app",
             "The same with CMake, for ten."},
            {"qplot tune --build 'cc -O2 app.c -lm' --format json -- ./a.out",
             "Give the result to a script."},
            {0},
        },
    .run = run_tune,
};
