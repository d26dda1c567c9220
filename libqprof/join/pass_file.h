/* What one process saw, on disk: a line of JSON about the process, a line of JSON with the attachments,
 * and its rows as CSV. The first line alone tells where the file belongs among thousands. */
#pragma once

#include <stdint.h>

#include "base/message.h"
#include "report/report.h"

#define QPROF_PASS_SUFFIX ".pass"

struct qprof_process_facts {
    uint64_t job, node;
    int rank;       /* -1 if it is no MPI rank */
    int size;       /* 0 if unknown */
    bool marked;    /* it has regions of its own, not just a row for the whole run */
    int generation; /* how many files of earlier launches have had this one's name */
    double started, run_seconds, cpu_seconds;
};

/* Whether a file's name ends in `suffix`, such as the above, and is not hidden. */
bool qprof_has_file_suffix(const char *name, const char *suffix);

/* Returns 0 or a negative errno. */
int qprof_pass_file_write(const char *path, const struct qprof_report *report,
                          const struct qprof_process_facts *origin);

/* Read only the first line. Returns 0 or a negative errno. */
int qprof_pass_file_peek(const char *path, struct qprof_process_facts *origin);

/* Fill an empty report, which the caller frees in any case. Return 0, or a negative errno and a message. */
int qprof_pass_file_read(const char *path, bool with_attachments, struct qprof_report *report,
                         struct qprof_error *error);
int qprof_pass_file_parse(const char *text, size_t size, const char *name, bool with_attachments,
                          struct qprof_report *report, struct qprof_error *error);
