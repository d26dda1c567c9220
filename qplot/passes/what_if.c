#include "qplot/passes/what_if.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "build_parts.h"
#include "qplot/loops/agenda.h"
#include "qplot/support/memory.h"

#define EXTRA_SECONDS 1.0 /* beyond the traced pass's time, after which the command must have gone astray */

enum {
    LEAST_L1_BYTES = 32 << 10,
};

const char *qplot_what_if_folder(const struct qplot_job *job)
{
    for (size_t i = 0; i < job->started; i++)
        if (job->entries[i] == &qplot_what_if_pass)
            return job->passes[i].folder;
    return NULL;
}

static bool is_wanted(const struct qplot_measure_options *options)
{
    return QPROF_HAVE_WHAT_IF && options->what_if && options->loops &&
           (options->passes == QPLOT_PASSES_GUARDED || options->passes == QPLOT_PASSES_TWICE);
}

#if QPROF_HAVE_WHAT_IF
static bool needs_more(void *agenda, pid_t child, short events)
{
    (void)child;
    (void)events;
    return !qplot_agenda_is_done(agenda);
}

static struct qprof_agenda *map_agenda(const char *folder)
{
    char *path = qplot_format("%s/" QPROF_AGENDA_NAME, folder);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *agenda = file >= 0 && posix_fallocate(file, 0, sizeof(struct qprof_agenda)) == 0
                       ? mmap(NULL, sizeof(struct qprof_agenda), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;

    if (file >= 0)
        close(file);
    free(path);
    return agenda == MAP_FAILED ? NULL : agenda;
}

static double most_threads(const struct qprof_report *counts)
{
    double most = 1;

    for (const struct qprof_row *row = counts->rows; row < counts->rows + counts->row_count; row++)
        most = fmax(most, fmax(row->figure[QPROF_THREADS], row->figure[QPROF_RANKS]));
    return most;
}

/* A report is whole without it, so whatever stands in its way only leaves it out. */
static int prepare(struct qplot_job *job, struct qplot_pass *pass, struct qprof_error *error)
{
    /* A GPU's work cannot be undone, and a variant could hand it wrong data. */
    struct qprof_agenda *agenda = job->withheld || job->counts.device ? NULL : map_agenda(pass->folder);
    long l1_bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE);

    if (!agenda)
        return QPLOT_PASS_LEFT_OUT;
    if (qplot_agenda_fill(agenda, job->traced->folder, NULL) < 0 || agenda->loop_count == 0) {
        munmap(agenda, sizeof *agenda);
        return QPLOT_PASS_LEFT_OUT;
    }
    agenda->l1_bytes = l1_bytes > LEAST_L1_BYTES ? l1_bytes : LEAST_L1_BYTES;
    agenda->threads = most_threads(&job->counts);
    agenda->started = qprof_nanoseconds(CLOCK_MONOTONIC);
    pass->process.time_limit = job->traced->outcome.seconds + EXTRA_SECONDS;
    qplot_pass_watch(pass, (struct qplot_watch){.act = needs_more, .data = agenda});
    qplot_job_announce(job, "trying variants of the hot loops", "no output is shown and no file is changed");
    return qplot_pass_preload(pass, QPROF_PART_WHAT_IF, error);
}

static void finish(struct qplot_job *job, struct qplot_pass *pass)
{
    (void)job;
    for (size_t i = 0; i < pass->process.watch_count; i++)
        if (pass->watches[i].act == needs_more)
            munmap(pass->watches[i].data, sizeof(struct qprof_agenda));
}

/* The study of the loops has taken its results. */
static int collect(struct qplot_job *job, const struct qplot_pass *pass,
                   struct qplot_measurement *measurement, struct qprof_error *error)
{
    (void)error;
    if (pass->verdict.end != QPLOT_SEAL_HELD)
        qprof_add_note(&measurement->report.note, "later loops have no measured variants, as the command %s",
                       pass->verdict.reason);
    else if (pass->outcome.signal && !pass->outcome.stopped && !pass->outcome.timed_out &&
             pass->outcome.signal != job->native->outcome.signal)
        qprof_add_note(
            &measurement->report.note,
            "later loops have no measured variants, as one that could not be undone ended that pass");
    return 0;
}
#endif

const struct qplot_pass_entry qplot_what_if_pass = {
    .description = {.name = "what-if",
                    .environment = (const char *const[]){"QPROF_MODE=time", NULL},
                    .sealed = true,
                    .output = QPLOT_STREAM_NULL,
                    .errors = QPLOT_STREAM_NULL,
                    .activity = "trying variants"},
    .records_loops = true,
    .is_wanted = is_wanted,
#if QPROF_HAVE_WHAT_IF
    .prepare = prepare,
    .finish = finish,
    .collect = collect,
#endif
};
