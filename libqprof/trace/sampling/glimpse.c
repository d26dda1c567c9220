#include "trace/sampling/glimpse.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/geometry.h"

enum {
    SCALE_BITS = 3,
    ENOUGH_USUAL = 24, /* glimpses */
    ENOUGH_IN_LAP = 3,
    ENOUGH_FOR_EXTENT = 96,
    REMEMBERED = 512, /* from earlier gaps, so that slow changes are left to the windows */
    MARGIN_PARTS = 24,
    ENOUGH_RETURNS = 5,
    BATCH = 192,
    SMALL_BYTES = 65536, /* smaller extents get as wide a margin */
};

static const double least_variance = 0.1, slight_change = 0.2;

void qprof_glimpse_start(struct qprof_glimpse *glimpse)
{
    glimpse->taken++;
    glimpse->accesses = 0;
    memset(glimpse->misses, 0, sizeof glimpse->misses);
}

void qprof_glimpse_see(struct qprof_glimpse *glimpse, uint64_t address)
{
    uint64_t piece = address / QPROF_LINE_BYTES;

    if (glimpse->accesses == QPROF_GLIMPSE_ACCESSES)
        return;
    if (glimpse->accesses < QPROF_GLIMPSE_OPERANDS)
        glimpse->first[glimpse->accesses] = address;
    glimpse->accesses++;
    for (int scale = 0; scale < QPROF_GLIMPSE_SCALES; scale++, piece >>= SCALE_BITS) {
        uint32_t hash = (uint32_t)(piece * UINT64_C(0x9e3779b97f4a7c15) >> 32);
        /* Two ways, or a pair of pieces that clash would miss on every access. */
        uint32_t *set = &glimpse->tag[scale][(hash >> 16) % (QPROF_GLIMPSE_TAGS / 2) * 2];
        if (set[0] == hash)
            continue;
        glimpse->misses[scale] += set[1] != hash;
        set[1] = set[0];
        set[0] = hash;
    }
}

static void add_sums(struct qprof_glimpse_sums *sums, const struct qprof_glimpse_sums *more)
{
    for (int i = 0; i < QPROF_GLIMPSE_SCALES; i++) {
        sums->sum[i] += more->sum[i];
        sums->squares[i] += more->squares[i];
        sums->least[i] = sums->count > 0 ? MIN(sums->least[i], more->least[i]) : more->least[i];
        sums->most[i] = MAX(sums->most[i], more->most[i]);
    }
    sums->count += more->count;
}

static bool is_strange(const struct qprof_glimpse_sums *usual, const struct qprof_glimpse *glimpse)
{
    bool strange = false;

    for (int i = 0; i < QPROF_GLIMPSE_SCALES; i++) {
        int margin = usual->most[i] / 4;
        strange |=
            glimpse->misses[i] > usual->most[i] + margin || glimpse->misses[i] < usual->least[i] - margin;
    }
    return strange && usual->count >= ENOUGH_USUAL;
}

/* Returns whether it has grown. Data that only moves on, like the panel of a factorisation, never comes back.
 */
static bool extend(struct qprof_extent *extent, uint64_t address, uint64_t large)
{
    bool is_beyond = address - extent->known_low > extent->known_size;

    extent->low = extent->high ? MIN(extent->low, address) : address;
    extent->high = MAX(extent->high, address);
    extent->returns += extent->was_beyond && !is_beyond;
    extent->was_beyond = is_beyond;
    return extent->known_size > 0 && extent->known_size < large && extent->returns >= ENOUGH_RETURNS;
}

static bool has_shrunk(struct qprof_habit *habit, uint64_t address, uint64_t large)
{
    habit->lately_low = habit->in_batch ? MIN(habit->lately_low, address) : address;
    habit->lately_high = habit->in_batch ? MAX(habit->lately_high, address) : address;
    if (++habit->in_batch < BATCH)
        return false;
    uint64_t size = habit->lately_high - habit->lately_low;
    habit->in_batch = 0;
    habit->first_size = habit->first_size ? habit->first_size : size;
    return size < large && size < habit->first_size - habit->first_size / 8;
}

enum qprof_novelty qprof_habit_add(struct qprof_habit *habit, const struct qprof_glimpse *glimpse,
                                   uint64_t large)
{
    struct qprof_glimpse_sums one = {.count = 1};
    bool resized = false;

    if (glimpse->taken < 2 * QPROF_GLIMPSE_TAGS || glimpse->accesses < QPROF_GLIMPSE_OPERANDS)
        return QPROF_AS_USUAL; /* the tiny caches are still filling, or it saw too little */
    for (int i = 0; i < QPROF_GLIMPSE_SCALES; i++) {
        one.sum[i] = one.least[i] = one.most[i] = glimpse->misses[i];
        one.squares[i] = one.sum[i] * one.sum[i];
    }
    add_sums(&habit->lap, &one);
    habit->count++;
    resized = has_shrunk(habit, glimpse->first[0], large);
    for (int i = 0; i < QPROF_GLIMPSE_OPERANDS; i++)
        resized |= extend(&habit->extent[i], glimpse->first[i], large);
    return is_strange(&habit->usual, glimpse) ? QPROF_STRANGE : resized ? QPROF_RESIZED : QPROF_AS_USUAL;
}

void qprof_habit_start_gap(struct qprof_habit *habit)
{
    float kept = habit->usual.count > REMEMBERED ? REMEMBERED / habit->usual.count : 1;

    habit->first_size = habit->in_batch = 0;
    habit->usual.count *= kept;
    for (int i = 0; i < QPROF_GLIMPSE_SCALES; i++) {
        habit->usual.sum[i] *= kept;
        habit->usual.squares[i] *= kept;
    }
    for (struct qprof_extent *extent = habit->extent; extent < habit->extent + QPROF_GLIMPSE_OPERANDS;
         extent++) {
        uint64_t size = extent->high - extent->low, margin = MAX(size, SMALL_BYTES) / MARGIN_PARTS;
        extent->known_low = extent->low - margin;
        extent->known_size = habit->count < ENOUGH_FOR_EXTENT ? 0 : size + 2 * margin;
        extent->returns = 0;
    }
}

static double variance_of(const struct qprof_glimpse_sums *sums, int scale)
{
    double mean = sums->sum[scale] / sums->count;

    return MAX(sums->squares[scale] / sums->count - mean * mean, least_variance);
}

static double deviation(const struct qprof_glimpse_sums *usual, const struct qprof_glimpse_sums *lap,
                        int scale)
{
    double before = usual->sum[scale] / usual->count, now = lap->sum[scale] / lap->count;
    double variance = variance_of(usual, scale);

    if (fabs(now - before) < slight_change * MAX(now, before))
        return 0;
    return fabs(now - before) /
           sqrt(variance / usual->count + MAX(variance, variance_of(lap, scale)) / lap->count);
}

double qprof_habit_end_lap(struct qprof_habit *habit)
{
    double worst = 0;

    if (habit->lap.count == 0)
        return 0;
    for (int i = 0;
         habit->usual.count >= ENOUGH_USUAL && habit->lap.count >= ENOUGH_IN_LAP && i < QPROF_GLIMPSE_SCALES;
         i++)
        worst = fmax(worst, deviation(&habit->usual, &habit->lap, i));
    add_sums(&habit->usual, &habit->lap);
    habit->lap = (struct qprof_glimpse_sums){0};
    return worst;
}
