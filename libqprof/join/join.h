/* The joiner: from what each process of each pass saw to one report. */
#pragma once

#include "base/message.h"
#include "join/recounts.h"
#include "report/report.h"

/* Merge the pass files that one pass's processes left in `directory`, their QPROF_PASS_DIR. Returns the
 * number of processes, which may be 0, or a negative errno. Free *out in either case. */
int qprof_pass_gather(const char *directory, struct qprof_report *out, struct qprof_error *error);

struct qprof_join_rules {
    /* The traced pass was a replay: a region whose passes disagree loses its counts altogether. */
    bool replay;
    /* The traced pass was stopped on purpose (--trace-for), so fewer calls are no surprise. */
    bool cut_short;
    struct qprof_recounts recounts;
};

/* Complete `report`, which holds the timed pass (gathered, or loaded from its published report) or is
 * empty, with the counts of `traced`, which may be NULL or empty. Each quantity comes from its best
 * source, and declared figures fill what nothing measured. What is withheld is explained in the notes of
 * the rows and of the report. `rules` may be NULL. Returns 0 or -ENOMEM. */
int qprof_report_join(struct qprof_report *report, const struct qprof_report *traced,
                      const struct qprof_join_rules *rules);
