#include "cache/watch.h"

#include <stddef.h>
#include <string.h>

enum {
    MISSES = QPROF_WATCH_SIGNS - 2,
    BUSIEST = QPROF_WATCH_SIGNS - 1,
    RECENT_GENERATION = 8, /* windows */
    LEAST_GENERATION = 4,
    GENERATION_SHARE = 3, /* of all windows */
    BURST_MARGIN = 2,
    SURGE_MARGIN = 48, /* lines */
    SPAN_GROWTH_BITS = 3,
    BURST_REPEATS = 3, /* of the last eight misses: chance does this once in 5000 times */
};

static const float noise_deviations = 4, strict_margin = 0.02F, loose_margin = 0.2F, fading_factor = 0.875F;

/* Whether `high` exceeds `low` by more than chance and the sign's margin explain. */
static bool stands_out(const struct qprof_watch *watch, unsigned sign, int32_t high, int32_t low)
{
    float margin = sign == BUSIEST || (sign < MISSES && watch->strict[sign / QPROF_PILOTS]) ? strict_margin
                                                                                            : loose_margin;
    float excess = (float)(high - low - 3) - margin * (float)low;
    /* The greatest of many counts varies less than one count does. */
    float deviations = sign == BUSIEST ? noise_deviations / 3 : noise_deviations;
    return excess > 0 && excess * excess > deviations * deviations * (float)low;
}

static bool misses(struct qprof_toy_cache *toy, unsigned ways, unsigned slice, uint32_t page)
{
    uint32_t found = 0;
    for (size_t way = 0; way < QPROF_TOY_WAYS; way++)
        found |= -(uint32_t)(toy->page[slice][way] == page);
    if (found)
        return false;
    unsigned way = toy->oldest[slice];
    toy->page[slice][way] = page;
    toy->oldest[slice] = way + 1 < ways && way + 1 < QPROF_TOY_WAYS ? (uint8_t)(way + 1) : 0;
    return true;
}

static bool starts_burst(struct qprof_watch *watch, struct qprof_toy_cache *toy, unsigned slice, bool awake)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t others = ((toy->recent ^ (slice + 1) * ones) + 0x7f * ones) >> 7 & ones;
    unsigned repeats = sizeof toy->recent - (others * ones >> 56);
    toy->recent = toy->recent << 8 | (slice + 1);
    bool starts = (repeats >= BURST_REPEATS) & (repeats >= watch->usual.repeats + BURST_MARGIN);
    /* A burst becomes usual only when a window catches it, for only then do the rules allow for it. */
    unsigned counted =
        awake || repeats < sizeof toy->recent - BURST_MARGIN ? repeats : sizeof toy->recent - BURST_MARGIN;
    watch->since_window.repeats =
        counted > watch->since_window.repeats ? counted : watch->since_window.repeats;
    return starts;
}

bool qprof_watch_probe(struct qprof_watch *watch, struct qprof_toy_cache *toy, unsigned ways,
                       const uint64_t *address, size_t count, struct qprof_probes *probes, bool awake)
{
    struct qprof_watch_span *span = &watch->span[0];
    bool bursts = false;
    for (size_t i = 0; i < count; i++) {
        unsigned slice = (address[i] >> QPROF_LINE_BITS) % QPROF_SLICES;
        if (!misses(toy, ways, slice, (uint32_t)(address[i] >> (QPROF_LINE_BITS + QPROF_SLICE_BITS))))
            continue;
        qprof_add_probes(probes, (struct qprof_probes){1, QPROF_PILOT_MASK >> slice & 1});
        int32_t in_slice = ++span->misses[slice];
        span->sign[BUSIEST] = in_slice > span->sign[BUSIEST] ? in_slice : span->sign[BUSIEST];
        span->sign[MISSES]++;
        bursts |= starts_burst(watch, toy, slice, awake);
    }
    const struct qprof_range *usual = &watch->usual.range[0];
    return !awake && (bursts || (usual->known && span->sign[MISSES] > usual->most[MISSES] &&
                                 stands_out(watch, MISSES, span->sign[MISSES], usual->most[MISSES])));
}

bool qprof_watch_is_piled_up(const struct qprof_watch *watch)
{
    return 5 * watch->span[0].sign[BUSIEST] > watch->span[0].sign[MISSES];
}

static void pour(struct qprof_watch_span *into, const struct qprof_watch_span *from)
{
    uint16_t most = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        into->misses[slice] += from->misses[slice];
        most = into->misses[slice] > most ? into->misses[slice] : most;
    }
    into->accesses += from->accesses;
    into->sign[BUSIEST] = most;
    for (unsigned sign = 0; sign < BUSIEST; sign++)
        into->sign[sign] += from->sign[sign];
}

static void widen(struct qprof_range *range, const int32_t *values)
{
    for (unsigned sign = 0; sign < QPROF_WATCH_SIGNS; sign++) {
        if (!range->known || values[sign] < range->least[sign])
            range->least[sign] = values[sign];
        if (!range->known || values[sign] > range->most[sign])
            range->most[sign] = values[sign];
    }
    range->known = true;
}

static int64_t length_of(unsigned span)
{
    return (int64_t)QPROF_WATCH_STEP << (span * SPAN_GROWTH_BITS);
}

/* A span that no window is as long as has to learn what is usual during a sleep. */
static bool judge(struct qprof_watch *watch, unsigned which)
{
    const struct qprof_watch_span *span = &watch->span[which];
    struct qprof_range *usual = &watch->usual.range[which];
    float factor = (float)length_of(which) / (float)span->accesses;
    int32_t values[QPROF_WATCH_SIGNS];
    bool unusual = false;
    for (unsigned sign = 0; sign < QPROF_WATCH_SIGNS; sign++) {
        int32_t value = values[sign] = (int32_t)((float)span->sign[sign] * factor);
        int32_t slack = sign == BUSIEST ? 0 : (usual->most[sign] - usual->least[sign]) / 3;
        if (value > usual->most[sign])
            unusual |= stands_out(watch, sign, value - slack, usual->most[sign]);
        else if (value < usual->least[sign])
            unusual |= stands_out(watch, sign, usual->least[sign] - slack, value);
    }
    widen(&watch->since_window.range[which], values);
    if (usual->known)
        return unusual;
    widen(usual, values);
    return false;
}

static bool grows_in_one_slice(struct qprof_watch *watch)
{
    float most = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        watch->fading[slice] = watch->fading[slice] * fading_factor + (float)watch->span[0].misses[slice];
        most = watch->fading[slice] > most ? watch->fading[slice] : most;
    }
    if ((int32_t)most > watch->since_window.fading)
        watch->since_window.fading = (int32_t)most;
    return watch->usual.range[0].known && stands_out(watch, BUSIEST, (int32_t)most, watch->usual.fading);
}

int64_t qprof_watch_advance(struct qprof_watch *watch, int64_t accesses,
                            int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES], bool awake)
{
    watch->span[0].accesses += accesses;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            watch->span[0].sign[level * QPROF_PILOTS + pilot] += (int32_t)lines[level][QPROF_PILOT(pilot)];
    int64_t delay = qprof_watch_sees_surge(watch, lines[QPROF_TRAFFIC_L2]) ? accesses : 0;
    if (watch->span[0].accesses >= QPROF_WATCH_STEP && grows_in_one_slice(watch) && delay == 0)
        delay = length_of(1) / 2;
    for (unsigned i = 0; i < QPROF_WATCH_SPANS && watch->span[i].accesses >= length_of(i); i++) {
        if (judge(watch, i) && (delay == 0 || i == 0))
            delay = length_of(i);
        if (i + 1 < QPROF_WATCH_SPANS)
            pour(&watch->span[i + 1], &watch->span[i]);
        memset(&watch->span[i], 0, sizeof watch->span[i]);
    }
    return awake ? 0 : delay;
}

static void add_habits(struct qprof_habits *into, const struct qprof_habits *from)
{
    for (unsigned i = 0; i < QPROF_WATCH_SPANS; i++) {
        if (!from->range[i].known)
            continue;
        widen(&into->range[i], from->range[i].least);
        widen(&into->range[i], from->range[i].most);
    }
    into->fading = from->fading > into->fading ? from->fading : into->fading;
    into->repeats = from->repeats > into->repeats ? from->repeats : into->repeats;
}

static void remember(const struct qprof_watch *watch, struct qprof_watch_memory *memory, unsigned generation)
{
    if (watch->windows >= memory->ends_at)
        *memory =
            (struct qprof_watch_memory){.older = memory->younger, .ends_at = watch->windows + generation};
    add_habits(&memory->younger, &watch->since_window);
}

void qprof_watch_renew(struct qprof_watch *watch, bool by_recent)
{
    remember(watch, &watch->recent, RECENT_GENERATION);
    remember(watch, &watch->of_all, LEAST_GENERATION + watch->windows / GENERATION_SHARE);
    watch->windows++;
    watch->since_window = (struct qprof_habits){0};
    const struct qprof_watch_memory *memory = by_recent ? &watch->recent : &watch->of_all;
    watch->usual = memory->younger;
    add_habits(&watch->usual, &memory->older);

    int32_t most = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        most = watch->usual.range[0].most[pilot] > most ? watch->usual.range[0].most[pilot] : most;
    watch->surge = watch->usual.range[0].known ? most + most / 2 + SURGE_MARGIN : 0;
}
