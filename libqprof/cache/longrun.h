/* Traffic that moves from slice to slice, as an FFT's does, evens out only over many windows. This compares
 * the earlier and the later part of an unbroken run of them, and finds a rule for sleeps as long. */
#ifndef QPROF_CACHE_LONGRUN_H
#define QPROF_CACHE_LONGRUN_H

#include "cache/pilots.h"
#include "cache/profile.h"

/* Knows nothing when zeroed, and takes the run to start with a call. */
struct qprof_long_run {
    struct qprof_profile earlier, later;
    unsigned windows;
    double excess, excess_sum, excess_squares; /* of the scaled pilots over the total, after each window */
    double earlier_accesses, later_accesses;
    bool at_call_end, starts_mid_call, has_whole_call;
    struct qprof_rule rule; /* the best so far; its scale is 0 if there is none */
    double rule_accesses;   /* the length of the run that gave it */
};

void qprof_long_run_extend(struct qprof_long_run *run, const struct qprof_profile *window, double accesses,
                           bool ends_call);

/* The variance of the error in a sleep that starts and ends anywhere in the cycles seen. */
double qprof_long_run_swing(const struct qprof_long_run *run);

/* Look for a better rule in the run so far. */
void qprof_long_run_judge(struct qprof_long_run *run);

/* Single windows cannot check the rule, but the pilots' shares of a long sleep can. */
void qprof_long_run_check(struct qprof_long_run *run, const int64_t lines[QPROF_PILOTS], double accesses);

#endif
