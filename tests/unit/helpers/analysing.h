/* Analysing a report that is given as text. */
#ifndef TESTS_HELPERS_ANALYSING_H
#define TESTS_HELPERS_ANALYSING_H

#include "qplot/analysis/analysis.h"

/* Round figures, so that expected values can be worked out by hand. */
#define ROUND_MACHINE                                                                                        \
    "ceiling,value\nl1,200\nl2,100\nl3,50\nram,10\nflops_dp,40\nflops_dp_scalar,5\nflops_sp,80\n"

struct analysed {
    struct qprof_report report;
    struct qplot_ceilings ceilings;
    struct qplot_analysis analysis;
};

/* `machine` is a machine file's text, or NULL for no roofs. Free the result with analysed_free(). */
struct analysed *analyse(const char *report, const char *machine);

/* After changing the report or the ceilings. */
void analyse_again(struct analysed *analysed);
void analysed_free(struct analysed *analysed);

/* Fails the test unless there is such a region. */
const struct qplot_codelet *codelet_named(const struct analysed *analysed, const char *region);

#endif
