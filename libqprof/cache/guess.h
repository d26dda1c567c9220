/* How far the contents that a cache's slices woke with can be trusted, and what that means for the code that
 * meets them. Traffic is in lines. */
#ifndef QPROF_CACHE_GUESS_H
#define QPROF_CACHE_GUESS_H

#include "cache/survey.h"

/* Of one cache. Nothing is guessed when zeroed. */
struct qprof_guess {
    double lines;                /* that may be wrong */
    double hit_risk;             /* the chance that a request hits where it should miss, or the reverse */
    double evict_risk;           /* that a miss evicts a dirty line for a clean one, or the reverse */
    int64_t moved[QPROF_SLICES]; /* since, which pushes guessed lines out */
    unsigned looks;              /* that are still to be taken at the edges */
    struct qprof_survey survey;
};

/* What one piece of code has met of one cache's guesses. */
struct qprof_exposure {
    double requests, misses; /* since the last wake */
    double at_risk, wrong;   /* lines in all: those that could be wrong, and those expected to be */
    double on_edges;         /* of those */
    double moved;            /* meanwhile, by the pilots' count or the others', whichever is more */
};

/* Requests that may have hit where they should have missed, or the reverse, and those expected to have. The
 * levels below would have seen them, or not. */
struct qprof_misled {
    double at_risk, wrong;
};

/* Start afresh from how the twins compare with the pilots. */
void qprof_guess_assess(struct qprof_guess *guess, struct qprof_cache *cache);

bool qprof_guess_is_doubtful(const struct qprof_guess *guess);

/* All slices of the cache have had these requests, and moved these lines. `misled` comes from the level
 * above, and is left for the one below. */
void qprof_guess_meet(struct qprof_guess *guess, struct qprof_cache *cache, double requests,
                      const int64_t lines[QPROF_SLICES], struct qprof_misled *misled,
                      struct qprof_exposure *exposure);

double qprof_exposure_doubt(const struct qprof_exposure *exposure);

#endif
