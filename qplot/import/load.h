/* Reading reports: our own, those typed by hand or saved by a spreadsheet, and other tools' output. */
#pragma once

#include "base/message.h"
#include "report/report.h"

/* Read the report at `path`, with its sidecar if that belongs to it. If an MPI job has left newer rank
 * files for that path, they are merged, and published there, first. `path` may also be one job's folder.
 * Returns 0, or a negative errno with *out empty and a message that names the file and, for a bad cell, its
 * line and column. */
int qprof_report_load(const char *path, struct qprof_report *out, struct qprof_error *error);

/* Read several files as one report, if they are runs of LIKWID that complete each other. Returns -ENOMSG,
 * with *out untouched, if they are not. */
int qprof_report_load_parts(const char *const *paths, size_t count, struct qprof_report *out,
                            struct qprof_error *error);

/* The same as qprof_report_load() for `size` bytes in memory, with no sidecar. Messages call the text `name`.
 */
int qprof_report_parse(const char *bytes, size_t size, const char *name, struct qprof_report *out,
                       struct qprof_error *error);
