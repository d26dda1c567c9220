#include "cache/footprint.h"

#include <math.h>
#include <string.h>

#include "cache/sample/pilots.h"

enum {
    THINNING_BITS = 4,
    THINNED_FROM = 400, /* registers of a higher rank, which about 8,000 lines give */
    FEW_REGISTERS = 64,
    SELDOM_SHARED = 16, /* so few registers in use have a line each */
};

/* Any run of lines is spread evenly. */
static uint64_t spread_of(qprof_event event)
{
    return (event & (QPROF_EVENT_FOR_STORE - 1 - QPROF_ENTRY_FLAGS)) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline void raise_rank(struct qprof_footprint *footprint, unsigned index, unsigned rank)
{
    unsigned held = footprint->rank[index];
    int16_t *with_rank = footprint->with_rank[index >> QPROF_FOOTPRINT_BITS];

    if (rank <= held)
        return;
    if (held == 0)
        footprint->used[footprint->used_count++] = (uint16_t)index;
    with_rank[held]--;
    with_rank[rank]++;
    footprint->rank[index] = (uint8_t)rank;
    footprint->has_grown = true;
}

/* The low ranks come straight from the spread, so that a thinned sketch can pass over a line at a glance. */
static inline void add_line(struct qprof_footprint *footprint, enum qprof_sketch sketch, uint64_t spread)
{
    const uint64_t highest = UINT64_C(1) << (QPROF_FOOTPRINT_RANKS - THINNING_BITS - 2);
    uint64_t hash = (spread ^ spread >> 32) * UINT64_C(0xd6e8feb86659fd93);
    int zeros = spread >> (64 - THINNING_BITS) ? __builtin_clzll(spread)
                                               : THINNING_BITS + __builtin_ctzll(hash >> 16 | highest);

    raise_rank(footprint,
               sketch * QPROF_FOOTPRINT_REGISTERS + (unsigned)(hash >> (64 - QPROF_FOOTPRINT_BITS)),
               1 + (unsigned)zeros);
}

static unsigned registers_above(const struct qprof_footprint *footprint, enum qprof_sketch sketch,
                                unsigned rank)
{
    int count = 0;
    for (unsigned lower = 0; lower <= rank; lower++)
        count -= footprint->with_rank[sketch][lower];
    return (unsigned)count;
}

/* The greatest spread that a sketch takes. Once it has many lines, a fixed few stand for the rest. */
static uint64_t widest_spread(struct qprof_footprint *footprint, enum qprof_sketch sketch)
{
    if (!footprint->thinned[sketch] && footprint->used_count >= QPROF_FOOTPRINT_REGISTERS / 2)
        footprint->thinned[sketch] = registers_above(footprint, sketch, THINNING_BITS) >= THINNED_FROM;
    return UINT64_MAX >> (footprint->thinned[sketch] ? THINNING_BITS : 0);
}

void qprof_footprint_add(void *data, const struct qprof_misses *misses)
{
    if (misses->level > 0)
        return;
    struct qprof_footprint *footprint = data;
    const bool asleep = misses->partial;
    const uint64_t of_pilots = widest_spread(footprint, QPROF_SKETCH_PILOTS);
    const uint64_t of_others = asleep ? 0 : widest_spread(footprint, QPROF_SKETCH_OTHERS);

    footprint->line_doublings = (uint8_t)(misses->line_bits - QPROF_LINE_BITS);
    for (const qprof_event *event = misses->events, *end = event + misses->count; event < end; event++) {
        uint64_t spread = spread_of(*event);
        if (spread > (of_pilots | of_others))
            continue;
        unsigned slice = qprof_event_slice(*event);
        bool is_pilot = QPROF_PILOT_MASK >> slice % QPROF_SLICES & 1;
        if (spread > (is_pilot ? of_pilots : of_others) || slice >= QPROF_SLICES ||
            (*event & QPROF_EVENT_VICTIM))
            continue;
        add_line(footprint, is_pilot ? QPROF_SKETCH_PILOTS : QPROF_SKETCH_OTHERS, spread);
        if (is_pilot && !asleep)
            add_line(footprint, QPROF_SKETCH_PILOTS_AWAKE, spread);
    }
}

bool qprof_footprint_covers(const struct qprof_footprint *footprint, const struct qprof_footprint *other)
{
    for (unsigned sketch = 0; sketch < QPROF_SKETCHES; sketch++)
        if (other->thinned[sketch] && !footprint->thinned[sketch])
            return false;
    for (unsigned i = 0; i < other->used_count; i++)
        if (other->rank[other->used[i]] > footprint->rank[other->used[i]])
            return false;
    return true;
}

void qprof_footprint_unite(struct qprof_footprint *footprint, const struct qprof_footprint *other)
{
    if (footprint->used_count == 0 && other->used_count > FEW_REGISTERS) {
        memcpy(footprint, other,
               offsetof(struct qprof_footprint, used) + other->used_count * sizeof *other->used);
        return;
    }
    footprint->line_doublings |= other->line_doublings;
    for (unsigned sketch = 0; sketch < QPROF_SKETCHES; sketch++)
        footprint->thinned[sketch] |= other->thinned[sketch];
    for (unsigned i = 0; i < other->used_count; i++)
        raise_rank(footprint, other->used[i], other->rank[other->used[i]]);
}

/* What the empty registers weigh, of which there is this share. */
static double weight_of_empty(double share)
{
    double sum = share;
    for (double factor = 1; share > 1e-9; factor *= 2) {
        share *= share;
        sum += share * factor;
    }
    return sum;
}

static double lines_in(const struct qprof_footprint *footprint, enum qprof_sketch sketch, bool thinned)
{
    const double registers = QPROF_FOOTPRINT_REGISTERS;
    unsigned floor = thinned ? THINNING_BITS : 0, filled = registers_above(footprint, sketch, floor);
    uint64_t weight = 0;

    if (filled <= SELDOM_SHARED)
        return filled << floor;
    for (unsigned rank = floor + 1; rank < QPROF_FOOTPRINT_RANKS; rank++)
        weight += (uint64_t)footprint->with_rank[sketch][rank] << (32 + floor - rank);
    double all = (double)weight * 0x1p-32 + registers * weight_of_empty(1 - filled / registers);
    return (1U << floor) * registers * registers / (2 * M_LN2 * all);
}

double qprof_footprint_lines(const struct qprof_footprint *footprint)
{
    const bool *thinned = footprint->thinned;

    if (footprint->used_count == 0)
        return 0;
    double awake = lines_in(footprint, QPROF_SKETCH_PILOTS_AWAKE, thinned[QPROF_SKETCH_PILOTS]);
    double asleep = lines_in(footprint, QPROF_SKETCH_PILOTS, thinned[QPROF_SKETCH_PILOTS]) - awake;
    double others = lines_in(footprint, QPROF_SKETCH_OTHERS, thinned[QPROF_SKETCH_OTHERS]);
    return (others + awake + QPROF_SLICES_PER_PILOT * asleep) * (1 << footprint->line_doublings);
}

void qprof_footprint_clear(struct qprof_footprint *footprint)
{
    if (footprint->used_count > FEW_REGISTERS)
        memset(footprint->rank, 0, sizeof footprint->rank);
    else
        for (unsigned i = 0; i < footprint->used_count; i++)
            footprint->rank[footprint->used[i]] = 0;
    if (footprint->used_count > 0)
        memset(footprint, 0, offsetof(struct qprof_footprint, rank));
}
