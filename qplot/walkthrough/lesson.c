#include "qplot/walkthrough/lesson.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/files.h"
#include "base/installed.h"
#include "machine/allowance.h"
#include "machine/emulator.h"
#include "qplot/import/load.h"
#include "qplot/passes/measure.h"
#include "qplot/support/busy.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"
#include "report/publish.h"

enum {
    LEAST_DEPTH = 16
};

static const struct qplot_grid recorded_grid = {.size = 512, .depth = 512, .tile = 8, .threads = 16};

long qplot_depth_that_fits(long size, long wanted, double available)
{
    double two_planes = 2.0 * sizeof(double) * (double)(size + 8) * (double)(size + 2);
    double most = floor(0.6 * available / two_planes) - 2;

    if (most >= (double)wanted)
        return wanted;
    return most >= LEAST_DEPTH ? (long)most / LEAST_DEPTH * LEAST_DEPTH : 0;
}

/* Another machine is modelled with all its cores at work, as in the class that the lesson follows. */
static int choose_threads(const char *spec, long *threads, struct qprof_error *error)
{
    const char *from_openmp = getenv("OMP_NUM_THREADS");
    struct qprof_machine *machine;
    int status = qprof_machine_load_caches(spec, &machine, error);

    if (!status && !*threads && from_openmp && qprof_names_host(spec))
        *threads = strtol(from_openmp, NULL, 10);
    if (!status && *threads < 1)
        *threads = qplot_busy_cores(machine, NAN, 1);
    free(machine);
    return status;
}

static int check_untraced_machine(const char *spec, struct qprof_error *error)
{
    if (qprof_names_host(spec) || !strcasecmp(spec, "haswell"))
        return 0;
    return qprof_fail(error, -ENOTSUP,
                      "with no traced pass, the caches of %s cannot be modelled; leave out --machine, and "
                      "the lesson quotes a recorded trace of haswell",
                      spec);
}

static int choose_depth(struct qplot_lesson *lesson, struct qprof_error *error)
{
    struct qplot_grid *grid = &lesson->own.grid;
    long wanted = grid->depth ? grid->depth : grid->size;
    double available = qprof_memory_available("");

    grid->depth = qplot_depth_that_fits(grid->size, wanted, available);
    lesson->shortened = grid->depth < wanted;
    if (!grid->depth)
        return qprof_fail(error, -ENOMEM,
                          "%s of free memory is too little for planes of %ld x %ld; use a smaller --size",
                          QPLOT_SIZE(available), grid->size, grid->size);
    return 0;
}

static int run_stencil(const char *machine, bool traced, struct qplot_stencil_run *run,
                       struct qprof_error *error)
{
    const struct qplot_grid *grid = &run->grid;
    char program[PATH_MAX], size[32], depth[32], tile[32], threads[32];
    struct qplot_measurement measurement;

    if (qprof_installed_path(QPROF_PART_STENCIL, program))
        return qprof_fail(error, -ENOENT,
                          "this installation lacks its program qprof/stencil; install qprof again");
    snprintf(size, sizeof size, "--size=%ld", grid->size);
    snprintf(depth, sizeof depth, "--depth=%ld", grid->depth);
    snprintf(tile, sizeof tile, "--tile=%ld", grid->tile);
    snprintf(threads, sizeof threads, "--threads=%ld", grid->threads);
    struct qplot_measure_options options = {
        .process = {.arguments = (const char *[]){program, size, depth, tile, threads, NULL},
                    .input = {.kind = QPLOT_STREAM_NULL},
                    .output = {.kind = QPLOT_STREAM_NULL}},
        .passes = traced ? QPLOT_PASSES_TWICE : QPLOT_PASSES_TIME, /* it has no effects to guard */
        .machine = machine,
    };
    int status = qplot_measure(&options, &measurement, error);

    if (!status && measurement.outcome.interrupt) {
        status = measurement.outcome.interrupt;
    } else if (!status && measurement.outcome.status) {
        char *ending = qplot_outcome_describe(&measurement.outcome);
        status = qprof_fail(error, -ECHILD, "the stencil %s; if memory is short, try --depth 64", ending);
        free(ending);
    }
    run->report = measurement.report;
    measurement.report = (struct qprof_report){0};
    qplot_measurement_free(&measurement);
    return status;
}

static int analyse(struct qplot_stencil_run *run, struct qprof_error *error)
{
    int status = qplot_ceilings_for(&run->report, NULL, &run->ceilings, error);

    if (status)
        return status;
    qplot_analyse(&run->report, &run->ceilings, &run->analysis);
    for (int version = 0; version < QPLOT_VERSIONS; version++) {
        const char name[] = {'v', 'e', 'r', (char)('0' + version), '\0'};
        const struct qprof_row *row = qprof_report_find_row(&run->report, name);
        if (!row)
            return qprof_fail(error, -ENOENT, "the stencil reported no region %s; install qprof again", name);
        run->version[version] = &run->analysis.codelets[row - run->report.rows];
    }
    /* A build with no OpenMP has one thread, whatever was asked for. */
    run->grid.threads = (long)fmin((double)run->grid.threads, run->version[0]->row->figure[QPROF_THREADS]);
    return 0;
}

static int load_recorded(struct qplot_stencil_run *run, struct qprof_error *error)
{
    const char *text = qprof_embedded_text(qplot_lesson_files, "haswell.csv");
    int status = qprof_report_parse(text, strlen(text), "the recorded trace", &run->report, error);

    run->grid = recorded_grid;
    run->report.foreign_caches = true;
    return status ? status : analyse(run, error);
}

/* The report goes out with its roofs, so that `qplot` draws it anywhere. */
static int publish(struct qplot_lesson *lesson, struct qprof_destination *destination,
                   struct qprof_error *error)
{
    struct qprof_report described = lesson->own.report;

    described.description = lesson->own.ceilings.machine;
    int status = qprof_report_publish(&described, destination);
    if (status)
        return qprof_fail(error, status, "the lesson has nowhere to go; name another folder with --output");
    if (strcmp(destination->path, destination->written) != 0) {
        free(lesson->report_path);
        lesson->report_path = qplot_format("%s", destination->written);
    }
    return 0;
}

int qplot_lesson_measure(const struct qplot_lesson_options *options, struct qplot_lesson *lesson,
                         struct qprof_error *error)
{
    char tracer[PATH_MAX];
    bool traced =
        !options->recorded && !qprof_why_no_tracer() && !qprof_installed_path(QPROF_PART_TRACER, tracer);
    const char *machine = traced && options->machine ? options->machine : "host";
    struct qprof_destination destination;

    *lesson = (struct qplot_lesson){.own.grid = options->grid, .counted = &lesson->own};
    lesson->report_path = qplot_format("%s/report.csv", options->directory);
    int status = traced ? 0 : check_untraced_machine(options->machine, error);
    status = status ? status : choose_threads(machine, &lesson->own.grid.threads, error);
    status = status ? status : choose_depth(lesson, error);
    if (status)
        return status;
    status = qprof_make_directories(options->directory);
    if (status)
        return qprof_fail(error, status, "cannot create %s (%s); name another folder with --output",
                          options->directory, strerror(-status));

    qprof_destination_init(&destination, lesson->report_path);
    struct qplot_load_reading others = qplot_read_load();
    status = run_stencil(machine, traced, &lesson->own, error);
    lesson->disturbed = qplot_was_busy(others);
    status = status ? status : analyse(&lesson->own, error);
    for (int version = 0; status == 0 && version < QPLOT_VERSIONS; version++)
        lesson->disturbed |= lesson->own.version[version]->row->disturbed;
    status = status ? status : publish(lesson, &destination, error);
    if (status || lesson->own.version[0]->row->bytes_source[QPROF_L1] == QPROF_SOURCE_TRACE)
        return status;
    lesson->counted = &lesson->recorded;
    return load_recorded(&lesson->recorded, error);
}

static void free_run(struct qplot_stencil_run *run)
{
    qplot_analysis_free(&run->analysis);
    qplot_ceilings_free(&run->ceilings);
    qprof_report_free(&run->report);
}

void qplot_lesson_free(struct qplot_lesson *lesson)
{
    free_run(&lesson->own);
    free_run(&lesson->recorded);
    free(lesson->report_path);
}
