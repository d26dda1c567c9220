/* What a piece of code's latest windows say about one level: how to estimate its traffic from the pilots'
 * alone, and how well. Traffic is in lines. */
#pragma once

#include "cache/sample/window.h"

enum {
    QPROF_BUCKETS = 8
};

/* The traffic is taken to be `scale` times the pilots'. */
struct qprof_rule {
    double scale;                     /* 0 if there is no rule */
    double rate;                      /* of the traffic that it was learnt on, for each access */
    double pilot_share[QPROF_PILOTS]; /* likewise */
    double bias;                      /* its likely size, for each access */
    double variance;                  /* for each access */
    double cycle_variance;            /* of a sleep that ends in the middle of some cycle */
};

/* Knows nothing when zeroed. */
struct qprof_evidence {
    /* A bucket takes a growing part of each window until the one before it is closed, and then a shrinking
     * part. With no sharp ends, it hardly matters where in a cycle it starts. Buckets get longer, so that
     * together they span the later half of all windows. */
    struct qprof_evidence_bucket {
        float lines[QPROF_SLICES];
        double accesses;
        double cycle_variance; /* that of `excess`, summed over accesses */
        bool guessed;
    } bucket[QPROF_BUCKETS], closing, opening;
    struct qprof_evidence_bucket
        excess;            /* what each slice has had beyond its share, over about a bucket's length */
    double since_closed;   /* accesses */
    unsigned trusted_from; /* the bucket with which the latest misfit has gone into the rule */
    unsigned closed;       /* buckets, in all */
    double accesses;       /* likewise */
    double max_scatter;    /* of a window about the buckets, lately, for each access squared */
    struct qprof_rule rule;
};

/* On a window that has not been added yet. All is 0 if the rule fits it, give or take `tolerated`. */
struct qprof_fit {
    bool is_outlier; /* no window has lately been as far from the rest */
    double miss;     /* of the rule, in lines */
};

struct qprof_fit qprof_evidence_judge(struct qprof_evidence *evidence, const struct qprof_window *window,
                                      unsigned flow, double tolerated);

static inline bool qprof_evidence_has_rule(const struct qprof_evidence *evidence)
{
    return evidence->rule.scale > 0 && evidence->closed >= evidence->trusted_from;
}

/* Forget all windows. */
void qprof_evidence_restart(struct qprof_evidence *evidence);

/* Buckets grow to no more accesses than `longest_bucket`. */
void qprof_evidence_add(struct qprof_evidence *evidence, const struct qprof_window *window, unsigned flow,
                        double longest_bucket);

/* Take in windows of this length, for as many accesses, with the traffic that `model` has seen. */
void qprof_evidence_add_like(struct qprof_evidence *evidence, const struct qprof_evidence *model,
                             double accesses, double window);

/* Whether many slices have next to none of the traffic. */
bool qprof_evidence_is_sparse(const struct qprof_evidence *evidence);
