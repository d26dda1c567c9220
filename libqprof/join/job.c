#include "join/job.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "join/join.h"
#include "join/pass_file.h"
#include "report/publish.h"

enum {
    RANKS_ASKED = 16
};

struct job {
    char path[PATH_MAX]; /* "" if there is none */
    double started;
    struct stat folder;
};

int qprof_rank_file_path(const char *report_path, const struct qprof_rank *rank, char out[PATH_MAX])
{
    char jobs[PATH_MAX], job[PATH_MAX];
    int status = qprof_sibling_path(report_path, QPROF_RANKS_SUFFIX, jobs);

    if (status == 0)
        status = qprof_format_path(job, "%s/job-%016" PRIx64 "-%d", jobs, rank->job, rank->size);
    if (status < 0)
        return status;
    if ((mkdir(jobs, 0777) < 0 && errno != EEXIST) || (mkdir(job, 0777) < 0 && errno != EEXIST))
        return -errno;
    return qprof_format_path(out, "%s/rank-%d" QPROF_PASS_SUFFIX, job, rank->rank);
}

void qprof_set_rank_file_aside(const char *path)
{
    const char *name = strrchr(path, '/');
    char folder[PATH_MAX], aside[PATH_MAX];

    if (qprof_format_path(folder, "%.*s.old", (int)(name - path), path) == 0 &&
        qprof_format_path(aside, "%s%s", folder, name) == 0) {
        mkdir(folder, 0777);
        rename(path, aside);
    }
}

int qprof_job_load(const char *directory, struct qprof_report *out, struct qprof_error *error)
{
    int processes = qprof_job_gather(directory, out, error);

    if (processes == 0)
        return qprof_fail(error, -EISDIR,
                          "%s is a folder with no rank files; name a report, such as report.csv", directory);
    if (processes < 0)
        return processes;
    return qprof_report_join(out, NULL, NULL) < 0 ? qprof_fail_no_memory(error, directory) : 0;
}

/* The latest start among the ranks, as the folder may hold leftovers. Those are rare where jobs have names,
 * so a few ranks stand for all, and large old jobs cost little. The files' own times would not survive
 * copying. */
static bool find_start(struct job *job)
{
    DIR *listing = opendir(job->path);
    struct qprof_process_facts rank = {0};
    char path[PATH_MAX];
    int asked = 0;

    if (!listing)
        return false;
    job->started = 0;
    for (const struct dirent *file; (asked < RANKS_ASKED || rank.job == 0) && (file = readdir(listing));) {
        if (qprof_has_file_suffix(file->d_name, QPROF_PASS_SUFFIX) &&
            qprof_format_path(path, "%s/%s", job->path, file->d_name) == 0 &&
            qprof_pass_file_peek(path, &rank) == 0) {
            job->started = fmax(job->started, rank.started);
            asked++;
        }
    }
    closedir(listing);
    return job->started > 0 && stat(job->path, &job->folder) == 0;
}

static void find_last_jobs(const char *report_path, struct job *last, struct job *before)
{
    char jobs[PATH_MAX];
    DIR *listing = qprof_sibling_path(report_path, QPROF_RANKS_SUFFIX, jobs) == 0 ? opendir(jobs) : NULL;
    struct job job;

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, "job-", 4) != 0 ||
            qprof_format_path(job.path, "%s/%s", jobs, entry->d_name) < 0 || !find_start(&job))
            continue;
        if (job.started > last->started) {
            *before = *last;
            *last = job;
        } else if (job.started > before->started) {
            *before = job;
        }
    }
    closedir(listing);
}

static bool written_after(const char *path, const struct job *job)
{
    struct stat written;

    return path && stat(path, &written) == 0 && qprof_modified_later(&written, &job->folder);
}

/* A merged report spans the starts of all its ranks. It is out of date if it is partial, or if files have
 * come or gone since it was written. A file that does not say when it was run goes by its own time. */
static bool is_newer(const struct job *job, const char *report_path, const struct qprof_report *report)
{
    bool merged = report->row_count == 0 || report->rows[0].figure[QPROF_NODES] > 0;

    if (!*job->path || job->started < report->started)
        return false;
    /* Without its sidecar, a report's start is known only to the second. */
    double end = report->started + (merged ? report->run_seconds : 0) + 1;
    if (report->started > 0 && (job->started > end || (merged && report->partial)))
        return true;
    char *beside = qprof_newer_report_beside(report_path);
    bool newer = !written_after(report_path, job) && (report->started > 0 || !written_after(beside, job));
    free(beside);
    return newer;
}

/* Publishing is a convenience here: the rank files stay. */
static int take_job(const struct job *job, const char *report_path, struct qprof_report *report,
                    struct qprof_error *error)
{
    struct qprof_destination destination;
    struct qprof_report merged;

    qprof_destination_init(&destination, report_path);
    int status = qprof_job_load(job->path, &merged, error);
    bool beside =
        status == 0 && qprof_report_publish_quietly(&merged, &destination) == 0 && destination.why_beside;
    if (status < 0 || beside) {
        qprof_report_free(&merged);
        return status;
    }
    qprof_report_free(report);
    *report = merged;
    return 1;
}

int qprof_catch_up_with_jobs(const char *report_path, struct qprof_report *report, struct qprof_error *error)
{
    struct job last = {0}, before = {0};

    find_last_jobs(report_path, &last, &before);
    if (!is_newer(&last, report_path, report))
        return 0;
    if (is_newer(&before, report_path, report))
        take_job(&before, report_path, report, NULL);
    return take_job(&last, report_path, report, error);
}
