/* The layer in front of the exact model that decides when the slices other than the pilots may sleep. When it
 * is disabled, it only adds up. */
#ifndef QPROF_CACHE_SAMPLER_H
#define QPROF_CACHE_SAMPLER_H

#include "cache/catchup.h"
#include "cache/ledger.h"

enum {
    QPROF_CLOSEST_LOOKS = 64,
    QPROF_LOOK_BITS = 7, /* of the random part of their distance */
    QPROF_LOOKS_AT_COLUMN = 7,
    QPROF_MOST_LOOKS = (QPROF_CHUNK / QPROF_CLOSEST_LOOKS + 1) * (1 + QPROF_LOOKS_AT_COLUMN),
};

/* A site is large, and teaches nothing before a window is full. So a thread starts with room for `first`, and
 * earns more by its work, up to `most`. */
struct qprof_site_room {
    unsigned first, most;
};

struct qprof_sampler {
    bool enabled;
    struct qprof_site_room site_room;
    int64_t marks;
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
void qprof_sampler_init(struct qprof_sampler *sampler, bool enabled, struct qprof_site_room site_room);

static inline uint32_t qprof_sampler_random(struct qprof_sampler *sampler)
{
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(sampler->random >> 32);
}

/* Accesses drawn at random from a chunk, which are shown before it is fed. */
struct qprof_looks {
    int64_t count, bytes;
    /* Those that moved on to another line than the accesses just before them. */
    size_t new_lines;
    uint64_t address[QPROF_MOST_LOOKS];
};

/* The accesses from one look to the next. */
static inline unsigned qprof_sampler_next_look(struct qprof_sampler *sampler)
{
    return sampler->enabled ? QPROF_CLOSEST_LOOKS + (qprof_sampler_random(sampler) >> (32 - QPROF_LOOK_BITS))
                            : QPROF_WATCH_STEP;
}

void qprof_sampler_look(struct qprof_sampler *sampler, const struct qprof_looks *looks);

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
