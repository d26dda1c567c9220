#include "cache/watch.h"

#include <stddef.h>
#include <string.h>

enum {
    MISSES = QPROF_WATCH_SIGNS - 2,
    BUSIEST = QPROF_WATCH_SIGNS - 1,
    GENERATION = 8, /* windows */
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

static bool starts_burst(struct qprof_watch *watch, struct qprof_toy_cache *toy, unsigned slice, bool awake)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t others = ((toy->recent ^ (slice + 1) * ones) + 0x7f * ones) >> 7 & ones;
    unsigned repeats = sizeof toy->recent - (others * ones >> 56);
    toy->recent = toy->recent << 8 | (slice + 1);
    bool starts = repeats >= BURST_REPEATS && repeats >= watch->usual.repeats + BURST_MARGIN;
    /* A burst becomes usual only when a window catches it, for only then do the rules allow for it. */
    unsigned counted =
        awake || repeats < sizeof toy->recent - BURST_MARGIN ? repeats : sizeof toy->recent - BURST_MARGIN;
    if (counted > watch->lately[0].repeats)
        watch->lately[0].repeats = counted;
    return starts;
}

bool qprof_watch_miss(struct qprof_watch *watch, struct qprof_toy_cache *toy, unsigned slice, bool awake)
{
    struct qprof_watch_span *span = &watch->span[0];
    if (++span->misses[slice] > span->sign[BUSIEST])
        span->sign[BUSIEST] = span->misses[slice];
    span->sign[MISSES]++;
    bool surges = !awake && span->usual.known &&
                  stands_out(watch, MISSES, span->sign[MISSES], span->usual.most[MISSES]);
    return starts_burst(watch, toy, slice, awake) || surges;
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

static bool judge(const struct qprof_watch *watch, struct qprof_watch_span *span, int64_t length, bool awake)
{
    const struct qprof_range *usual = &span->usual;
    float factor = (float)length / (float)span->accesses;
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
    unusual &= usual->known;
    if (awake || unusual || !usual->known)
        widen(&span->usual, values);
    widen(&span->lately[0], values);
    return unusual;
}

static bool grows_in_one_slice(struct qprof_watch *watch, bool awake)
{
    float most = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        watch->fading[slice] = watch->fading[slice] * fading_factor + (float)watch->span[0].misses[slice];
        most = watch->fading[slice] > most ? watch->fading[slice] : most;
    }
    bool unusual =
        watch->span[0].usual.known && stands_out(watch, BUSIEST, (int32_t)most, watch->usual.fading);
    if ((awake || unusual) && (int32_t)most > watch->usual.fading)
        watch->usual.fading = (int32_t)most;
    if ((int32_t)most > watch->lately[0].fading)
        watch->lately[0].fading = (int32_t)most;
    return unusual && !awake;
}

bool qprof_watch_advance(struct qprof_watch *watch, int64_t accesses,
                         int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES], bool awake)
{
    watch->span[0].accesses += accesses;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            watch->span[0].sign[level * QPROF_PILOTS + pilot] += (int32_t)lines[level][QPROF_PILOT(pilot)];
    bool unusual = !awake && (qprof_watch_sees_surge(watch, lines[QPROF_TRAFFIC_L2]));
    unusual |= watch->span[0].accesses >= QPROF_WATCH_STEP && grows_in_one_slice(watch, awake);
    for (unsigned i = 0; i < QPROF_WATCH_SPANS; i++) {
        struct qprof_watch_span *span = &watch->span[i];
        int64_t length = (int64_t)QPROF_WATCH_STEP << (i * SPAN_GROWTH_BITS);
        if (span->accesses < length)
            break;
        unusual |= judge(watch, span, length, awake);
        if (i + 1 < QPROF_WATCH_SPANS)
            pour(span + 1, span);
        memset(span, 0, offsetof(struct qprof_watch_span, usual));
    }
    return unusual;
}

static void set_surge(struct qprof_watch *watch)
{
    const struct qprof_range *usual = &watch->span[0].usual;
    int32_t most = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        most = usual->most[pilot] > most ? usual->most[pilot] : most;
    watch->surge = usual->known ? most + most / 2 + SURGE_MARGIN : 0;
}

void qprof_watch_age(struct qprof_watch *watch)
{
    if (watch->lately[0].repeats > watch->usual.repeats)
        watch->usual.repeats = watch->lately[0].repeats;
    set_surge(watch);
    if (++watch->age % GENERATION != 0)
        return;
    watch->lately[1] = watch->lately[0];
    watch->lately[0] = (struct qprof_peaks){0};
    for (struct qprof_watch_span *span = watch->span; span < watch->span + QPROF_WATCH_SPANS; span++) {
        span->lately[1] = span->lately[0];
        span->lately[0].known = false;
    }
}

void qprof_watch_forget(struct qprof_watch *watch)
{
    const struct qprof_peaks *peaks = watch->lately;
    watch->usual.fading = peaks[0].fading > peaks[1].fading ? peaks[0].fading : peaks[1].fading;
    watch->usual.repeats = peaks[0].repeats > peaks[1].repeats ? peaks[0].repeats : peaks[1].repeats;
    for (struct qprof_watch_span *span = watch->span; span < watch->span + QPROF_WATCH_SPANS; span++) {
        span->usual = span->lately[0];
        if (span->lately[1].known) {
            widen(&span->usual, span->lately[1].least);
            widen(&span->usual, span->lately[1].most);
        }
    }
    set_surge(watch);
}
