/* The rank files of MPI jobs: for report.csv, report.ranks/job-IDENTITY-SIZE/rank-N.pass. */
#pragma once

#include <stdbool.h>

#include "base/message.h"
#include "base/rank.h"
#include "report/paths.h"
#include "report/report.h"

/* Create the job's folder and give the path of this rank's file. Returns 0 or a negative errno. */
int qprof_rank_file_path(const char *report_path, const struct qprof_rank *rank, char out[PATH_MAX]);

/* Move an earlier launch's rank file to a folder of its own, where it can still become the previous run. */
void qprof_set_rank_file_aside(const char *path);

/* qprof_pass_gather() for the rank files of one job, leaving out any that an earlier launch left among them.
 */
int qprof_job_gather(const char *directory, struct qprof_report *out, struct qprof_error *error);

/* Merge and join the rank files in one job's folder. Returns 0 or a negative errno; free *out in any case. */
int qprof_job_load(const char *directory, struct qprof_report *out, struct qprof_error *error);

/* `report` is what `report_path` holds, or empty if that cannot be read. If a job has left newer rank files,
 * publish that job's report and, unless it had to go beside the file, put it in `report`. A job that came
 * between the two is published first, so that it becomes the previous run. Returns 1 if `report` was
 * replaced, 0 if not, or a negative errno. */
int qprof_catch_up_with_jobs(const char *report_path, struct qprof_report *report, struct qprof_error *error);

/* Which of a job's ranks left figures. Starts zeroed; the caller frees `present`. */
struct qprof_present_ranks {
    bool *present;
    int size;
};

/* `size` is the job's, or 0 if unknown. Both return 0 or -ENOMEM. */
int qprof_ranks_add(struct qprof_present_ranks *ranks, int rank, int size);
int qprof_note_missing_ranks(const struct qprof_present_ranks *ranks, char **note);
