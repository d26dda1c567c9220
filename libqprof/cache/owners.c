#include "cache/owners.h"

#include <string.h>

void qprof_owners_init(struct qprof_owners *owners)
{
    memset(owners, 0, offsetof(struct qprof_owners, sample));
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
            owners->weight[flow][slice] = QPROF_LINE_BYTES;
}

static void charge(struct qprof_owners *owners, uint32_t owner, unsigned flow, int64_t bytes)
{
    owners->table[owner][flow] += bytes;
    owners->charged[flow] += bytes;
}

/* Reservoir sampling: every line so far has the same chance of being kept. */
static void draw(struct qprof_owners *owners, unsigned flow, uint32_t owner)
{
    uint64_t seen = owners->lines[flow]++;
    uint64_t random = seen * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t place = seen < QPROF_OWNER_SAMPLES ? seen : (uint64_t)((unsigned __int128)random * seen >> 64);
    if (place < QPROF_OWNER_SAMPLES)
        owners->sample[flow][place] = owner;
}

void qprof_owners_charge(struct qprof_owners *owners, unsigned flow, const qprof_event *events, size_t count,
                         const uint32_t *owner)
{
    for (size_t i = 0; i < count; i++) {
        qprof_event event = events[i];
        bool moves = qprof_event_is_written(event) || !(event & (QPROF_EVENT_VICTIM | QPROF_EVENT_DISCARD));
        if (!moves || qprof_event_slice(event) >= QPROF_SLICES)
            continue;
        uint32_t who = owner[event >> QPROF_EVENT_ORIGIN_SHIFT];
        int64_t weight = owners->weight[flow][qprof_event_slice(event)];
        charge(owners, who, flow, weight);
        draw(owners, flow, who);
        if (flow == QPROF_TRAFFIC_RAM && qprof_event_is_written(event))
            charge(owners, who, QPROF_TRAFFIC_RAM_WRITE, weight);
        else if (flow == QPROF_TRAFFIC_RAM && qprof_event_is_allocated(event))
            charge(owners, who, QPROF_TRAFFIC_ALLOCATE, weight);
    }
}

void qprof_owners_reconcile(struct qprof_owners *owners, const double lines[QPROF_FLOWS])
{
    for (unsigned flow = 0; owners->table && flow < QPROF_FLOWS; flow++) {
        unsigned level = flow < QPROF_TRAFFIC_RAM ? flow : QPROF_TRAFFIC_RAM;
        int64_t missing = (int64_t)(lines[flow] * QPROF_LINE_BYTES) - owners->charged[flow];
        int64_t bearers =
            owners->lines[level] < QPROF_OWNER_SAMPLES ? (int64_t)owners->lines[level] : QPROF_OWNER_SAMPLES;
        if (bearers == 0 && missing != 0)
            charge(owners, owners->current, flow, missing);
        for (; bearers > 0 && missing != 0; bearers--) {
            int64_t part = missing / bearers;
            charge(owners, owners->sample[level][bearers - 1], flow, part);
            missing -= part;
        }
    }
}

void qprof_owners_forget(struct qprof_owners *owners)
{
    memset(owners->lines, 0, sizeof owners->lines);
}
