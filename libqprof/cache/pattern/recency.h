/* Fully associative LRU caches of two sizes, at a constant cost for each access. Each key has the time of its
 * last use, and a cache holds the keys whose times are at or after its edge. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    QPROF_RECENCY_SIZES = 2,
    QPROF_RECENCY_KEYS = 40960,
    QPROF_RECENCY_USES = 1 << 17,
    QPROF_RECENCY_SLOT_BITS = 16,
};

/* Keys are numbered from 1 in the order of their first use. */
struct qprof_recency {
    uint32_t size[QPROF_RECENCY_SIZES], edge[QPROF_RECENCY_SIZES];
    uint32_t count, now;
    uint16_t slot[1 << QPROF_RECENCY_SLOT_BITS];
    uint64_t key[QPROF_RECENCY_KEYS + 1];
    uint32_t last_use[QPROF_RECENCY_KEYS + 1];
    bool is_last_use[QPROF_RECENCY_USES + 1];
};

static inline void qprof_recency_start(struct qprof_recency *recency, uint32_t smaller, uint32_t larger)
{
    if (recency->count > 0)
        memset(recency->slot, 0, sizeof recency->slot);
    recency->size[0] = smaller;
    recency->size[1] = larger;
    recency->edge[0] = recency->edge[1] = 1;
    recency->count = recency->now = 0;
}

static inline bool qprof_recency_is_full(const struct qprof_recency *recency)
{
    return recency->count == QPROF_RECENCY_KEYS || recency->now == QPROF_RECENCY_USES;
}

/* Where the key's number is, or would be put. Neighbours stay together, which spares the host's caches. */
static inline uint16_t *qprof_recency_slot(struct qprof_recency *recency, uint64_t key)
{
    uint16_t at =
        (uint16_t)(((key >> 3) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - QPROF_RECENCY_SLOT_BITS)) + (key & 7));

    while (recency->slot[at] && recency->key[recency->slot[at]] != key)
        at += 9;
    return &recency->slot[at];
}

/* Use a key, unless full. Returns its number; `missed` counts the sizes that did not hold it. */
static inline unsigned qprof_recency_use(struct qprof_recency *recency, uint64_t key, unsigned *missed)
{
    uint16_t *slot = qprof_recency_slot(recency, key);

    if (!*slot) {
        *slot = (uint16_t)++recency->count;
        recency->key[*slot] = key;
        recency->last_use[*slot] = 0;
    }
    uint32_t before = recency->last_use[*slot];
    recency->is_last_use[before] = false;
    recency->last_use[*slot] = ++recency->now;
    recency->is_last_use[recency->now] = true;
    for (*missed = 0; *missed < QPROF_RECENCY_SIZES && before < recency->edge[*missed]; ++*missed) {
        if (recency->count <= recency->size[*missed])
            continue;
        while (!recency->is_last_use[recency->edge[*missed]++])
            ;
    }
    return *slot;
}
