#include "cache/sample/detector.h"

#include <stddef.h>
#include <string.h>

enum {
    MISSES = QPROF_DETECTOR_SIGNALS - 2,
    BUSIEST = QPROF_DETECTOR_SIGNALS - 1,
    RECENT_GENERATION = 8, /* windows */
    MIN_GENERATION = 4,
    GENERATION_SHARE = 3, /* of all windows */
    BURST_MARGIN = 2,
    SURGE_MARGIN = 48, /* lines */
    SPAN_GROWTH_BITS = 3,
    BURST_REPEATS = 3, /* of the last eight misses: chance does this once in 5000 times */
};

static const float noise_deviations = 4, strict_margin = 0.02F, loose_margin = 0.2F, fading_factor = 0.875F;

/* Whether `high` exceeds `low` by more than chance and the signal's margin explain. */
static bool stands_out(const struct qprof_detector *detector, unsigned signal, int32_t high, int32_t low)
{
    float margin = signal == BUSIEST || (signal < MISSES && detector->strict[signal / QPROF_PILOTS])
                       ? strict_margin
                       : loose_margin;
    float excess = (float)(high - low - 3) - margin * (float)low;
    /* The greatest of many counts varies less than one count does. */
    float deviations = signal == BUSIEST ? noise_deviations / 3 : noise_deviations;
    return excess > 0 && excess * excess > deviations * deviations * (float)low;
}

static bool misses(struct qprof_probe_cache *probe_cache, unsigned ways, unsigned slice, uint32_t page)
{
    uint32_t found = 0;
    for (size_t way = 0; way < QPROF_PROBE_WAYS; way++)
        found |= -(uint32_t)(probe_cache->page[slice][way] == page);
    if (found)
        return false;
    unsigned way = probe_cache->oldest[slice];
    probe_cache->page[slice][way] = page;
    probe_cache->oldest[slice] = way + 1 < ways && way + 1 < QPROF_PROBE_WAYS ? (uint8_t)(way + 1) : 0;
    return true;
}

static bool starts_burst(struct qprof_detector *detector, struct qprof_probe_cache *probe_cache,
                         unsigned slice, bool awake)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t others = ((probe_cache->recent ^ (slice + 1) * ones) + 0x7f * ones) >> 7 & ones;
    unsigned repeats = sizeof probe_cache->recent - (others * ones >> 56);
    probe_cache->recent = probe_cache->recent << 8 | (slice + 1);
    bool starts = (repeats >= BURST_REPEATS) & (repeats >= detector->usual.repeats + BURST_MARGIN);
    /* A burst becomes usual only when a window catches it, for only then do the rules allow for it. */
    unsigned counted = awake || repeats < sizeof probe_cache->recent - BURST_MARGIN
                           ? repeats
                           : sizeof probe_cache->recent - BURST_MARGIN;
    detector->since_window.repeats =
        counted > detector->since_window.repeats ? counted : detector->since_window.repeats;
    return starts;
}

bool qprof_detector_probe(struct qprof_detector *detector, struct qprof_probe_cache *probe_cache,
                          unsigned ways, const uint64_t *address, size_t count, bool awake)
{
    struct qprof_detector_span *span = &detector->span[0];
    bool bursts = false;
    for (size_t i = 0; i < count; i++) {
        unsigned slice = (address[i] >> QPROF_LINE_BITS) % QPROF_SLICES;
        if (!misses(probe_cache, ways, slice, (uint32_t)(address[i] >> (QPROF_LINE_BITS + QPROF_SLICE_BITS))))
            continue;
        int32_t in_slice = ++span->misses[slice];
        span->signal[BUSIEST] = in_slice > span->signal[BUSIEST] ? in_slice : span->signal[BUSIEST];
        span->signal[MISSES]++;
        bursts |= starts_burst(detector, probe_cache, slice, awake);
    }
    const struct qprof_range *usual = &detector->usual.range[0];
    return !awake && (bursts || (usual->known && span->signal[MISSES] > usual->max[MISSES] &&
                                 stands_out(detector, MISSES, span->signal[MISSES], usual->max[MISSES])));
}

bool qprof_detector_is_piled_up(const struct qprof_detector *detector)
{
    return 5 * detector->span[0].signal[BUSIEST] > detector->span[0].signal[MISSES];
}

static void add_span(struct qprof_detector_span *into, const struct qprof_detector_span *from)
{
    uint16_t max = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        into->misses[slice] += from->misses[slice];
        max = into->misses[slice] > max ? into->misses[slice] : max;
    }
    into->accesses += from->accesses;
    into->signal[BUSIEST] = max;
    for (unsigned signal = 0; signal < BUSIEST; signal++)
        into->signal[signal] += from->signal[signal];
}

static void widen(struct qprof_range *range, const int32_t *values)
{
    for (unsigned signal = 0; signal < QPROF_DETECTOR_SIGNALS; signal++) {
        if (!range->known || values[signal] < range->min[signal])
            range->min[signal] = values[signal];
        if (!range->known || values[signal] > range->max[signal])
            range->max[signal] = values[signal];
    }
    range->known = true;
}

static int64_t length_of(unsigned span)
{
    return (int64_t)QPROF_DETECTOR_STEP << (span * SPAN_GROWTH_BITS);
}

/* A span that no window is as long as has to learn what is usual during a sleep. */
static bool judge(struct qprof_detector *detector, unsigned which)
{
    const struct qprof_detector_span *span = &detector->span[which];
    struct qprof_range *usual = &detector->usual.range[which];
    float factor = (float)length_of(which) / (float)span->accesses;
    int32_t values[QPROF_DETECTOR_SIGNALS];
    bool unusual = false;
    for (unsigned signal = 0; signal < QPROF_DETECTOR_SIGNALS; signal++) {
        int32_t value = values[signal] = (int32_t)((float)span->signal[signal] * factor);
        int32_t slack = signal == BUSIEST ? 0 : (usual->max[signal] - usual->min[signal]) / 3;
        if (value > usual->max[signal])
            unusual |= stands_out(detector, signal, value - slack, usual->max[signal]);
        else if (value < usual->min[signal])
            unusual |= stands_out(detector, signal, usual->min[signal] - slack, value);
    }
    widen(&detector->since_window.range[which], values);
    if (usual->known)
        return unusual;
    widen(usual, values);
    return false;
}

static bool grows_in_one_slice(struct qprof_detector *detector)
{
    float max = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        detector->fading[slice] =
            detector->fading[slice] * fading_factor + (float)detector->span[0].misses[slice];
        max = detector->fading[slice] > max ? detector->fading[slice] : max;
    }
    if ((int32_t)max > detector->since_window.fading)
        detector->since_window.fading = (int32_t)max;
    return detector->usual.range[0].known &&
           stands_out(detector, BUSIEST, (int32_t)max, detector->usual.fading);
}

int64_t qprof_detector_advance(struct qprof_detector *detector, int64_t accesses,
                               int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES], bool awake)
{
    detector->span[0].accesses += accesses;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            detector->span[0].signal[level * QPROF_PILOTS + pilot] +=
                (int32_t)lines[level][QPROF_PILOT(pilot)];
    int64_t delay = qprof_detector_sees_surge(detector, lines[QPROF_TRAFFIC_L2]) ? accesses : 0;
    if (detector->span[0].accesses >= QPROF_DETECTOR_STEP && grows_in_one_slice(detector) && delay == 0)
        delay = length_of(1) / 2;
    for (unsigned i = 0; i < QPROF_DETECTOR_SPANS && detector->span[i].accesses >= length_of(i); i++) {
        if (judge(detector, i) && (delay == 0 || i == 0))
            delay = length_of(i);
        if (i + 1 < QPROF_DETECTOR_SPANS)
            add_span(&detector->span[i + 1], &detector->span[i]);
        memset(&detector->span[i], 0, sizeof detector->span[i]);
    }
    return awake ? 0 : delay;
}

static void add_extremes(struct qprof_extremes *into, const struct qprof_extremes *from)
{
    for (unsigned i = 0; i < QPROF_DETECTOR_SPANS; i++) {
        if (!from->range[i].known)
            continue;
        widen(&into->range[i], from->range[i].min);
        widen(&into->range[i], from->range[i].max);
    }
    into->fading = from->fading > into->fading ? from->fading : into->fading;
    into->repeats = from->repeats > into->repeats ? from->repeats : into->repeats;
}

static void remember(const struct qprof_detector *detector, struct qprof_detector_memory *memory,
                     unsigned generation)
{
    if (detector->windows >= memory->ends_at)
        *memory = (struct qprof_detector_memory){.older = memory->younger,
                                                 .ends_at = detector->windows + generation};
    add_extremes(&memory->younger, &detector->since_window);
}

void qprof_detector_renew(struct qprof_detector *detector, bool by_recent)
{
    remember(detector, &detector->recent, RECENT_GENERATION);
    remember(detector, &detector->of_all, MIN_GENERATION + detector->windows / GENERATION_SHARE);
    detector->windows++;
    detector->since_window = (struct qprof_extremes){0};
    const struct qprof_detector_memory *memory = by_recent ? &detector->recent : &detector->of_all;
    detector->usual = memory->younger;
    add_extremes(&detector->usual, &memory->older);

    int32_t max = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        max = detector->usual.range[0].max[pilot] > max ? detector->usual.range[0].max[pilot] : max;
    detector->surge = detector->usual.range[0].known ? max + max / 2 + SURGE_MARGIN : 0;
}
