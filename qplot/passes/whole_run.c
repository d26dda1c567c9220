#include "qplot/passes/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "counters/counters.h"
#include "qplot/support/memory.h"

enum {
    LARGEST_PROGRAM = 1 << 28
};

struct qplot_whole_run {
    struct qprof_counters *counters;
    uint64_t words[]; /* two readings and a total */
};

/* Only a hint: where markers go unnoticed, their groups merely get fewer turns. */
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

struct qplot_whole_run *qplot_whole_run_start(const char *const *command, const char *mode)
{
    if (strcmp(mode, "time") == 0)
        return NULL;
    for (; *command; command++)
        if (has_markers(*command))
            return NULL;
    struct qprof_counters *counters =
        qprof_counters_open(strcmp(mode, "counters") == 0, getenv("QPROF_EVENTS"));
    if (!counters)
        return NULL;

    struct qplot_whole_run *run =
        qplot_allocate(1, sizeof *run + 3 * qprof_counters_words(counters) * sizeof *run->words);
    run->counters = counters;
    qprof_counters_include_children(counters);
    qprof_counters_read_process(counters, run->words);
    return run;
}

void qplot_whole_run_fill(struct qplot_whole_run *run, struct qprof_report *report)
{
    if (!run || report->row_count != 1 || !report->rows->whole_run || report->rows->figure[QPROF_NODES] > 1)
        return;
    size_t words = qprof_counters_words(run->counters);
    uint64_t *end = run->words + words, *total = end + words;

    qprof_counters_read_process(run->counters, end);
    qprof_counters_accumulate(run->counters, run->words, end, total);
    if (report->event_count == 0 && qprof_counters_add_columns(run->counters, report) == 0)
        qprof_counters_fill_row(run->counters, total, report->rows);
}

void qplot_whole_run_free(struct qplot_whole_run *run)
{
    if (run)
        qprof_counters_close(run->counters);
    free(run);
}
