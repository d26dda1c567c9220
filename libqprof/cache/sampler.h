/* The layer in front of the exact model that decides when the slices other than the pilots may sleep, and
 * estimates their traffic. When it is disabled, it only adds up. */
#ifndef QPROF_CACHE_SAMPLER_H
#define QPROF_CACHE_SAMPLER_H

#include "cache/feed.h"
#include "cache/forecast.h"
#include "cache/guess.h"
#include "cache/watch.h"

enum {
    QPROF_SITE_BITS = 8,
    QPROF_SITES = 1 << QPROF_SITE_BITS,
};

/* The code that runs from one marker up to the next, over all its calls. */
struct qprof_site {
    int64_t credit;     /* the accesses that it may still sleep for */
    int64_t opened_at;  /* when its window opened, by the thread's awake accesses */
    uint64_t thorough_wakes;
    int64_t call_accesses, last_call_accesses;
    double doubt[QPROF_CACHE_LEVELS];                   /* its part of the totals */
    double written_share, allocated_share;              /* of its latest RAM traffic */
    uint64_t wakes;                                     /* the thread's, when it last met guessed contents */
    struct qprof_exposure exposure[QPROF_CACHE_LEVELS]; /* by the flow out of each cache */

    /* Since its last window. */
    unsigned calls;
    int64_t sampled, sampled_bytes;
    struct qprof_window window;

    struct qprof_watch watch;
    struct qprof_forecast forecast;
};

struct qprof_sampler {
    bool enabled;
    int64_t pending;   /* accesses fed since the totals were last brought up to date */
    int64_t awake_for; /* accesses, in all */
    int64_t awake_until;
    uint64_t random;
    uint64_t wakes;
    int64_t replayed, slept;
    struct qprof_probes probes;
    bool could_know_better;
    struct qprof_guess guess[QPROF_CACHE_LEVELS];
    double total[QPROF_TRAFFIC_COUNT]; /* in lines */
    struct qprof_site *site;
    struct qprof_toy_cache toy;

    unsigned site_count;
    uint64_t keys[2 * QPROF_SITES];
    uint16_t numbers[2 * QPROF_SITES]; /* of the site with that key, from 1 */
    struct qprof_feed feed;
    struct qprof_site sites[QPROF_SITES];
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
    sampler->pending += accesses;
    if (sampler->pending + sampler->site->watch.span[0].accesses >= QPROF_WATCH_STEP)
        qprof_sampler_step(sampler);
}

/* Leave the caches ready for another thread. */
void qprof_sampler_stop(struct qprof_sampler *sampler);

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t site);
void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT]);

#endif
