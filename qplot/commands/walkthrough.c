/* qplot walkthrough: the stencil lesson. */
#include <stdlib.h>

#include "machine/emulator.h"
#include "qplot/commands/command.h"
#include "qplot/walkthrough/lesson.h"

static struct qplot_lesson_options options = {.grid = {.size = 512, .tile = 8}};

static int run(const struct qplot_arguments *arguments)
{
    struct qplot_lesson lesson;
    struct qprof_error error;

    if (options.grid.size % 4)
        return qplot_usage_error(
            "--size must be a multiple of 4, the doubles in one of ver4's stores; try %ld",
            options.grid.size / 4 * 4);
    options.machine = arguments->machine ? arguments->machine : getenv("QPROF_MACHINE");
    options.directory = arguments->output ? arguments->output : "walkthrough";
    options.format = arguments->format;
    options.picture = arguments->picture;
    if (qprof_emulator_remark())
        qprof_warn("%s", qprof_emulator_remark());
    else if (qprof_why_no_tracer() && !options.recorded)
        qprof_warn("the lesson will quote a recorded trace: %s", qprof_why_no_tracer());

    int status = qplot_lesson_measure(&options, &lesson, &error);
    if (!status)
        status = qplot_lesson_show(&lesson, &options, &error);
    qplot_lesson_free(&lesson);
    if (status < 0)
        return qplot_failure("%s", error.text);
    return status ? 128 + status : QPLOT_SUCCESS;
}

const struct qplot_command qplot_walkthrough_command = {
    .name = "walkthrough",
    .summary = "learn to read a roofline, by tuning a stencil in five steps",
    .description = "Measures a 7-point stencil as it is vectorised, tiled, padded and given non-temporal "
                   "stores. For each step it shows the change in the source, the result and the reason. The "
                   "folder walkthrough, or the one that --output names, gets a page, rooflines for each "
                   "version and level, the report and the source.\n\n"
                   "With --machine it models that machine's caches with a thread on each of its cores, and "
                   "gives intensities and upper bounds in place of times. Where there is no tracer it times "
                   "this machine, and takes the traffic from a recorded trace.",
    .common = QPLOT_TAKES_ALL,
    .options =
        (const struct qplot_option[]){
            {"size", 0, "N", "points along i and j, a multiple of 4 (default: 512)",
             .integer = &options.grid.size, .least = 16, .most = 16384},
            {"depth", 0, "N", "points along k (default: the size, or what fits in memory)",
             .integer = &options.grid.depth, .least = 1, .most = 16384},
            {"tile", 0, "N", "a tile's width along j and k (default: 8)", .integer = &options.grid.tile,
             .least = 1, .most = 16384},
            {"threads", 't', "N", "threads (default: one for each core)", .integer = &options.grid.threads,
             .least = 1, .most = QPROF_MAX_CORES},
            {"recorded", .help = "skip the traced pass, and take the traffic from the recorded trace",
             .flag = &options.recorded},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot walkthrough", "Take the lesson on this machine."},
            {"qplot walkthrough --machine haswell",
             "Replay the original class, with 16 threads on a Haswell socket."},
            {"qplot walkthrough --tile 32 --depth 128", "Try larger tiles, on fewer planes."},
            {0},
        },
    .run = run,
};
