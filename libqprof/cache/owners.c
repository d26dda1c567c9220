#include "cache/owners.h"

#include <string.h>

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

static void charge_misses(void *owners, const struct qprof_misses *shown)
{
    const struct qprof_misses misses = *shown; /* which no store to the table can change */
    for (size_t i = 0; i < misses.count; i++) {
        struct qprof_miss miss = qprof_miss_at(&misses, i);
        if (miss.bytes == 0)
            continue;
        charge(owners, miss.owner, misses.flow, miss.bytes);
        draw(owners, misses.flow, miss.owner);
        if (misses.flow == QPROF_TRAFFIC_RAM && miss.kind == QPROF_MISS_WRITEBACK)
            charge(owners, miss.owner, QPROF_TRAFFIC_RAM_WRITE, miss.bytes);
        else if (misses.flow == QPROF_TRAFFIC_RAM && miss.kind == QPROF_MISS_ALLOCATE)
            charge(owners, miss.owner, QPROF_TRAFFIC_ALLOCATE, miss.bytes);
    }
}

static void charge_streamed(void *owners, uint64_t address, int64_t bytes, uint32_t owner)
{
    (void)address;
    charge(owners, owner, QPROF_TRAFFIC_RAM, bytes);
    charge(owners, owner, QPROF_TRAFFIC_RAM_WRITE, bytes);
}

/* Charge whatever is missing from the totals, or take back what is beyond them. */
static void correct(void *data, const int64_t totals[QPROF_FLOWS], uint32_t latest)
{
    struct qprof_owners *owners = data;
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++) {
        unsigned level = flow < QPROF_TRAFFIC_RAM ? flow : QPROF_TRAFFIC_RAM;
        int64_t missing = totals[flow] - owners->charged[flow];
        int64_t bearers =
            owners->lines[level] < QPROF_OWNER_SAMPLES ? (int64_t)owners->lines[level] : QPROF_OWNER_SAMPLES;
        if (bearers == 0 && missing != 0)
            charge(owners, latest, flow, missing);
        for (; bearers > 0 && missing != 0; bearers--) {
            int64_t part = missing / bearers;
            charge(owners, owners->sample[level][bearers - 1], flow, part);
            missing -= part;
        }
    }
}

static void restart(void *data)
{
    struct qprof_owners *owners = data;
    memset(owners->lines, 0, sizeof owners->lines);
}

void qprof_owners_init(struct qprof_owners *owners, const int64_t totals[QPROF_FLOWS])
{
    owners->observer =
        (struct qprof_observer){charge_misses, charge_streamed, correct, restart, owners, true, NULL};
    memcpy(owners->charged, totals, sizeof owners->charged);
    restart(owners);
}
