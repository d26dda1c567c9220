#include "qplot/passes/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "join/live_file.h"
#include "qplot/support/memory.h"

enum {
    LARGEST_PROGRAM = 1 << 28
};

struct qplot_whole_run {
    struct qprof_counters *counters; /* NULL once a marker has turned up */
    int folder_events;               /* or -1 */
    uint64_t words[];                /* two readings and a total */
};

/* This spares most marked programs a second set of events and of warnings. It cannot see into a script. */
static bool has_markers(const char *path)
{
    static const char symbol[] = "qprof_begin";
    struct stat status;
    char *bytes = NULL;
    size_t size;
    bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) &&
                 qprof_read_file(path, LARGEST_PROGRAM, &bytes, &size) == 0 &&
                 memmem(bytes, size, symbol, strlen(symbol));
    free(bytes);
    return found;
}

static void stop_counting(struct qplot_whole_run *run)
{
    qprof_counters_close(run->counters);
    if (run->folder_events >= 0)
        close(run->folder_events);
    *run = (struct qplot_whole_run){.folder_events = -1};
}

static int folder_events(void *data, short *events)
{
    (void)events;
    return ((struct qplot_whole_run *)data)->folder_events;
}

/* A process makes its live file at its first marker. */
static bool give_way_to_markers(void *data, pid_t child, short events)
{
    struct qplot_whole_run *run = data;
    char news[4096];
    ssize_t size = events ? read(run->folder_events, news, sizeof news) : 0;

    (void)child;
    if (size > 0 && memmem(news, (size_t)size, QPROF_LIVE_SUFFIX, sizeof QPROF_LIVE_SUFFIX))
        stop_counting(run);
    return true;
}

struct qplot_whole_run *qplot_whole_run_start(struct qplot_pass *pass, enum qprof_counting counting)
{
    for (const char *const *word = pass->process.arguments; *word; word++)
        if (has_markers(*word))
            return NULL;
    struct qprof_counters *counters = qprof_counters_open(counting, getenv("QPROF_EVENTS"));
    if (!counters)
        return NULL;

    struct qplot_whole_run *run =
        qplot_allocate(1, sizeof *run + 3 * qprof_counters_words(counters) * sizeof *run->words);
    run->counters = counters;
    run->folder_events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(run->folder_events, pass->folder, IN_CREATE);
    qplot_pass_watch(pass, (struct qplot_watch){folder_events, give_way_to_markers, run});
    qprof_counters_follow_children(counters);
    qprof_counters_read_process(counters, run->words);
    return run;
}

void qplot_whole_run_fill(struct qplot_whole_run *run, struct qprof_report *report, double seconds)
{
    if (!run || !run->counters || report->row_count != 1 || !report->rows->whole_run ||
        report->rows->figure[QPROF_NODES] > 1)
        return;
    size_t words = qprof_counters_words(run->counters);
    uint64_t *end = run->words + words, *total = end + words;

    qprof_counters_read_process(run->counters, end);
    qprof_counters_accumulate(run->counters, run->words, end, total);
    if (report->event_count || qprof_counters_add_columns(run->counters, report) < 0)
        return;
    qprof_counters_fill_row(run->counters, total, report->rows);
    /* Counting starts at exec, and the library's clock only once the program is loaded. */
    report->rows->figure[QPROF_SECONDS] = fmax(report->rows->figure[QPROF_SECONDS], seconds);
    report->run_seconds = fmax(report->run_seconds, seconds);
}

void qplot_whole_run_free(struct qplot_whole_run *run)
{
    if (run)
        stop_counting(run);
    free(run);
}
