/* Bringing the slices that slept up to date: with the journal's accesses where it has enough of them, and
 * otherwise with a guess. */
#pragma once

#include "cache/sample/guess.h"
#include "cache/sample/journal.h"

/* The exact model, the routes into it, and the journal of what took them. */
struct qprof_feed {
    struct qprof_exact *exact;
    struct qprof_route to_pilots, to_twins;
    struct qprof_route to_sleepers; /* all but the pilots, whose twins take their places */
    struct qprof_journal journal;
};

/* The feed starts awake. Its memory is zeroed, or that of an earlier one with the same pool. */
void qprof_feed_init(struct qprof_feed *feed, struct qprof_exact *exact, struct qprof_segment_pool *pool);

static inline bool qprof_feed_is_asleep(const struct qprof_feed *feed)
{
    return feed->exact->route == &feed->to_pilots;
}

enum qprof_effort {
    QPROF_GUESS,          /* and refeed what renews L1 and L2, if that is cheap */
    QPROF_EXACT_IF_CHEAP, /* refeed the whole sleep, if it was short */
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

/* The feed must be drained and its lines counted. It is left awake, with no traffic added. Returns false if
 * there was nothing to do. */
bool qprof_catch_up(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort);
