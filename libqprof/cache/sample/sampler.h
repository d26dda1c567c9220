/* The layer in front of the exact model that decides when the slices other than the pilots may sleep. */
#pragma once

#include "cache/sample/catchup.h"
#include "cache/sample/site.h"

enum {
    QPROF_CLOSEST_LOOKS = 64,
    QPROF_LOOKS_AT_COLUMN = 7,
    QPROF_MAX_LOOKS = (QPROF_CHUNK / QPROF_CLOSEST_LOOKS + 1) * (1 + QPROF_LOOKS_AT_COLUMN),
};

/* A site is large, and teaches nothing before a window is full. So a thread starts with room for `first`, and
 * earns more by its work, up to `max`. */
struct qprof_site_room {
    unsigned first, max;
};

struct qprof_sampler {
    struct qprof_site_room site_room;
    int64_t marks;
    int64_t awake_for; /* accesses, in all */
    int64_t awake_until;
    uint64_t random;
    uint64_t until_look; /* accesses before the next one that the detector is shown */
    bool stays_awake;
    bool skips_journal;                /* nothing is kept in it */
    bool skips_long_batches;           /* they are kept out of the journal */
    double total[QPROF_TRAFFIC_COUNT]; /* in lines */
    struct qprof_catch_up catch_up;
    struct qprof_site *site;
    struct qprof_probe_cache probe_cache;

    struct qprof_feed feed;
    struct qprof_sites sites;
};

/* Take over a new model with the usual number of slices. */
void qprof_sampler_init(struct qprof_sampler *sampler, struct qprof_exact *exact,
                        struct qprof_segment_pool *pool, struct qprof_site_room site_room);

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
    uint64_t address[QPROF_MAX_LOOKS];
};

/* Each takes the drained model's lines, clears them, and adds them to the totals and the site: as part of its
 * window, or scaled up. */
void qprof_sampler_count_awake(struct qprof_sampler *sampler);
void qprof_sampler_count_asleep(struct qprof_sampler *sampler, enum qprof_alarm alarm);

/* In bytes, with the non-temporal stores, which the model counts whether slices sleep or not. */
void qprof_sampler_totals(const struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT]);

void qprof_sampler_look(struct qprof_sampler *sampler, const struct qprof_looks *looks);

/* Bring the totals up to date, and sleep or wake as is due. */
void qprof_sampler_step(struct qprof_sampler *sampler);

/* In place of the exact model's. Each takes at most QPROF_CHUNK accesses. */
void qprof_sampler_batch(struct qprof_sampler *sampler, const struct qprof_batch *batch);
void qprof_sampler_affine_loop(struct qprof_sampler *sampler, const struct qprof_affine_loop *affine);

void qprof_sampler_keep_awake(struct qprof_sampler *sampler, bool awake);

/* Leave the caches ready for another thread. */
void qprof_sampler_stop(struct qprof_sampler *sampler);

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t site);
void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT]);
