/* Bringing the slices that slept up to date: with the journal's accesses as far back as it goes, and with a
 * guess at what came before. */
#ifndef QPROF_CACHE_CATCHUP_H
#define QPROF_CACHE_CATCHUP_H

#include "cache/feed.h"
#include "cache/guess.h"

/* Play the journal's recent accesses again, or if `thorough` and the last level would be in doubt, all of
 * them. The feed's queue must be empty. It is left awake, with no traffic added, and `guess` says what each
 * cache's contents are worth. Returns the accesses played beyond the recent ones. */
int64_t qprof_catch_up(struct qprof_feed *feed, bool thorough, struct qprof_guess guess[QPROF_CACHE_LEVELS]);

#endif
