/* How far the contents that a cache's slices woke with can be trusted, and what that means for the code that
 * meets them. The twins show wrong contents only to code that moves many lines; this speaks for the rest. */
#ifndef QPROF_CACHE_GUESS_H
#define QPROF_CACHE_GUESS_H

#include "cache/survey.h"

/* Of one cache. Nothing is guessed when zeroed. */
struct qprof_guess {
    double lines;      /* that may be wrong */
    double lifetime;   /* the lines that the cache must still move to be rid of them */
    double hit_risk;   /* the chance that a request hits where it should miss, or the reverse */
    double evict_risk; /* that a miss evicts a dirty line for a clean one, or the reverse */
    unsigned looks;    /* that are still to be taken at the edges */
    struct qprof_survey survey;
};

/* What one piece of code has met of one cache's guesses. */
struct qprof_exposure {
    double requests, misses; /* since the last wake */
    double at_risk, wrong;   /* lines in all: those that could be wrong, and those expected to be */
    double moved;            /* meanwhile, by the pilots' count or the others', whichever is more */
};

bool qprof_guess_is_doubtful(const struct qprof_guess *guess);

/* Start afresh from what the pilots hold. */
void qprof_guess_assess(struct qprof_guess *guess, struct qprof_cache *cache);

/* The cache has moved lines, which push guessed ones out. */
void qprof_guess_fade(struct qprof_guess *guess, double moved);

void qprof_exposure_add(struct qprof_exposure *exposure, struct qprof_guess *guess, struct qprof_cache *cache,
                        double requests, const int64_t lines[QPROF_SLICES]);

/* In lines. */
double qprof_exposure_doubt(const struct qprof_exposure *exposure);

#endif
