#include "cache/pattern/window.h"

#include "base/system.h"
#include "cache/exact/event.h"
#include "cache/pattern/recency.h"
#include <stdatomic.h>

enum {
    PARTS = 64, /* of a line, which are told apart: bytes, unless lines are long */

    /* In accesses. Warming goes on, a step at a time, while the TLB is still filling. */
    WARMING_STEP = 4096,
    LEAST_WARMING = 4 * WARMING_STEP,
    MOST_WARMING = 24 * WARMING_STEP,
    MEASURED = 16384,
    STILL_FILLING = 24,       /* pages in a step, apart from sequential ones */
    PAGES_WORTH_ASKING = 128, /* likewise: about huge pages */

    STREAM_MEMORY = 64, /* misses, after which a prefetcher has forgotten a stream */
    STREAM_REACH = 2,   /* lines */
    MOST_UNROLLED = 32,

    OPERAND_BITS = 10,
    TALLY_BITS = 9,
    MOST_PROBES = 8,
    MOST_CACHED_LINES = 1 << 16,
    PAGES_FOR_AN_ACCESS = 2, /* that the kernel walks in the time that one takes here */
};

enum sort {
    SEQUENTIAL,
    STRIDED,
    SCATTERED,
    SORTS,
};

/* The value that most votes were for, if any was (Boyer and Moore). */
struct majority {
    uint64_t value;
    int64_t lead;
};

struct tally {
    uint32_t owner, region;
    int64_t count[QPROF_MISSES_COUNT]; /* examples are bare values until the window closes */
    uint64_t address[SORTS];
    struct majority stride, conflict_stride;
    uint32_t most_contended;
};

struct line {
    uint64_t used; /* parts, since it last came into L1 */
    uint64_t touched, written;
    uint32_t accesses, stores; /* once warm */
    uint32_t step;             /* of the operand that fetched it; 0 if that was scattered */
    uint32_t misses_before;    /* the window's, at its last use */
    uint16_t slice_misses;     /* those of L2 at its offset in a page, at its own last */
    uint16_t fetcher, user;    /* tallies */
};

/* One memory operand of one owner. */
struct operand {
    uint64_t address;
    int64_t step;
};

/* Each set has the numbers of its lines, the latest first. */
struct cache {
    uint32_t sets, ways;
    uint16_t number[MOST_CACHED_LINES];
};

struct qprof_window {
    qprof_line_sink *line_sink;
    void *line_data;
    unsigned line_bytes, part_bits, line_bits, page_bits, huge_page_bits;
    uint32_t accesses, next_check;
    bool warm;
    uint32_t misses, new_pages, pages_at_check;
    int64_t extra_cost;
    uint64_t last_page, last_miss;
    uint32_t l3_slice_lines;
    uint16_t slice_misses[QPROF_SLICES];

    uint32_t operand;
    struct tally *tally;
    struct operand operands[1 << OPERAND_BITS];
    struct tally tallies[1 + (1 << TALLY_BITS)]; /* the first takes what is not counted */

    struct qprof_huge_pages huge;
    struct cache l1, l2;
    struct qprof_recency recent_lines, recent_pages;
    struct line lines[QPROF_RECENCY_KEYS + 1];
};

static void shape_cache(struct cache *cache, const struct qprof_cache_shape *shape, unsigned line_bytes)
{
    uint64_t lines = shape->bytes / line_bytes;

    lines = lines < MOST_CACHED_LINES ? lines : MOST_CACHED_LINES;
    cache->ways = shape->ways < lines ? shape->ways : (uint32_t)lines;
    cache->sets = (uint32_t)lines / cache->ways;
}

/* Each takes a megabyte, and so many threads are sample enough of a larger team. */
static atomic_int spare_windows = 16;

struct qprof_window *qprof_window_new(const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS],
                                      struct qprof_doublings doublings)
{
    struct qprof_window *window = spare_windows > 0 ? qprof_pages_new(sizeof *window) : NULL;

    if (!window)
        return NULL;
    spare_windows--;
    window->line_bytes = qprof_line_bytes(doublings);
    window->part_bits = doublings.line;
    window->line_bits = (unsigned)__builtin_ctz(window->line_bytes);
    window->page_bits = (unsigned)__builtin_ctz(qprof_page_bytes(doublings));
    window->huge_page_bits = (unsigned)__builtin_ctz(qprof_huge_page_bytes(doublings));
    shape_cache(&window->l1, &caches[QPROF_L1], window->line_bytes);
    shape_cache(&window->l2, &caches[caches[QPROF_L2].bytes > caches[QPROF_L1].bytes ? QPROF_L2 : QPROF_L1],
                window->line_bytes);
    window->l3_slice_lines = (uint32_t)(caches[QPROF_L3].bytes / window->line_bytes / QPROF_SLICES);
    return window;
}

void qprof_window_free(struct qprof_window *window)
{
    spare_windows += window != NULL;
    qprof_pages_free(window, sizeof *window);
}

static uint32_t empty_cache(struct cache *cache)
{
    uint32_t lines = cache->sets * cache->ways;

    memset(cache->number, 0, lines * sizeof cache->number[0]);
    return lines;
}

void qprof_window_open(struct qprof_window *window, qprof_line_sink *sink, void *data)
{
    window->line_sink = sink;
    window->line_data = data;
    qprof_recency_start(&window->recent_lines, empty_cache(&window->l1), empty_cache(&window->l2));
    qprof_recency_start(&window->recent_pages, QPROF_TLB1_ENTRIES, QPROF_TLB2_ENTRIES);
    window->accesses = window->misses = window->new_pages = window->pages_at_check = 0;
    window->extra_cost = 0;
    window->last_page = 0;
    window->next_check = WARMING_STEP;
    window->warm = false;
    window->tally = window->tallies;
}

static uint32_t hash(uint32_t value, unsigned bits)
{
    return value * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static struct tally *tally_of(struct qprof_window *window, uint32_t owner, uint32_t region)
{
    for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
        struct tally *tally = &window->tallies[1 + (hash(owner, TALLY_BITS) + probe) % (1 << TALLY_BITS)];
        if (!tally->owner)
            *tally = (struct tally){.owner = owner, .region = region};
        if (tally->owner == owner && tally->region == region)
            return tally;
    }
    return window->tallies;
}

void qprof_window_enter(struct qprof_window *window, uint32_t owner, uint32_t region)
{
    window->operand = hash(owner, OPERAND_BITS);
    if (window->warm && (window->tally->owner != owner || window->tally->region != region))
        window->tally = tally_of(window, owner, region);
}

static void vote(struct majority *majority, uint64_t value)
{
    if (majority->lead == 0)
        majority->value = value;
    majority->lead += majority->value == value ? 1 : -1;
}

static uint16_t *set_of(struct cache *cache, uint64_t line)
{
    uint64_t set = cache->sets & (cache->sets - 1) ? line % cache->sets : line & (cache->sets - 1);

    return &cache->number[set * cache->ways];
}

/* Put a line first in its set. Returns the one that falls out, which is itself on a hit, or 0. */
static unsigned promote(uint16_t *set, unsigned ways, unsigned number)
{
    unsigned carried = number, way = 0;

    do {
        unsigned next = set[way];
        set[way] = (uint16_t)carried;
        carried = next;
    } while (carried != number && ++way < ways);
    return carried;
}

static uint64_t magnitude(int64_t step)
{
    return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

/* The operand's step if it is the same as last time, or else 0. */
static uint64_t steady_step(struct qprof_window *window, uint64_t address)
{
    struct operand *operand = &window->operands[window->operand++ % (1 << OPERAND_BITS)];
    int64_t step = (int64_t)(address - operand->address), before = operand->step;

    *operand = (struct operand){address, step};
    return step == before ? magnitude(step) : 0;
}

static bool was_just_used(struct qprof_window *window, uint64_t line)
{
    unsigned number = *qprof_recency_slot(&window->recent_lines, line);

    return number && window->misses - window->lines[number].misses_before <= STREAM_MEMORY;
}

/* One line of a record that lies across two is no stream, so it takes two in a row. */
static bool continues_stream(struct qprof_window *window, uint64_t line)
{
    return (was_just_used(window, line - 1) && was_just_used(window, line - 2)) ||
           (was_just_used(window, line + 1) && was_just_used(window, line + 2));
}

/* In an unrolled loop, each copy of an operand steps by a multiple of the source's stride. */
static uint64_t source_stride(const struct qprof_window *window, uint64_t address, uint64_t step)
{
    uint64_t gap = magnitude((int64_t)(address - window->last_miss));

    return gap >= window->line_bytes && step <= MOST_UNROLLED * gap && step % gap == 0 ? gap : step;
}

struct access {
    uint64_t address, bytes; /* a bit for each part of the line */
    uint64_t step;
    uint8_t kind;
    unsigned number;       /* of its line */
    unsigned sizes_missed; /* of the fully associative caches */
    bool is_first;         /* to its line */
};

static enum sort sort_miss(struct qprof_window *window, const struct access *access)
{
    if (access->step > 0 && access->step <= STREAM_REACH * window->line_bytes)
        return SEQUENTIAL;
    if (continues_stream(window, access->address >> window->line_bits))
        return SEQUENTIAL;
    return access->step > 0 ? STRIDED : SCATTERED;
}

static void note_conflict(struct qprof_window *window, const struct access *access,
                          enum qprof_miss_count level, uint64_t stride)
{
    struct tally *tally = window->tally;
    const uint16_t *set = set_of(&window->l1, access->address >> window->line_bits);

    tally->count[level]++;
    vote(&tally->conflict_stride, stride);
    if (tally->conflict_stride.value != stride)
        return;
    tally->count[QPROF_MISSES_CONFLICT_ADDRESS] = (int64_t)access->address;
    tally->count[QPROF_MISSES_CONFLICT_RIVAL] =
        (int64_t)(window->recent_lines.key[set[window->l1.ways > 1]] << window->line_bits);
}

/* L3's sets are hashed, but a line keeps its offset in a page, and so competes with all at that offset. */
static void miss_l2(struct qprof_window *window, const struct access *access, enum sort sort, uint64_t stride)
{
    struct line *line = &window->lines[access->number];
    uint16_t *rivals = &window->slice_misses[(access->address >> window->line_bits) % QPROF_SLICES];
    int64_t *count = window->tally->count;

    count[QPROF_MISSES_L2]++;
    count[QPROF_MISSES_L2_SEQUENTIAL] += sort == SEQUENTIAL;
    count[QPROF_MISSES_L2_STRIDED] += sort == STRIDED;
    if (access->sizes_missed < 2)
        note_conflict(window, access, QPROF_MISSES_L2_CONFLICTS, stride);
    if (!access->is_first && window->l3_slice_lines &&
        (uint16_t)(*rivals - line->slice_misses) > window->l3_slice_lines)
        note_conflict(window, access, QPROF_MISSES_L3_CONFLICTS, stride);
    line->slice_misses = ++*rivals;
}

static uint64_t sequential_step(const struct qprof_window *window, const struct access *access)
{
    return access->step == 0 || access->step > STREAM_REACH * window->line_bytes
               ? window->line_bytes
               : source_stride(window, access->address, access->step);
}

static enum sort miss_l1(struct qprof_window *window, const struct access *access)
{
    struct line *line = &window->lines[access->number];
    struct tally *tally = window->tally;
    enum sort sort = sort_miss(window, access);
    uint64_t stride = sort == STRIDED ? source_stride(window, access->address, access->step) : 0;
    bool is_store = (access->kind & QPROF_ACCESS_TYPE_MASK) == QPROF_ACCESS_STORE;

    tally->count[QPROF_MISSES_L1]++;
    tally->count[QPROF_MISSES_SEQUENTIAL] += sort == SEQUENTIAL;
    tally->count[QPROF_MISSES_SCATTERED_STORES] += sort == SCATTERED && is_store;
    tally->address[sort] = access->address;
    if (sort == STRIDED) {
        tally->count[QPROF_MISSES_STRIDED]++;
        tally->count[QPROF_MISSES_STRIDED_BYTES] = (access->kind & QPROF_ACCESS_SIZE_MASK) + 1;
        vote(&tally->stride, stride);
    }
    if (access->sizes_missed == 0)
        note_conflict(window, access, QPROF_MISSES_L1_CONFLICTS, stride);
    else if (!access->is_first)
        tally->count[line->touched & access->bytes ? QPROF_MISSES_REPEATED : QPROF_MISSES_REST_OF_LINE]++;
    if (promote(set_of(&window->l2, access->address >> window->line_bits), window->l2.ways, access->number) !=
        access->number)
        miss_l2(window, access, sort, stride);
    line->used = 0;
    line->step = (uint32_t)(sort == SEQUENTIAL ? sequential_step(window, access) : stride);
    line->fetcher = (uint16_t)(tally - window->tallies);
    window->misses++;
    window->last_miss = access->address;
    return sort;
}

/* The bytes that were used show a short stride better than does one operand of an unrolled loop. */
static uint32_t stride_through(const struct qprof_window *window, const struct line *line)
{
    uint64_t starts = line->used & ~(line->used << 1), later = starts & (starts - 1);

    if (line->step == 0 || line->step > STREAM_REACH * window->line_bytes)
        return line->step;
    if (line->used == UINT64_MAX)
        return QPROF_CONTIGUOUS;
    return later ? (uint32_t)(__builtin_ctzll(later) - __builtin_ctzll(starts)) << window->part_bits
                 : line->step;
}

static uint64_t first_address(const struct qprof_window *window, uint64_t line, uint64_t parts)
{
    return (line * PARTS + (unsigned)__builtin_ctzll(parts)) << window->part_bits;
}

static void evict(struct qprof_window *window, unsigned number)
{
    const struct line *line = &window->lines[number];
    struct tally *fetcher = &window->tallies[line->fetcher];
    int64_t *count = fetcher->count;

    count[QPROF_MISSES_EVICTED]++;
    count[QPROF_MISSES_USED_BYTES] += __builtin_popcountll(line->used);
    if (line->fetcher && window->line_sink)
        window->line_sink(
            window->line_data,
            &(struct qprof_evicted_line){first_address(window, window->recent_lines.key[number], line->used),
                                         fetcher->owner, fetcher->region, __builtin_popcountll(line->used),
                                         stride_through(window, line)});
}

/* The walks of a sequential stream are rare, and prefetched. */
static void translate(struct qprof_window *window, uint64_t address, bool sequential)
{
    uint64_t page = address >> window->page_bits;
    uint32_t known = window->recent_pages.count;
    unsigned missed;

    if (page == window->last_page)
        return;
    window->last_page = page;
    if (qprof_is_on_huge_page(&window->huge, address))
        page = ~(address >> window->huge_page_bits);
    qprof_recency_use(&window->recent_pages, page, &missed);
    if (sequential)
        return;
    window->tally->count[QPROF_MISSES_TLB1] += missed > 0;
    window->tally->count[QPROF_MISSES_TLB2] += missed > 1;
    if (window->recent_pages.count > known && ++window->new_pages == PAGES_WORTH_ASKING)
        window->extra_cost += qprof_huge_pages_refresh(&window->huge) / PAGES_FOR_AN_ACCESS;
}

static void note_use(struct qprof_window *window, const struct access *access)
{
    struct line *line = &window->lines[access->number];
    bool stores = (access->kind & QPROF_ACCESS_TYPE_MASK) != QPROF_ACCESS_LOAD;

    line->used |= access->bytes;
    line->touched |= access->bytes;
    line->written |= stores ? access->bytes : 0;
    line->misses_before = window->misses;
    line->accesses += window->warm;
    line->stores += window->warm && stores;
    if (stores || line->stores == 0)
        line->user = (uint16_t)(window->tally - window->tallies);
}

static void use_line(struct qprof_window *window, struct access *access)
{
    uint64_t line = access->address >> window->line_bits;
    uint32_t known = window->recent_lines.count;
    bool sequential = false;

    access->number = qprof_recency_use(&window->recent_lines, line, &access->sizes_missed);
    access->is_first = access->number > known;
    if (access->is_first)
        window->lines[access->number] = (struct line){0};
    unsigned out = promote(set_of(&window->l1, line), window->l1.ways, access->number);
    if (out != access->number) {
        evict(window, out);
        sequential = miss_l1(window, access) == SEQUENTIAL;
    }
    note_use(window, access);
    translate(window, access->address, sequential);
}

/* Returns whether the window goes on. */
static bool check_progress(struct qprof_window *window)
{
    bool filling = window->new_pages - window->pages_at_check >= STILL_FILLING &&
                   window->recent_pages.count < QPROF_TLB2_ENTRIES;
    bool has_room = window->accesses < MOST_WARMING && window->recent_lines.count < QPROF_RECENCY_KEYS / 2;

    if (window->warm)
        return false;
    window->warm = window->accesses >= LEAST_WARMING && !(filling && has_room);
    window->pages_at_check = window->new_pages;
    window->next_check += window->warm ? MEASURED : WARMING_STEP;
    return true;
}

bool qprof_window_see(struct qprof_window *window, uint64_t address, uint8_t kind)
{
    unsigned size = (kind & QPROF_ACCESS_SIZE_MASK) + 1, offset = (address >> window->part_bits) % PARTS;
    unsigned parts =
        (unsigned)(((address + size - 1) >> window->part_bits) - (address >> window->part_bits)) + 1;
    unsigned type = kind & QPROF_ACCESS_TYPE_MASK;
    uint64_t bytes = UINT64_MAX >> (PARTS - parts);
    struct access access = {address, bytes << offset, steady_step(window, address), kind, 0, 0, false};

    window->tally->count[QPROF_MISSES_SAMPLED_BYTES] += type == QPROF_ACCESS_UPDATE ? 2 * size : size;
    if (type != QPROF_ACCESS_STREAM) {
        use_line(window, &access);
        if (offset + parts > PARTS && !qprof_recency_is_full(&window->recent_lines)) {
            access.address = (address | (window->line_bytes - 1)) + 1;
            access.bytes = bytes >> (PARTS - offset);
            use_line(window, &access);
        }
    }
    return !qprof_recency_is_full(&window->recent_lines) &&
           (++window->accesses < window->next_check || check_progress(window));
}

static void count_contest(struct qprof_window *window, uint64_t line, const struct qprof_contest *part)
{
    struct tally *tally = tally_of(window, part->use.owner, part->use.region);

    tally->count[part->is_false ? QPROF_MISSES_FALSE_SHARING : QPROF_MISSES_TRUE_SHARING] += part->accesses;
    tally->count[QPROF_MISSES_FALSELY_SHARED_LINES] += part->is_false;
    if (!part->is_false || part->accesses < tally->most_contended)
        return;
    tally->most_contended = part->accesses;
    tally->count[QPROF_MISSES_SHARED_ADDRESS] =
        (int64_t)first_address(window, line, part->use.written ?: part->use.touched);
    tally->count[QPROF_MISSES_SHARED_WRITERS] = part->writers;
}

/* A line that is used whole cannot be shared falsely, and one that is seldom used costs little. */
static bool may_be_contested(const struct line *line)
{
    enum {
        OFTEN = 64
    };

    return line->user && (line->accesses >= OFTEN || (line->stores > 0 && line->touched != UINT64_MAX));
}

void qprof_window_share(struct qprof_window *window, struct qprof_sharing *sharing, unsigned thread)
{
    qprof_system_lock(&sharing->lock);
    for (unsigned number = 1; number <= window->recent_lines.count; number++) {
        const struct line *line = &window->lines[number];
        if (!may_be_contested(line))
            continue;
        const struct tally *user = &window->tallies[line->user];
        struct qprof_line_use use = {line->touched, line->written, line->accesses, line->stores,
                                     user->owner,   user->region,  thread};
        struct qprof_contest parts[2];
        unsigned count = qprof_share_line(sharing, window->recent_lines.key[number], &use, parts);
        for (unsigned i = 0; i < count; i++)
            count_contest(window, window->recent_lines.key[number], &parts[i]);
    }
    qprof_system_unlock(&sharing->lock);
}

static void rank_examples(struct tally *tally)
{
    int64_t *count = tally->count;
    int64_t sequential = count[QPROF_MISSES_SEQUENTIAL], strided = count[QPROF_MISSES_STRIDED];
    int64_t scattered = count[QPROF_MISSES_L1] - sequential - strided;
    int64_t conflicts = count[QPROF_MISSES_L1_CONFLICTS] + count[QPROF_MISSES_L2_CONFLICTS] +
                        count[QPROF_MISSES_L3_CONFLICTS];
    const int64_t events[QPROF_MISSES_COUNT] = {
        [QPROF_MISSES_ADDRESS] = count[QPROF_MISSES_L1],
        [QPROF_MISSES_STRIDE] = strided,
        [QPROF_MISSES_STRIDED_BYTES] = strided,
        [QPROF_MISSES_CONFLICT_ADDRESS] = conflicts,
        [QPROF_MISSES_CONFLICT_RIVAL] = conflicts,
        [QPROF_MISSES_CONFLICT_STRIDE] = conflicts,
        [QPROF_MISSES_SHARED_ADDRESS] = count[QPROF_MISSES_FALSE_SHARING],
        [QPROF_MISSES_SHARED_WRITERS] = count[QPROF_MISSES_FALSE_SHARING],
    };
    enum sort commonest = sequential > strided + scattered ? SEQUENTIAL
                          : strided > scattered            ? STRIDED
                                                           : SCATTERED;

    count[QPROF_MISSES_ADDRESS] = (int64_t)tally->address[commonest];
    count[QPROF_MISSES_STRIDE] = (int64_t)tally->stride.value;
    count[QPROF_MISSES_CONFLICT_STRIDE] = (int64_t)tally->conflict_stride.value;
    for (unsigned i = QPROF_MISSES_EXAMPLES; i < QPROF_MISSES_COUNT; i++)
        count[i] = qprof_example((uint64_t)count[i], events[i]);
}

int64_t qprof_window_close(struct qprof_window *window,
                           void (*take)(void *data, uint32_t owner, uint32_t region, const int64_t *counts),
                           void *data)
{
    for (struct tally *tally = window->tallies + 1; tally <= window->tallies + (1 << TALLY_BITS); tally++) {
        if (!tally->owner)
            continue;
        rank_examples(tally);
        take(data, tally->owner, tally->region, tally->count);
        tally->owner = 0;
    }
    return window->accesses + window->extra_cost;
}
