/* The layer in front of the exact model that decides when the slices other than the pilots may sleep. When it is
 * disabled, it only adds up. */
#ifndef QPROF_CACHE_SAMPLER_H
#define QPROF_CACHE_SAMPLER_H

#include "cache/catchup.h"
#include "cache/ledger.h"

struct qprof_sampler {
    bool enabled;
    int64_t awake_for; /* accesses, in all */
    int64_t awake_until;
    uint64_t random;
    struct qprof_ledger ledger;
    struct qprof_catch_up catch_up;
    struct qprof_site *site;
    struct qprof_toy_cache toy;

    struct qprof_feed feed;
    struct qprof_sites sites;
};

/* The feed must be set up first. */
void qprof_sampler_init(struct qprof_sampler *sampler, bool enabled);

/* Show one access before it is fed; `new_line` is false if those just before it touched its line. Returns how
 * many accesses later the next should be shown. */
unsigned qprof_sampler_look(struct qprof_sampler *sampler, uint64_t address, uint8_t kind, bool new_line);

/* Bring the totals up to date, and sleep or wake as is due. */
void qprof_sampler_step(struct qprof_sampler *sampler);

/* Say that more accesses have been fed. */
static inline void qprof_sampler_advance(struct qprof_sampler *sampler, int64_t accesses)
{
    const struct qprof_watch *watch = &sampler->site->watch;
    sampler->ledger.accesses += accesses;
    if (sampler->ledger.accesses + watch->span[0].accesses >= QPROF_WATCH_STEP ||
        (qprof_feed_is_asleep(&sampler->feed) &&
         qprof_watch_sees_surge(watch, sampler->feed.hierarchy.lines[QPROF_TRAFFIC_L2])))
        qprof_sampler_step(sampler);
}

/* Leave the caches ready for another thread. */
void qprof_sampler_stop(struct qprof_sampler *sampler);

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t site);
void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT]);

#endif
