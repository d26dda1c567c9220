#include "counters/leaps.h"

#include <stdlib.h>

enum {
    /* Several times what any core event reaches: 64 flops a cycle at 5 GHz make 320. */
    MOST_PER_NANOSECOND = 2048
};

struct word {
    uint64_t last;    /* as it was read */
    uint64_t removed; /* in all */
};

struct qprof_leaps {
    uint64_t count;
    struct word words[];
};

struct qprof_leaps *qprof_leaps_new(const struct qprof_plan *plan)
{
    return calloc(1, sizeof(struct qprof_leaps) + plan->words * sizeof(struct word));
}

static bool has_leapt(const struct qprof_group *group, const struct word *known, const uint64_t *words)
{
    int64_t running = (int64_t)(words[QPROF_SLOT_RUNNING] - known[QPROF_SLOT_RUNNING].last);
    uint64_t most =
        (uint64_t)((running > 0 ? running : 0) + QPROF_CLOCK_SLACK_NANOSECONDS) * MOST_PER_NANOSECOND;
    for (size_t slot = QPROF_SLOT_COUNTS; slot < qprof_group_words(group); slot++)
        if (words[slot] - known[slot].last > most)
            return true;
    return false;
}

static bool remove_from_group(const struct qprof_group *group, struct word *known, uint64_t *words)
{
    bool leapt = known[QPROF_SLOT_MEMBERS].last && has_leapt(group, known, words);
    known[QPROF_SLOT_MEMBERS].last = group->size;
    for (size_t slot = QPROF_SLOT_RUNNING; slot < qprof_group_words(group); slot++) {
        if (leapt)
            known[slot].removed += words[slot] - known[slot].last;
        known[slot].last = words[slot];
        words[slot] -= known[slot].removed;
    }
    return leapt;
}

void qprof_leaps_remove(struct qprof_leaps *leaps, const struct qprof_plan *plan, uint64_t *reading)
{
    for (const struct qprof_group *group = plan->groups; group < plan->groups + plan->group_count; group++) {
        uint64_t *words = reading + group->offset;
        if (qprof_group_takes_turns_at_core(group) && words[QPROF_SLOT_MEMBERS] == group->size)
            leaps->count += remove_from_group(group, leaps->words + group->offset, words);
    }
    reading[plan->leaps_word] = leaps->count;
}
