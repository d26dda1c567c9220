#include "counters/rationing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* The rationing's words in a reading, and in a total. All are in ticks. */
enum {
    NOW,
    TAKEN,
};
enum {
    CALLS_TIME,
    STALE_TIME,
};

enum {
    BURST = 256,
    COST_ONE_IN = 20,
    STALE_ONE_IN = 50,
    LEAST_COST = 1000,
};

struct qprof_rationing {
    size_t words;
    uint64_t reads_left, refilled;
    uint64_t cost, began, taken; /* of the last read */
    uint64_t last[];
};

struct qprof_rationing *qprof_rationing_new(size_t words)
{
    struct qprof_rationing *rationing = calloc(1, sizeof *rationing + words * sizeof *rationing->last);
    if (rationing)
        *rationing = (struct qprof_rationing){words, BURST, qprof_rough_ticks(), .cost = LEAST_COST};
    return rationing;
}

bool qprof_rationing_reuse(struct qprof_rationing *rationing, uint64_t *reading)
{
    uint64_t now = qprof_rough_ticks();
    if (rationing->reads_left == 0) {
        uint64_t rested = qprof_ticks_between(rationing->refilled, now),
                 period = COST_ONE_IN * rationing->cost;
        if (rested <= period) {
            memcpy(reading, rationing->last, rationing->words * sizeof *reading);
            reading[rationing->words + NOW] = now;
            reading[rationing->words + TAKEN] = rationing->taken;
            return true;
        }
        rationing->reads_left = MIN(rested / period, BURST);
        rationing->refilled = now;
    }
    rationing->reads_left--;
    rationing->began = now;
    return false;
}

/* The first read opens events and any may be preempted, so one slow read only doubles the cost. */
void qprof_rationing_keep(struct qprof_rationing *rationing, uint64_t *reading)
{
    rationing->taken = qprof_rough_ticks();
    uint64_t cost = MAX(qprof_ticks_between(rationing->began, rationing->taken), LEAST_COST);
    rationing->cost = MIN(cost, 2 * rationing->cost);
    memcpy(rationing->last, reading, rationing->words * sizeof *reading);
    reading[rationing->words + NOW] = reading[rationing->words + TAKEN] = rationing->taken;
}

bool qprof_rationing_accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total)
{
    total[CALLS_TIME] += qprof_ticks_between(begin[NOW], end[NOW]);
    total[STALE_TIME] +=
        qprof_ticks_between(begin[TAKEN], begin[NOW]) + qprof_ticks_between(end[TAKEN], end[NOW]);
    return begin[TAKEN] != end[TAKEN];
}

bool qprof_rationing_is_too_stale(const uint64_t *total)
{
    return total[STALE_TIME] > total[CALLS_TIME] / STALE_ONE_IN;
}
