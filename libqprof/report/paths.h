/* The names of runs, and of the files that go with a report: for report.csv they are report.old.csv,
 * report.qprof.json, report.ranks/ and, where it could not be replaced, report.RUN_ID.csv. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/files.h"
#include "report/report.h"

#define QPROF_SIDECAR_SUFFIX ".qprof.json"
#define QPROF_RANKS_SUFFIX ".ranks"
#define QPROF_OLD_SUFFIX ".old.csv"

/* `path` or, if it is a symbolic link, the file that it leads to. Returns 0 or -ENAMETOOLONG. */
int qprof_follow_link(const char *path, char out[PATH_MAX]);

/* That, with `suffix` or ".ID.csv" in place of any ".csv". Returns 0 or -ENAMETOOLONG. */
int qprof_sibling_path(const char *path, const char *suffix, char out[PATH_MAX]);
int qprof_path_beside(const char *path, const char *id, char out[PATH_MAX]);

bool qprof_modified_later(const struct stat *one, const struct stat *other);

/* The path of the newest report that was written beside `path` later than it, or NULL. Free it. */
char *qprof_newer_report_beside(const char *path);

/* The same, but later than the file that `since` describes. */
char *qprof_report_beside_since(const char *path, const struct stat *since);

/* Where the run before the one at `path` is kept, or NULL when out of memory. Free it. */
char *qprof_previous_report_path(const char *path);

/* A run's name is "r" and twelve hexadecimal digits, which no spreadsheet takes for a number. These three
 * take no memory and work before libc is initialised. */
void qprof_run_id_from(uint64_t hash, char id[QPROF_RUN_ID_SIZE]);
void qprof_new_run_id(char id[QPROF_RUN_ID_SIZE]);
uint64_t qprof_node_identity(void);

/* The length of the run's name that `text` starts with, or 0. */
size_t qprof_run_id_length(const char *text);
