/* Building reports, and delivering them as a process would. */
#ifndef TESTS_HELPERS_REPORTS_H
#define TESTS_HELPERS_REPORTS_H

#include "report/report.h"

/* cmocka fixtures: run the test in an empty folder of its own. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

struct qprof_row *add_timed_row(struct qprof_report *report, const char *region, double calls,
                                double seconds);

/* Marks the report as traced. L1 has `bytes`, and L2, L3 and RAM a half, a quarter and an eighth. */
struct qprof_row *add_traced_row(struct qprof_report *report, const char *region, double calls, double flops,
                                 double bytes);

/* Deliver and consume `seen` from a process whose environment is the arguments, which end with NULL. */
void deliver_with(struct qprof_report *seen, ...) __attribute__((sentinel));

/* These fail the test unless there is such a report or row. */
struct qprof_report load_report(const char *path);
struct qprof_report parse_report(const char *text);
struct qprof_row *row_named(const struct qprof_report *report, const char *region);

void write_text(const char *path, const char *text);

/* Fail unless `text`, which may be NULL, holds `part`. */
#define assert_mentions(text, part) check_mentions(text, part, __FILE__, __LINE__)
void check_mentions(const char *text, const char *part, const char *file, int line);

#endif
