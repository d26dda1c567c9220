/* What is known of one piece of code's traffic, and from that, whether it may sleep. Traffic is in lines. */
#pragma once

#include "cache/sample/budget.h"

/* Knows nothing when zeroed. */
struct qprof_forecast {
    double accesses;      /* awake or not, since any level changed its pattern */
    double calm_accesses; /* likewise, for which the recent evidence has allowed sleep */
    double bytes_per_access;
    bool is_sparse;      /* it uses only some lines of each page */
    bool goes_by_recent; /* a rule is from recent evidence alone, so it is good only for what that has seen */
    struct qprof_level_forecast {
        /* Long evidence finds what evens out over phases and cycles. Where nothing does, recent evidence can
         * still find a steady phase. */
        struct qprof_evidence of_all, recent;
        struct qprof_rule rule; /* in force */
        bool rule_is_recent;
        struct qprof_budget budget;
        double misled[QPROF_PILOTS]; /* the sum of all windows' */
    } level[QPROF_CACHE_LEVELS];
};

/* How the pilots' latest traffic compares with the range that the detector has learnt. */
enum qprof_alarm {
    QPROF_NO_ALARM,
    QPROF_ALARM,
    QPROF_ALARM_IN_ONE_SLICE, /* unusual, and mostly in one slice */
};

/* Returns the estimate of all slices' lines from the pilots', and adds its error to the budget. */
double qprof_forecast_estimate(struct qprof_forecast *forecast, unsigned flow,
                               const int64_t lines[QPROF_SLICES], int64_t accesses, enum qprof_alarm alarm);

/* Learn from a window. Returns false if it was far from what was forecast; those levels then start afresh. */
bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window);

/* Choose the rules for after that window. Returns the accesses that may pass before the next is due. */
double qprof_forecast_plan(struct qprof_forecast *forecast, const struct qprof_window *window);

/* Whether this sleep has used up the tolerance. */
bool qprof_forecast_is_failing(const struct qprof_forecast *forecast);

/* How far all estimates of a level may be off in sum, with those of a window that is still open. */
double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow);
