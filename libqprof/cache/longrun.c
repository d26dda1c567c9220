#include "cache/longrun.h"

#include <math.h>

enum {
    LEAST_WINDOWS = 8,
    RUNS_TO_CHECK = 4, /* in a shorter sleep, a part of a cycle would look like drift */
};

static void keep_better(struct qprof_long_run *run, struct qprof_rule rule, double accesses)
{
    if (run->rule.scale == 0 ||
        qprof_error_deviation(&rule.error, accesses) < qprof_error_deviation(&run->rule.error, accesses)) {
        run->rule = rule;
        run->rule_accesses = accesses;
    }
}

/* Traffic has evened out if the whole run loads all slices alike, or if its later part loads them as the
 * earlier did. */
void qprof_long_run_judge(struct qprof_long_run *run)
{
    if (run->windows < LEAST_WINDOWS)
        return;
    double earlier = run->earlier_accesses;
    double later = run->later_accesses;
    struct qprof_profile whole = run->earlier;
    qprof_profile_blend(&whole, &run->later, later / (earlier + later));
    double mean = qprof_profile_mean(&whole);
    struct qprof_evidence evidence = {.samples = 1,
                                      .accesses = earlier + later,
                                      .scatter = qprof_profile_unevenness(&whole),
                                      .passing = mean,
                                      .total = mean * QPROF_SLICES};
    struct qprof_rule even = qprof_scaling_rule(&whole, &evidence);
    double bias = fabs(qprof_profile_pilots(&whole) * even.scale - evidence.total);
    even.error.lasting = qprof_larger(qprof_larger(even.error.lasting, even.error.drifting), bias);
    keep_better(run, even, earlier + later);
    if (2 * later < earlier || earlier == 0)
        return;
    evidence.samples = 1 + earlier / later;
    evidence.accesses = later;
    evidence.scatter = qprof_profile_scatter(&run->later, &run->earlier, earlier / later);
    keep_better(run, qprof_scaling_rule(&whole, &evidence), earlier + later);
}

/* The later part joins the earlier once it is as long. Calls tend to be alike, so where it can, each part is
 * made of whole calls. */
static void join_parts(struct qprof_long_run *run)
{
    double earlier = run->earlier_accesses;
    double later = run->later_accesses;
    if (run->at_call_end && run->starts_mid_call) {
        *run = (struct qprof_long_run){.rule = run->rule, .rule_accesses = run->rule_accesses};
        return;
    }
    double enough =
        run->at_call_end ? (run->has_whole_call ? earlier / 2 : 0) : earlier * (1 + run->has_whole_call);
    run->has_whole_call |= run->at_call_end;
    if (later == 0 || later < enough)
        return;
    qprof_profile_blend(&run->earlier, &run->later, later / (earlier + later));
    run->earlier_accesses += later;
    run->later_accesses = 0;
}

void qprof_long_run_extend(struct qprof_long_run *run, const struct qprof_profile *window, double accesses,
                           bool ends_call)
{
    join_parts(run);
    run->windows++;
    run->excess +=
        (qprof_profile_pilots(window) * QPROF_SLICES_PER_PILOT - qprof_profile_mean(window) * QPROF_SLICES) *
        accesses;
    run->excess_sum += run->excess;
    run->excess_squares += qprof_square(run->excess);
    run->later_accesses += accesses;
    run->at_call_end = ends_call;
    qprof_profile_blend(&run->later, window, accesses / run->later_accesses);
}

double qprof_long_run_swing(const struct qprof_long_run *run)
{
    if (run->windows < LEAST_WINDOWS)
        return INFINITY;
    return 2 *
           qprof_larger(1, run->excess_squares / run->windows - qprof_square(run->excess_sum / run->windows));
}

void qprof_long_run_check(struct qprof_long_run *run, const int64_t lines[QPROF_PILOTS], double accesses)
{
    if (run->rule.scale == 0 || accesses < RUNS_TO_CHECK * run->rule_accesses)
        return;
    bool even = run->rule.scale == QPROF_SLICES_PER_PILOT;
    double drift = run->rule.scale * qprof_pilots_deviation(lines, even ? NULL : &run->earlier) / accesses;
    run->rule.error.drifting = sqrt((qprof_square(run->rule.error.drifting) + qprof_square(drift)) / 2);
}
