#include "cache/exact/exact.h"

#include <string.h>
#include <sys/param.h>

enum {
    DRAIN_AT = 512,
    LATEST_DRAIN = QPROF_QUEUE_LENGTH - 2 * QPROF_TOUCHED_AT_ONCE,
    DRAINS_PER_L3 = 8, /* of all its users together */
    DRAINS_AT_EACH_WEIGHT = 256,
    NAMED_DRAINS_IN_CALL = 16, /* at least */
    MOST_OWNER_WEIGHT = 12,
};

static void prefetch_to_write(const void *address)
{
    __builtin_prefetch(address, 1);
}

#ifndef QPROF_HAVE_VECTOR_KERNELS
const struct qprof_kernels *qprof_vector_kernels(void)
{
    return NULL;
}
#endif

void qprof_exact_init(struct qprof_exact *exact, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                      unsigned slice_bits, bool vectors)
{
    static const struct qprof_kernels portable = {qprof_cache_serve, qprof_cache_serve, qprof_unpack_batch,
                                                  qprof_unpack_affine_loop, prefetch_to_write};
    const struct qprof_kernels *kernels =
        vectors && slice_bits == QPROF_SLICE_BITS ? qprof_vector_kernels() : NULL;
    memset(exact, 0, offsetof(struct qprof_exact, direct));
    qprof_route_init(&exact->direct, false);
    exact->route = &exact->direct;
    qprof_hierarchy_init(&exact->hierarchy, caches, slice_bits, kernels ? kernels : &portable);
}

void qprof_exact_observe(struct qprof_exact *exact, struct qprof_observer *observer)
{
    qprof_exact_drain(exact);
    observer->next = exact->observers;
    exact->observers = observer;
    exact->hierarchy.names_owners |= observer->needs_owners;
}

void qprof_exact_sample_owners(struct qprof_exact *exact, struct qprof_drain_counts *counts)
{
    counts->in_last_call = counts->in_call;
    counts->in_call = 0;
    exact->owner_sample = counts;
    exact->hierarchy.names_owners = true;
    exact->hierarchy.owner_weight = 1;
}

/* Steps of the golden ratio spread the chosen drains evenly, and keep time with no loop. */
static void choose_next_drain(struct qprof_hierarchy *hierarchy, struct qprof_drain_counts *counts)
{
    counts->in_all++;
    counts->in_call++;
    uint64_t weight = 1 + MIN(counts->in_all / DRAINS_AT_EACH_WEIGHT,
                              MAX(counts->in_call, counts->in_last_call) / NAMED_DRAINS_IN_CALL);
    uint32_t fraction = (uint32_t)counts->in_all * UINT32_C(0x9e3779b9);
    hierarchy->owner_weight = (unsigned)MIN(weight, MOST_OWNER_WEIGHT);
    hierarchy->names_owners = (uint64_t)fraction * hierarchy->owner_weight <= UINT32_MAX;
}

void qprof_exact_reroute(struct qprof_exact *exact, enum qprof_exact_mode mode,
                         const struct qprof_route *route, const struct qprof_route *second_route)
{
    exact->mode = mode;
    exact->route = route;
    exact->second_route = second_route;
    exact->hierarchy.partial = route->only_chosen;
}

static void note_drain(struct qprof_exact *exact, struct qprof_drained drained)
{
    if (drained.requests == 0 && drained.fills == 0)
        return;
    int64_t width = exact->route->width + (exact->second_route ? exact->second_route->width : 0);
    int64_t requests = drained.requests * QPROF_SLICES / width;
    exact->last_level.requests += requests;
    exact->last_level.fills += drained.fills * QPROF_SLICES / width;
    struct qprof_cache *last_level = qprof_hierarchy_last_level(&exact->hierarchy);
    if (requests == 0 || atomic_load_explicit(&last_level->users, memory_order_relaxed) < 2)
        return;
    int64_t before = atomic_fetch_add_explicit(&last_level->requests, requests, memory_order_relaxed);
    exact->last_level.others_requests += before - exact->others_seen;
    exact->others_seen = before + requests;
}

static void drain_queue(struct qprof_exact *exact)
{
    if (exact->hierarchy.queued == 0)
        return;
    if (exact->mode == QPROF_COUNTING)
        note_drain(exact, qprof_hierarchy_drain(&exact->hierarchy, exact->observers));
    else if (exact->mode == QPROF_WARMING)
        qprof_hierarchy_drain(&exact->hierarchy, NULL);
    else
        qprof_hierarchy_top_up(&exact->hierarchy);
    if (exact->mode == QPROF_COUNTING && exact->owner_sample)
        choose_next_drain(&exact->hierarchy, exact->owner_sample);
}

int64_t qprof_exact_others_requests(const struct qprof_exact *exact)
{
    const struct qprof_cache *last_level = qprof_hierarchy_last_level(&exact->hierarchy);
    return exact->last_level.others_requests +
           atomic_load_explicit(&last_level->requests, memory_order_relaxed) - exact->others_seen;
}

static bool names_owners(const struct qprof_exact *exact)
{
    return exact->hierarchy.names_owners && exact->mode == QPROF_COUNTING;
}

/* Bring the current owner up to the batch's access before `end`, from that before *known. The search runs
 * backwards, so that accesses which miss nothing cost next to nothing. */
static void find_owner(struct qprof_exact *exact, const uint32_t *owner, size_t *known, size_t end)
{
    size_t at = end;
    while (at > *known && !owner[at - 1])
        at--;
    if (at > *known)
        exact->owner = owner[at - 1];
    if (end > *known)
        *known = end;
}

/* From here on, an event's origin is its place in the queue. */
static void name_owners(struct qprof_exact *exact, size_t first, const uint32_t *owner, size_t *known)
{
    struct qprof_hierarchy *hierarchy = &exact->hierarchy;
    for (size_t i = first; i < hierarchy->queued; i++) {
        if (owner)
            find_owner(exact, owner, known, (hierarchy->queue[i] >> QPROF_EVENT_ORIGIN_SHIFT) + 1);
        hierarchy->owner[i] = exact->owner;
        hierarchy->queue[i] = qprof_event_from(hierarchy->queue[i], i);
    }
}

/* Where few slices are fed, their sets in a shared L3 pass between the host's cores at each drain. So fewer
 * and longer drains are quicker, as long as each stands for a small part of that cache. */
static bool is_time_to_drain(const struct qprof_exact *exact)
{
    const struct qprof_cache *l3 = exact->hierarchy.cache[QPROF_CACHE_LEVELS - 1];
    size_t users = l3 ? atomic_load_explicit(&l3->users, memory_order_relaxed) : 0;
    size_t queued = exact->hierarchy.queued;
    return !exact->hierarchy.partial || users < 2 || queued >= LATEST_DRAIN ||
           queued * users * DRAINS_PER_L3 >=
               (size_t)l3->plan.sets_per_slice * l3->plan.ways * exact->route->width;
}

/* `owner` is that of the batch that the pending events came from, if they are charged to its owners. */
static void touch_pending(struct qprof_exact *exact, const uint32_t *owner, size_t *known)
{
    struct qprof_hierarchy *hierarchy = &exact->hierarchy;
    for (size_t first = 0; first < exact->pending; first += QPROF_TOUCHED_AT_ONCE) {
        size_t left = exact->pending - first;
        size_t queued = hierarchy->queued;
        qprof_hierarchy_touch(hierarchy, exact->events + first,
                              left < QPROF_TOUCHED_AT_ONCE ? left : QPROF_TOUCHED_AT_ONCE);
        if (names_owners(exact))
            name_owners(exact, queued, owner, known);
        if (hierarchy->queued >= DRAIN_AT && is_time_to_drain(exact))
            drain_queue(exact);
    }
    exact->pending = 0;
}

void qprof_exact_drain(struct qprof_exact *exact)
{
    touch_pending(exact, NULL, NULL);
    drain_queue(exact);
}

/* Take a batch, or else an affine loop, along a route. Returns its non-temporal bytes. */
QPROF_INLINE int64_t take(struct qprof_exact *exact, const struct qprof_batch *batch,
                          const struct qprof_affine_loop *affine, const struct qprof_route *route,
                          const uint32_t *owner)
{
    struct qprof_hierarchy *hierarchy = &exact->hierarchy;
    struct qprof_unpacking unpacking = {route, hierarchy->slice_bits, hierarchy->cache[0]->plan.ways, 0};
    qprof_event *out = exact->events + exact->pending;
    out = batch ? hierarchy->kernels.unpack_batch(batch, &unpacking, out)
                : hierarchy->kernels.unpack_affine_loop(affine, &unpacking, out);
    exact->pending = (size_t)(out - exact->events);
    size_t known = 0;
    /* Drains must be as long whether they name owners or not, or the sample would lean. */
    if (exact->pending >= QPROF_TOUCHED_AT_ONCE / 2 || names_owners(exact) || exact->owner_sample)
        touch_pending(exact, owner, &known);
    if (owner && names_owners(exact))
        find_owner(exact, owner, &known, batch->count);
    return unpacking.streamed << hierarchy->line_doublings;
}

/* Returns whether there are non-temporal stores for an observer to see. */
QPROF_INLINE bool model(struct qprof_exact *exact, const struct qprof_batch *batch,
                        const struct qprof_affine_loop *affine)
{
    int64_t streamed = take(exact, batch, affine, exact->route, batch ? batch->owner : NULL);
    if (exact->second_route)
        take(exact, batch, affine, exact->second_route, NULL);
    if (streamed == 0 || exact->mode != QPROF_COUNTING)
        return false;
    exact->total[QPROF_TRAFFIC_RAM] += streamed;
    exact->total[QPROF_TRAFFIC_RAM_WRITE] += streamed;
    const struct qprof_observer *observer = exact->observers;
    while (observer && !observer->see_streamed)
        observer = observer->next;
    return observer != NULL;
}

static void show_streamed(const struct qprof_exact *exact, uint64_t address, int64_t bytes, uint32_t owner)
{
    const unsigned doublings = exact->hierarchy.line_doublings;
    for (const struct qprof_observer *observer = exact->observers; observer && bytes;
         observer = observer->next)
        if (observer->see_streamed)
            observer->see_streamed(observer->data, address << doublings, bytes << doublings, owner);
}

void qprof_exact_batch(struct qprof_exact *exact, const struct qprof_batch *batch)
{
    uint32_t owner = exact->owner;
    exact->accesses += (int64_t)batch->count;
    if (!model(exact, batch, NULL))
        return;
    for (size_t i = 0; i < batch->count; i++) {
        owner = batch->owner && batch->owner[i] ? batch->owner[i] : owner;
        show_streamed(exact, batch->address[i], qprof_streamed_bytes(batch->kind[i]), owner);
    }
}

void qprof_exact_affine_loop(struct qprof_exact *exact, const struct qprof_affine_loop *affine)
{
    exact->accesses += (int64_t)(affine->trips * affine->stream_count);
    if (affine->owner)
        exact->owner = affine->owner;
    if (!model(exact, NULL, affine))
        return;
    for (unsigned i = 0; i < affine->stream_count; i++)
        show_streamed(exact, affine->streams[i].address,
                      qprof_streamed_bytes(affine->streams[i].kind) * (int64_t)affine->trips, exact->owner);
}

void qprof_exact_clear_lines(struct qprof_exact *exact)
{
    struct qprof_hierarchy *hierarchy = &exact->hierarchy;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        if (qprof_is_flowing(hierarchy, flow) || exact->mode == QPROF_TOPPING_UP)
            memset(hierarchy->lines[flow], 0, sizeof hierarchy->lines[flow]);
    hierarchy->written = hierarchy->allocated = hierarchy->flowing = 0;
    exact->accesses = 0;
}

void qprof_exact_settle(struct qprof_exact *exact)
{
    const struct qprof_hierarchy *hierarchy = &exact->hierarchy;
    const int64_t line_bytes = qprof_hierarchy_line_bytes(hierarchy);
    if (exact->accesses == 0)
        return;
    qprof_exact_drain(exact);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        if (qprof_is_flowing(hierarchy, flow))
            exact->total[flow] += line_bytes * qprof_sum_of(hierarchy->lines[flow], QPROF_SLICES);
    exact->total[QPROF_TRAFFIC_RAM_WRITE] += line_bytes * hierarchy->written;
    exact->total[QPROF_TRAFFIC_ALLOCATE] += line_bytes * hierarchy->allocated;
    qprof_exact_clear_lines(exact);
}
