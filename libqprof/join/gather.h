/* Merging a folder of pass files: qprof_pass_gather() in join.h, and this. */
#ifndef QPROF_JOIN_GATHER_H
#define QPROF_JOIN_GATHER_H

#include "base/message.h"
#include "report/report.h"

/* The same for the rank files of one MPI job, leaving out any that an earlier launch left among them. */
int qprof_job_gather(const char *directory, struct qprof_report *out, struct qprof_error *error);

/* Whether a file's name is that of a pass file. */
bool qprof_is_pass_file(const char *name);

#endif
