/* Bringing the slices that slept up to date: with the journal's accesses where it has enough of them, and
 * otherwise with a guess. */
#ifndef QPROF_CACHE_CATCHUP_H
#define QPROF_CACHE_CATCHUP_H

#include "cache/feed.h"
#include "cache/guess.h"

enum qprof_effort {
    QPROF_GUESS,          /* and play again what renews L1 and L2, if that is cheap */
    QPROF_EXACT_IF_CHEAP, /* play the whole sleep again, if it was short */
    /* The same, or else as much as renews a cache that is in doubt. These can follow an earlier wake. */
    QPROF_THOROUGH_IF_AFFORDABLE, /* while that stays a small part of all the work */
    QPROF_THOROUGH,
};

/* Nothing has slept when zeroed. */
struct qprof_catch_up {
    uint64_t count;
    int64_t spent;           /* work, on more than guesses */
    int64_t others_requests; /* to the last level, at the latest catch-up */
    bool could_do_better;
    bool must_not_guess;                          /* at the end of this sleep */
    struct qprof_guess guess[QPROF_CACHE_LEVELS]; /* what each cache's contents are worth */
};

/* The feed must be drained and its lines booked. It is left awake, with no traffic added. Returns false if
 * there was nothing to do. */
bool qprof_catch_up(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort);

#endif
