/* The causes in the caches and memory. A spot's misses are taken away a cause at a time, and each cause gets
 * the time that goes with it: conflicts, unused parts of lines, scattered accesses, lost reuse, and the rest.
 */
#include <string.h>

#include "qplot/analysis/causes/misses.h"

/* clang-format off */
static const struct qplot_wording
    pad_rows = {
        "{share} of its misses in {level} are conflicts: it steps through [subject?{subject}|an array] by "
        "{stride_count} bytes, so the lines crowd into a few sets.",
        "Lengthen that step by 64 bytes ({padding_count} elements of {element_count} bytes), with padding after each "
        "[fortran?column|row], plane or record of {stride_count} bytes. Padding a shorter dimension may not help."},
    pad_arrays = {
        "{share} of its misses in {level} are conflicts: [other?{subject}, {other} and others|the arrays that "
        "it uses together] start at the same offset in a page, so they crowd into the same sets.",
        "Start each array 128 bytes further into its page than the one before, by padding between them or "
        "offsetting their allocations."},
    interchange = {
        "It steps through [subject?{subject}|an array] by {stride_count} bytes, and uses {used_share} of each cache "
        "line that it fetches.",
        "Interchange the loops so that the innermost runs over the [fortran?first|last] index, if no "
        "iteration needs a result that would then come later; or store the array transposed."},
    transpose = {
        "It goes along one array but steps through [subject?{subject}|another] by {stride_count} bytes, and uses "
        "{used_share} of each cache line that it fetches.",
        "Tile (block) both loops, {tile_count} by {tile_count} elements, so that each line is used whole while it is in L1."},
    fields = {
        "It uses {used_share} of each cache line that it fetches[subject? from {subject}][stride_count?, in steps of "
        "{stride_count} bytes].",
        "Keep the fields that this loop uses in arrays of their own (a structure of arrays)."},
    slice = {
        "It steps through [subject?{subject}|an array] by {stride_count} bytes, and its nest has no use for the rest "
        "of each cache line.", NULL},
    long_chain = {
        "It waits for {misses_count} scattered loads from {level}, and each one's address comes from the one before.",
        "Lay the nodes out in the order in which they are visited, or follow several chains in one loop."},
    short_chains = {
        "It waits for {misses_count} scattered loads from {level}, in chains of {length_count} in which each "
        "address depends on the load before.",
        "Follow {chains_count} chains side by side, a step of each in turn, and prefetch each one's next address."
        "[is_search? Choose each step by arithmetic, as in `k = -(long)test; end ^= (end ^ middle) & k;`, since a "
        "mispredicted branch stops them all.]"},
    prefetch = {
        "It waits for {misses_count} scattered loads[subject? of {subject}] from {level}, which no prefetcher "
        "foresees and too few of which overlap.",
        "Prefetch the element that is needed {distance_count} iterations ahead[c?, with __builtin_prefetch()|rust?, "
        "with _mm_prefetch()], or gather the values in a short loop of their own first."},
    prefetch_all = {
        "It waits for {misses_count} scattered loads[subject? of {subject}] from {level}, in runs of "
        "{length_count} iterations in which too few overlap.",
        "Just before this loop, prefetch every line that it will need in a small loop over the same indices[c?, "
        "with __builtin_prefetch()|rust?, with _mm_prefetch()]."},
    reorder = {
        "It waits for {misses_count} scattered accesses[subject? to {subject}] from {level}, as many at once "
        "as the core allows.",
        "If the same indices serve many times, sort them, or renumber the data in the order of its use."},
    scattered = {
        "It waits for {misses_count} accesses[subject? to {subject}] from {level}, which no prefetcher "
        "foresees.", NULL},
    huge_pages = {
        "{misses_count} of its accesses[subject? to {subject}] miss the TLB, as they are scattered over too "
        "many 4 KiB pages.",
        "Put that data on huge pages: [subject?|run with GLIBC_TUNABLES=glibc.malloc.hugetlb=1, or ]align it to "
        "2 MiB and call madvise(MADV_HUGEPAGE) on it before its first use."},
    tile = {
        "Its nest fetches its {footprint_bytes} of data from {level} {ratio} over, as that does not fit in "
        "{cache_level}.",
        "Tile (block) the nest, so that it finishes with {tile_bytes} of the data, over all its arrays, before "
        "it moves on."},
    fuse = {
        "It streams {bytes} through {level}, and {other} streams the same data again.",
        "Fuse these loops into one, if no iteration of the later one needs a later iteration of the earlier."},
    stream_stores = {
        "It streams {bytes} through RAM, {allocated_share} of which are lines that are read only to be overwritten.",
        "Write that output with non-temporal stores[c? (_mm_stream_pd() or a wider kind, on aligned addresses)], "
        "or update it in place."},
    stream = {
        "It streams {bytes} through {level}[is_whole?, and uses all of it]. Only fewer bytes would make it "
        "faster: narrower types, or more work in each pass over the data.", NULL};
/* clang-format on */

static const double poor_use = 0.55;      /* of a line */
static const double long_stride = 1024;   /* bytes, which few records reach */
static const double short_entry = 8192;   /* accesses, so that a sampled window holds the next entry too */
static const double thin_slice = 0.1;     /* of the footprint */
static const double clear_reuse = 1.8;    /* fetches of each line in a pass */
static const double clear_overlap = 1.25; /* the same, for a run of loops */
static const double most_tile_reuse = 16; /* as tiles have edges, and a cache holds only so much */
static const double fitting_share = 0.7;  /* of a cache, that data may fill and still stay there */
static const double least_allocate = 0.2; /* of the RAM traffic */
static const double long_loop = 65;       /* iterations */
static const double usual_excess = 1.25;  /* over its least time, of a loop that is too new to be fitted */
static const double side_by_side = 8;     /* chains */
static const double prefetch_cycles = 1;  /* to work out and issue one */

/* What the causes so far have left. */
struct state {
    const struct qplot_site *site;
    const struct qplot_spot *spot;
    struct qplot_misses all, left;
};

static double cited_if(bool condition, double value)
{
    return condition ? value : NAN;
}

static bool is_about(double a, double b)
{
    return fabs(a - b) <= 0.1 * fmax(a, b);
}

static double trips_of(const struct qplot_spot *spot)
{
    return spot->iterations / fmax(spot->entries, 1);
}

static struct qplot_time time_of(const struct state *state, const struct qplot_misses *misses)
{
    return qplot_time_of_misses(state->site, misses);
}

/* The cause accounts for what is left beyond `without`. */
static void blame(const struct state *state, enum qplot_cause cause, const struct qplot_misses *without,
                  struct qplot_time after, const struct qplot_suggestion *suggestion)
{
    struct qplot_time with = time_of(state, &state->left), rest = time_of(state, without);
    struct qplot_suggestion offer = *suggestion;

    /* Of code that is not the user's, only the data can be changed. */
    if (!state->spot->changeable && offer.cure != QPLOT_CURE_HUGE_PAGES && offer.cure != QPLOT_CURE_PAD)
        offer.cure = QPLOT_CURE_NONE;
    for (int part = QPLOT_PART_TRAFFIC; part <= QPLOT_PART_TLB; part++) {
        double seconds = with.part[part] - rest.part[part];
        if (seconds > 0)
            qplot_add_estimate(state->site, cause, part, seconds, &offer)->after = after;
    }
}

static void charge(const struct qplot_site *site, struct qplot_time *time)
{
    if (!site->spot)
        return;
    struct qplot_misses misses = qplot_misses_of(site->spot);
    struct qplot_time own = qplot_time_of_misses(site, &misses);
    for (int part = QPLOT_PART_TRAFFIC; part <= QPLOT_PART_TLB; part++)
        time->part[part] += own.part[part];
}

/* The cache whose misses of one sort cost most, going by how latency grows. */
static int costliest_cache(const struct state *state, enum qplot_miss_sort sort)
{
    struct qprof_costs costs = qprof_machine_costs(state->site->machine);
    const double *behind = &costs.value[QPROF_COST_L2_LATENCY];
    int costliest = 0;

    for (int cache = 1; cache < QPROF_CACHE_LEVELS; cache++)
        if (state->all.lines[cache][sort] * behind[cache] >=
            state->all.lines[costliest][sort] * behind[costliest])
            costliest = cache;
    return costliest;
}

static void find_conflicts(struct state *state)
{
    const struct qplot_miss_examples *examples = &state->spot->examples;
    struct qplot_misses padded = qplot_misses_without(state->all, QPLOT_COLLIDING);
    int cache = costliest_cache(state, QPLOT_COLLIDING);
    double element = fmin(fmax(examples->element_bytes, 1), 8);
    struct qplot_suggestion *pad = QPLOT_CURE(
        QPLOT_CURE_PAD, examples->conflict_stride_bytes > 0 ? &pad_rows : &pad_arrays,
        examples->conflict_array,
        {"share", state->all.lines[cache][QPLOT_COLLIDING] / qplot_lines_missing(&state->all, cache)},
        {"level", cache}, {"stride_count", examples->conflict_stride_bytes}, {"element_count", element},
        {"padding_count", floor(QPROF_LINE_BYTES / element)});

    if (pad->subject && *examples->rival_array && strcmp(pad->subject, examples->rival_array) != 0)
        pad->other = examples->rival_array;
    blame(state, QPLOT_CAUSE_CACHE_CONFLICTS, &padded, time_of(state, &padded), pad);
    state->left = padded;
}

static void scale_tlb(struct qplot_misses *misses, double factor)
{
    misses->tlb[0] *= factor;
    misses->tlb[1] *= factor;
}

/* With the regular misses in sequence, and only so many of them at each level. */
static struct qplot_misses in_sequence(const struct state *state, double most, double farther_share)
{
    struct qplot_misses misses = qplot_misses_without(state->left, QPLOT_STRIDED);
    double scattered = qplot_scattered_share(state->spot);
    double strided = qplot_sampled_share(state->spot, QPROF_MISSES_STRIDED, QPROF_MISSES_L1);

    for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
        double regular = state->left.lines[level][QPLOT_FORESEEN] + state->left.lines[level][QPLOT_STRIDED];
        misses.lines[level][QPLOT_FORESEEN] = fmin(regular * farther_share, most);
    }
    scale_tlb(&misses, strided > 0 ? scattered / (scattered + strided) : 1);
    return misses;
}

/* Data that has shrunk may stay in a cache from one pass to the next. */
static void keep_what_fits(const struct state *state, struct qplot_misses *misses, double shrinkage)
{
    double lines = qplot_footprint_lines(state->site) * shrinkage;

    for (int cache = 0; cache < QPROF_CACHE_LEVELS; cache++)
        if (lines * QPROF_LINE_BYTES < fitting_share * qplot_cache_bytes(state->site, cache))
            qplot_limit_foreseen(misses, cache, lines);
}

/* Interchange would only move the stride to a stream that is as long and has no reuse either. */
static bool transposes(const struct qplot_spot *spot, double used)
{
    double streamed = qplot_sampled_share(spot, QPROF_MISSES_L2_SEQUENTIAL, QPROF_MISSES_L1);
    double element = spot->examples.element_bytes / QPROF_LINE_BYTES;

    return streamed >=
           0.5 * fmin(element, used) * qplot_sampled_share(spot, QPROF_MISSES_STRIDED, QPROF_MISSES_L1);
}

/* A tile's rows are too short for a prefetcher, and each is on a page of its own. */
static struct qplot_misses in_square_tiles(const struct state *state, struct qplot_misses misses, double used)
{
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
        misses.lines[level][QPLOT_STRIDED] = misses.lines[level][QPLOT_FORESEEN];
        misses.lines[level][QPLOT_FORESEEN] = 0;
    }
    memcpy(misses.tlb, state->left.tlb, sizeof misses.tlb);
    scale_tlb(&misses, used / 2);
    return misses;
}

/* A sum down a column becomes a row of independent sums, and an eager compiler then uses vectors. */
static double core_share_along_rows(const struct qplot_spot *spot)
{
    double interleaved = spot->form_cycles[QPLOT_FORM_INTERLEAVED];
    bool vectorises = qplot_optimisation_level(spot->producer) >= 3 || strstr(spot->producer, "clang");
    double share =
        spot->chain == QPLOT_CHAIN_REDUCTION && interleaved > 0 ? fmin(interleaved / spot->cycles, 1) : 1;

    return spot->callee_cycles > 0 || spot->unoptimised ? 1 : vectorises ? share / 2 : share;
}

/* As on the face of a grid, no order of its loops would use the rest of a line. The loop around it was seen
 * not to, and one further out would fetch much of the data many times over. */
static bool takes_slice(const struct state *state)
{
    const struct qplot_site *site = state->site;
    double fetches = qplot_lines_missing(&state->all, QPROF_L1) /
                     (qplot_footprint_lines(site) * qplot_passes(site, state->spot));
    bool has_own_footprint = site->codelet->spot_count == 1 && !site->codelet->row->loop;

    return state->spot->mix.accesses <= short_entry * state->spot->entries &&
           (fetches < thin_slice || (has_own_footprint && is_about(fetches, 1)));
}

static void find_stride(struct state *state)
{
    const struct qplot_spot *spot = state->spot;
    double used = qplot_line_use(spot), stride = spot->examples.stride_bytes;
    bool strided = qplot_sampled_share(spot, QPROF_MISSES_STRIDED, QPROF_MISSES_L1) > 0.25;
    bool collides = state->all.lines[0][QPLOT_COLLIDING] > 0;
    /* Whole lines at a long stride are worth putting in sequence, unless they are a tile's already. */
    bool jumps = strided && state->left.lines[0][QPLOT_STRIDED] > 0 && trips_of(spot) >= long_loop;
    /* The rest of a line may be another thread's. */
    bool is_shared = qplot_sampled(spot, QPROF_MISSES_FALSE_SHARING) > qplot_sampled(spot, QPROF_MISSES_L1);

    if (qplot_scattered_share(spot) > 0.5 || is_shared || (collides && !strided) ||
        (used > poor_use && !jumps))
        return;
    bool seen_to_return = qplot_sampled_share(spot, QPROF_MISSES_REST_OF_LINE, QPROF_MISSES_L1) > 0.25;
    bool returns = seen_to_return || (strided && stride >= long_stride);
    struct qplot_misses dense =
        in_sequence(state, qplot_lines_missing(&state->all, 0) * used, returns ? 1 : used);
    struct qplot_suggestion *cure = QPLOT_CURE(
        returns ? QPLOT_CURE_INTERCHANGE : QPLOT_CURE_LAYOUT, returns ? &interchange : &fields,
        spot->examples.array,
        {"stride_count", strided ? stride : cited_if(returns || spot->stride_bytes > 0, spot->stride_bytes)},
        {"used_share", used}, {"tile_count", 32});
    struct qplot_misses cured = dense;

    if (!returns) {
        keep_what_fits(state, &cured, used);
    } else if (!seen_to_return && !collides && used <= poor_use && takes_slice(state)) {
        cure->cure = QPLOT_CURE_NONE;
        cure->wording = &slice;
    } else if (strided && transposes(spot, used)) {
        cure->cure = QPLOT_CURE_TILE;
        cure->wording = &transpose;
        cured = in_square_tiles(state, dense, used);
    }
    struct qplot_time after = time_of(state, &cured);
    if (cure->cure == QPLOT_CURE_INTERCHANGE) {
        after.part[QPLOT_PART_CORE] *= core_share_along_rows(spot) * usual_excess;
        after.part[QPLOT_PART_TRAFFIC] *= usual_excess;
    }
    blame(state, QPLOT_CAUSE_STRIDE, &dense, after, cure);
    state->left = dense;
}

static void find_tlb_misses(struct state *state)
{
    struct qprof_costs costs = qprof_machine_costs(state->site->machine);
    struct qplot_misses without = state->left, cured = state->all;

    /* A virtual machine's host may keep the memory on small pages. */
    scale_tlb(&without, 0);
    scale_tlb(&cured, fmin(costs.value[QPROF_COST_TLB_MISS_HUGE] / costs.value[QPROF_COST_TLB_MISS], 1));
    blame(state, QPLOT_CAUSE_TLB, &without, time_of(state, &cured),
          QPLOT_CURE(QPLOT_CURE_HUGE_PAGES, &huge_pages, state->spot->examples.array,
                     {"misses_count", round(state->all.tlb[state->all.tlb[1] > state->all.tlb[0] / 8])}));
    state->left = without;
}

/* In order, accesses to one line come together. */
static struct qplot_time time_in_order(const struct state *state)
{
    struct qplot_misses misses = qplot_misses_without(state->all, QPLOT_SCATTERED);
    double most = qplot_footprint_lines(state->site) * qplot_passes(state->site, state->spot);

    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        misses.lines[level][QPLOT_FORESEEN] += fmin(state->all.lines[level][QPLOT_SCATTERED], most);
    scale_tlb(&misses, 0);
    return time_of(state, &misses);
}

/* Whether it uses so little of each page that no order would bring its accesses together. Scattered accesses
 * hit the TLB as often as that covers their pages. */
static bool is_sparse(const struct state *state)
{
    double hits = 1 - state->all.tlb[1] / fmax(state->all.lines[0][QPLOT_SCATTERED], 1);

    return 4 * QPROF_TLB2_ENTRIES > fmax(hits, 1e-2) * qplot_footprint_lines(state->site) && hits < 0.5;
}

/* With the misses started long before their use, so that the core works meanwhile. */
static struct qplot_time time_prefetched(const struct state *state, double overlap)
{
    struct qplot_misses misses = state->all;

    misses.window = INFINITY;
    misses.overlap = overlap;
    struct qplot_time time = time_of(state, &misses);
    time.part[QPLOT_PART_CORE] +=
        misses.lines[0][QPLOT_SCATTERED] * prefetch_cycles * state->site->cycle_seconds;
    return time;
}

static double stalls_of(const struct qplot_time *time)
{
    return time->part[QPLOT_PART_LATENCY] + time->part[QPLOT_PART_TLB];
}

/* Iterations in which the core, with no stalls, spends twice the latency; as a power of two. */
static double prefetch_distance(const struct state *state, int cache)
{
    struct qprof_costs costs = qprof_machine_costs(state->site->machine);
    double cycles = (state->spot->cycles + state->spot->callee_cycles) / fmax(state->spot->iterations, 1);
    double iterations = 2 * costs.value[QPROF_COST_L2_LATENCY + cache] * costs.ghz / fmax(cycles, 1);

    return exp2(ceil(log2(fmin(fmax(iterations, 2), 32))));
}

/* Computed addresses cannot be sorted, nor be known beyond the end of a short loop. */
static const struct qplot_wording *cure_latency(const struct state *state, int cache,
                                                struct qplot_time *after)
{
    const struct qplot_spot *spot = state->spot;
    bool is_long = trips_of(spot) >= long_loop, indexed = spot->mix.pattern[QPLOT_PATTERN_INDIRECT] > 0;
    double each_time = state->all.lines[cache][QPLOT_SCATTERED] / fmax(spot->entries, 1);

    if (qplot_chases_pointers(spot)) {
        *after = is_long ? time_in_order(state) : time_prefetched(state, side_by_side);
        return is_long ? &long_chain : spot->mix.prefetches > 0 ? &scattered : &short_chains;
    }
    /* An outer loop's misses already overlap its inner loops, so a prefetch only adds instructions. */
    if (spot->obstacle == QPLOT_OBSTACLE_NO_INNER_LOOP) {
        *after = state->site->time;
        return &scattered;
    }
    /* The first half of a short loop's misses still hold it up. */
    *after = time_prefetched(state, is_long ? INFINITY : fmax(each_time / 2, 1));
    if ((is_long || indexed) && spot->mix.prefetches == 0 &&
        stalls_of(after) < 0.7 * stalls_of(&state->site->time))
        return is_long ? &prefetch : &prefetch_all;
    *after = time_in_order(state);
    return indexed && is_long && !is_sparse(state) ? &reorder : &scattered;
}

static void find_latency(struct state *state)
{
    struct qplot_misses without =
        qplot_misses_without(qplot_misses_without(state->left, QPLOT_SCATTERED), QPLOT_STRIDED);
    int cache = costliest_cache(state, QPLOT_SCATTERED);
    struct qplot_time after;
    const struct qplot_wording *words = cure_latency(state, cache, &after);
    enum qplot_cure cure = !words->cure                                ? QPLOT_CURE_NONE
                           : words == &reorder || words == &long_chain ? QPLOT_CURE_REORDER
                                                                       : QPLOT_CURE_PREFETCH;

    blame(state, QPLOT_CAUSE_MEMORY_LATENCY, &without, after,
          QPLOT_CURE(cure, words, state->spot->examples.array,
                     {"misses_count", round(state->left.lines[cache][QPLOT_SCATTERED] +
                                            state->left.lines[cache][QPLOT_STRIDED])},
                     {"level", qplot_level_behind(cache)},
                     {"distance_count", prefetch_distance(state, cache)},
                     {"length_count", round(trips_of(state->spot))}, {"chains_count", side_by_side},
                     {"is_search", state->spot->chain != QPLOT_CHAIN_POINTER}));
    state->left = without;
}

/* The misses of the whole spot, less those that a cure takes from what is left. */
static struct qplot_time time_less(const struct state *state, const struct qplot_misses *cured)
{
    struct qplot_misses misses = state->all;

    for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
        double had = state->left.lines[level][QPLOT_FORESEEN];
        misses.lines[level][QPLOT_FORESEEN] *= had > 0 ? cured->lines[level][QPLOT_FORESEEN] / had : 1;
    }
    return time_of(state, &misses);
}

static void find_lost_reuse(struct state *state)
{
    const struct qplot_site *site = state->site;
    int cache = qplot_busiest_cache(site, &state->left), tiled = cache > QPROF_L1 ? QPROF_L2 : QPROF_L1;
    double footprint = qplot_footprint_lines(site), needed = footprint * qplot_passes(site, state->spot);
    double fetched = state->left.lines[cache][QPLOT_FORESEEN];
    struct qplot_misses cured = state->left;

    if (!(state->spot->nest_entries > 0 && fetched >= clear_reuse * needed))
        return;
    qplot_limit_foreseen(&cured, tiled, fmax(needed, fetched / most_tile_reuse));
    blame(state, QPLOT_CAUSE_CACHE_CAPACITY, &cured, time_less(state, &cured),
          QPLOT_CURE(QPLOT_CURE_TILE, &tile, "", {"footprint_bytes", footprint * QPROF_LINE_BYTES},
                     {"level", qplot_level_behind(cache)}, {"cache_level", cache},
                     {"ratio", fetched / needed}, {"tile_bytes", qplot_cache_bytes(site, tiled) / 2}));
    state->left = cured;
}

/* Loops of one function that start equally often. */
static bool are_in_step(const struct qplot_spot *a, const struct qplot_spot *b)
{
    return a->is_loop && b->is_loop && *a->function && strcmp(a->function, b->function) == 0 &&
           is_about(a->nest_entries, b->nest_entries) && is_about(a->entries, b->entries);
}

/* Such loops share data if together they fetch more than there is. Fused, they fetch and write it once. */
static void offer_fusion(const struct state *state, const struct qplot_misses *none, int cache, double bytes)
{
    const struct qplot_codelet *codelet = state->site->codelet;
    double needed = qplot_footprint_lines(state->site) * qplot_passes(state->site, state->spot);
    double fetched = 0, moved = 0;
    const char *other = NULL;

    for (const struct qplot_spot *spot = codelet->spots; spot < codelet->spots + codelet->spot_count;
         spot++) {
        if (!are_in_step(spot, state->spot))
            continue;
        struct qplot_misses misses = qplot_misses_of(spot);
        double lines = fmin(misses.lines[cache][QPLOT_FORESEEN], needed);
        fetched += lines;
        moved += lines * misses.bytes_per_line[cache];
        other = other || spot == state->spot ? other : spot->name;
    }
    if (!other || !(fetched >= clear_overlap * needed))
        return;
    double written = fmin(moved / QPROF_LINE_BYTES - fetched, needed);
    struct qplot_misses fused = state->left;
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        fused.lines[level][QPLOT_FORESEEN] *= (needed + written) * QPROF_LINE_BYTES / moved;
    struct qplot_suggestion *cure =
        QPLOT_CURE(QPLOT_CURE_FUSE, &fuse, "", {"bytes", bytes}, {"level", qplot_level_behind(cache)});
    cure->other = other;
    blame(state, QPLOT_CAUSE_BANDWIDTH, none, time_less(state, &fused), cure);
}

/* They pay only where lines are written whole, and would not have stayed in a cache. In a loop that also
 * reuses data, as a stencil does, they compete with its other misses and can slow it. */
static void offer_streaming_stores(const struct state *state, const struct qplot_misses *none)
{
    const double *counts = state->spot->counts, *traffic = &counts[QPROF_TRACE_TRAFFIC];
    double allocated = traffic[QPROF_TRAFFIC_ALLOCATE], share = allocated / traffic[QPROF_TRAFFIC_RAM];
    struct qplot_misses streamed = state->left;

    if (!(share >= least_allocate) || !is_about(allocated, counts[QPROF_TRACE_STORE_BYTES]) ||
        counts[QPROF_TRACE_L1_BYTES] > 2 * traffic[QPROF_TRAFFIC_RAM] || qplot_line_use(state->spot) < 0.9 ||
        state->spot->callee_cycles > state->spot->cycles ||
        !(qplot_footprint_lines(state->site) * QPROF_LINE_BYTES > qplot_cache_bytes(state->site, QPROF_L3)))
        return;
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        streamed.lines[level][QPLOT_FORESEEN] *= 1 - share;
    blame(state, QPLOT_CAUSE_BANDWIDTH, none, time_less(state, &streamed),
          QPLOT_CURE(QPLOT_CURE_STREAM, &stream_stores, "", {"bytes", traffic[QPROF_TRAFFIC_RAM]},
                     {"allocated_share", share}));
}

static void find_bandwidth(const struct state *state)
{
    struct qplot_misses none = qplot_misses_without(state->left, QPLOT_FORESEEN);
    int cache = qplot_busiest_cache(state->site, &state->left);
    double bytes = state->spot->counts[QPROF_TRACE_TRAFFIC + cache];

    blame(state, QPLOT_CAUSE_BANDWIDTH, &none, state->site->time,
          QPLOT_CURE(QPLOT_CURE_NONE, &stream, "", {"bytes", bytes}, {"level", qplot_level_behind(cache)},
                     {"is_whole", qplot_line_use(state->spot) > 0.9}));
    offer_fusion(state, &none, cache, bytes);
    if (cache == QPROF_L3)
        offer_streaming_stores(state, &none);
}

static void estimate(const struct qplot_site *site)
{
    if (!site->spot)
        return;
    struct qplot_misses misses = qplot_misses_of(site->spot);
    struct state state = {site, site->spot, misses, misses};
    find_conflicts(&state);
    find_stride(&state);
    find_tlb_misses(&state);
    find_latency(&state);
    find_lost_reuse(&state);
    find_bandwidth(&state);
}

const struct qplot_estimator qplot_memory_estimator = {charge, estimate};
