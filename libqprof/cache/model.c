#include "cache/model.h"

#include <errno.h>

#include "base/system.h"
#include "cache/layout.h"
#include "cache/pace.h"
#include "cache/reciprocal.h"
#include "cache/sampler.h"

enum {
    LONG_COLUMN = 128,
    LOOK_BACK = 8, /* accesses searched for an earlier touch of a line */
};

struct qprof_model {
    struct qprof_model_options options;
    /* The last marker that holds for every thread. Each thread takes it up with its next access. */
    atomic_uint marks;
    _Atomic uint64_t site;

    /* The lines of all threads since that marker, as far as they have been read. */
    atomic_uint footprint_lock;
    struct qprof_footprint footprint;

    struct qprof_leaf_pool pool;
    struct qprof_pace pace;
    atomic_uint lock;
    struct qprof_core *cores;
    unsigned threads_on[QPROF_MAX_CORES];
    struct qprof_layout layout;
};

struct qprof_core {
    struct qprof_model *model;
    struct qprof_core *next;
    unsigned place;
    bool taken;
    struct qprof_site_room site_room;
    unsigned marks;
    uint64_t until_look;                /* accesses before the next one that the sampler wants to see */
    int64_t unpaced;                    /* accesses that the pace has not been told of */
    double earlier_lines, latest_lines; /* the sizes of its footprints before the last marker, and since */
    struct qprof_footprint
        set_aside; /* its lines between its own last marker and other threads' later ones */
    struct qprof_runner runner;
    struct qprof_sampler sampler;
};

int qprof_model_new(const struct qprof_geometry *geometry, const struct qprof_model_options *options,
                    struct qprof_model **out)
{
    struct qprof_model *model = qprof_pages_new(sizeof *model);
    int error = model ? qprof_layout_init(&model->layout, geometry, options->node_rank, options->node_ranks)
                      : -ENOMEM;
    if (!error)
        error = qprof_leaf_pool_init(&model->pool);
    if (error)
        qprof_pages_free(model, sizeof *model);
    *out = error ? NULL : model;
    if (error)
        return error;
    model->options = *options;
    model->pace.shared_lines = qprof_layout_last_level_lines(&model->layout);
    return 0;
}

void qprof_model_free(struct qprof_model *model)
{
    if (!model)
        return;
    while (model->cores) {
        struct qprof_core *core = model->cores;
        model->cores = core->next;
        qprof_pages_free(core, sizeof *core);
    }
    qprof_leaf_pool_destroy(&model->pool);
    qprof_layout_destroy(&model->layout);
    qprof_pages_free(model, sizeof *model);
}

void qprof_model_anchor(struct qprof_model *model, uint64_t image, uint64_t heap, uint64_t mappings)
{
    qprof_layout_anchor(&model->layout, image, heap, mappings);
}

static struct qprof_core *place_thread(struct qprof_model *model)
{
    unsigned place = 0;
    for (unsigned other = 1; other < model->layout.core_count; other++)
        if (model->threads_on[other] < model->threads_on[place])
            place = other;
    struct qprof_core *core = model->cores;
    while (core && (core->taken || core->place != place))
        core = core->next;
    if (!core) {
        if (qprof_layout_open(&model->layout, place) < 0 || !(core = qprof_pages_new(sizeof *core)))
            return NULL;
        core->next = model->cores;
        model->cores = core;
    }
    core->model = model;
    core->place = place;
    core->taken = true;
    core->site_room =
        (struct qprof_site_room){.first = model->threads_on[0] ? 1 : QPROF_SITES,
                                 .most = model->threads_on[place] ? QPROF_SITES_ON_SHARED_CORE : QPROF_SITES};
    model->threads_on[place]++;
    return core;
}

int qprof_core_join(struct qprof_model *model, struct qprof_core **out)
{
    qprof_system_lock(&model->lock);
    struct qprof_core *core = *out = place_thread(model);
    qprof_system_unlock(&model->lock);
    if (!core)
        return -ENOMEM;
    const struct qprof_layout *layout = &model->layout;
    qprof_feed_init(&core->sampler.feed, layout->of_core[core->place], layout->slice_bits,
                    !model->options.portable, &model->pool);
    qprof_sampler_init(&core->sampler, model->options.sampling && layout->slice_bits == QPROF_SLICE_BITS,
                       core->site_room);
    core->marks = 0;
    core->earlier_lines = core->latest_lines = 0;
    qprof_footprint_clear(&core->set_aside);
    qprof_pace_join(&model->pace, &core->runner);
    return 0;
}

void qprof_core_leave(struct qprof_core *core)
{
    qprof_sampler_stop(&core->sampler);
    qprof_hierarchy_destroy(&core->sampler.feed.hierarchy);
    qprof_pace_leave(&core->model->pace, &core->runner);
    qprof_system_lock(&core->model->lock);
    core->model->threads_on[core->place]--;
    core->taken = false;
    qprof_system_unlock(&core->model->lock);
}

/* Threads that repeat their work add nothing new, and then take no lock. */
static void publish_footprint(struct qprof_core *core)
{
    struct qprof_model *model = core->model;
    struct qprof_footprint *latest = &core->sampler.feed.footprint;

    if (!latest->has_grown)
        return;
    latest->has_grown = false;
    core->latest_lines = qprof_footprint_lines(latest);
    if (qprof_footprint_covers(&model->footprint, latest))
        return;
    qprof_system_lock(&model->footprint_lock);
    qprof_footprint_unite(&model->footprint, latest);
    qprof_system_unlock(&model->footprint_lock);
}

static void restart_footprint(struct qprof_core *core)
{
    const struct qprof_footprint *latest = &core->sampler.feed.footprint;

    core->earlier_lines += latest->has_grown ? qprof_footprint_lines(latest) : core->latest_lines;
    core->latest_lines = 0;
    qprof_footprint_clear(&core->sampler.feed.footprint);
}

static inline void follow_marks(struct qprof_core *core)
{
    unsigned marks = atomic_load_explicit(&core->model->marks, memory_order_acquire);
    if (__builtin_expect(marks != core->marks, 0)) {
        core->marks = marks;
        qprof_sampler_mark(&core->sampler, atomic_load_explicit(&core->model->site, memory_order_relaxed));
        qprof_footprint_unite(&core->set_aside, &core->sampler.feed.footprint);
        restart_footprint(core);
        core->runner.fresh = true;
    }
}

static inline void advance(struct qprof_core *core, uint64_t accesses)
{
    core->until_look -= accesses;
    qprof_sampler_advance(&core->sampler, (int64_t)accesses);
    core->unpaced += (int64_t)accesses;
    if (core->sampler.feed.pressure > 0 || core->unpaced >= QPROF_WATCH_STEP) {
        qprof_pace_advance(&core->model->pace, &core->runner, core->unpaced, core->sampler.feed.pressure);
        core->unpaced = core->sampler.feed.pressure = 0;
    }
}

static inline void add_look(struct qprof_looks *looks, uint64_t address, uint8_t kind, bool new_line)
{
    looks->count++;
    looks->bytes += (kind & QPROF_ACCESS_SIZE_MASK) + 1;
    looks->address[looks->new_lines] = address;
    looks->new_lines += new_line;
}

static bool is_new_line(const uint64_t *address, size_t at)
{
    bool seen = false;
    if (at >= LOOK_BACK) {
#pragma GCC unroll 8
        for (size_t back = 1; back <= LOOK_BACK; back++)
            seen |= (address[at - back] ^ address[at]) < QPROF_LINE_BYTES;
        return !seen;
    }
    for (size_t before = 0; before < at; before++)
        seen |= (address[before] ^ address[at]) < QPROF_LINE_BYTES;
    return !seen;
}

static void look_at_batch(struct qprof_core *core, const struct qprof_batch *batch)
{
    struct qprof_looks looks;
    looks.count = looks.bytes = looks.new_lines = 0;
    size_t at = core->until_look;
    for (; at < batch->count; at += qprof_sampler_next_look(&core->sampler))
        add_look(&looks, batch->address[at], batch->kind[at], is_new_line(batch->address, at));
    core->until_look = at;
    qprof_sampler_look(&core->sampler, &looks);
}

static inline void take_batch(struct qprof_core *core, const struct qprof_batch *batch)
{
    if (core->until_look < batch->count)
        look_at_batch(core, batch);
    qprof_feed_batch(&core->sampler.feed, batch);
    advance(core, batch->count);
}

void qprof_core_batch(struct qprof_core *core, const struct qprof_batch *batch)
{
    follow_marks(core);
    for (size_t first = 0; first < batch->count; first += QPROF_CHUNK) {
        size_t left = batch->count - first;
        take_batch(core, &(struct qprof_batch){batch->address + first, batch->kind + first,
                                               batch->owner ? batch->owner + first : NULL,
                                               left < QPROF_CHUNK ? left : QPROF_CHUNK});
    }
}

static void look_at_affine_loop(struct qprof_core *core, const struct qprof_affine_loop *affine)
{
    const size_t width = affine->stream_count;
    struct qprof_looks looks;
    looks.count = looks.bytes = looks.new_lines = 0;
    size_t at = core->until_look;
    for (; at < affine->trips * width; at += qprof_sampler_next_look(&core->sampler)) {
        uint64_t trip = qprof_divide(at, qprof_reciprocal(width));
        const struct qprof_stream *stream = &affine->streams[at - trip * width];
        uint64_t stride = (uint64_t)stream->stride;
        uint64_t address = stream->address + trip * stride;
        add_look(&looks, address, stream->kind,
                 (trip == 0) | (((address - stride) ^ address) >= QPROF_LINE_BYTES));
        /* Such a stream stays in one slice. Showing more of it wakes the model before the loop, not in it. */
        if ((stride != 0) & (stride % (QPROF_SLICES * QPROF_LINE_BYTES) == 0) && affine->trips >= LONG_COLUMN)
            for (uint64_t i = 1; i <= QPROF_LOOKS_AT_COLUMN; i++)
                add_look(&looks, address + i * stride, stream->kind, true);
    }
    core->until_look = at;
    qprof_sampler_look(&core->sampler, &looks);
}

static inline void take_affine_loop(struct qprof_core *core, const struct qprof_affine_loop *affine)
{
    uint64_t count = affine->trips * affine->stream_count;
    if (core->until_look < count)
        look_at_affine_loop(core, affine);
    qprof_feed_affine_loop(&core->sampler.feed, affine);
    advance(core, count);
}

static void take_in_chunks(struct qprof_core *core, const struct qprof_affine_loop *affine)
{
    struct qprof_stream streams[QPROF_MAX_STREAMS];
    struct qprof_affine_loop chunk = {streams, affine->stream_count, affine->owner,
                                      QPROF_CHUNK / affine->stream_count};
    for (uint64_t first = 0; first < affine->trips; first += chunk.trips) {
        for (unsigned i = 0; i < affine->stream_count; i++) {
            streams[i] = affine->streams[i];
            streams[i].address += first * (uint64_t)streams[i].stride;
        }
        if (chunk.trips > affine->trips - first)
            chunk.trips = affine->trips - first;
        take_affine_loop(core, &chunk);
    }
}

void qprof_core_affine_loop(struct qprof_core *core, const struct qprof_affine_loop *affine)
{
    if (affine->trips == 0 || affine->stream_count == 0)
        return;
    follow_marks(core);
    if (affine->trips * affine->stream_count <= QPROF_CHUNK)
        take_affine_loop(core, affine);
    else
        take_in_chunks(core, affine);
}

void qprof_core_pause(struct qprof_core *core)
{
    qprof_feed_drain(&core->sampler.feed);
    qprof_pace_pause(&core->model->pace, &core->runner);
}

void qprof_core_poll(struct qprof_core *core)
{
    qprof_feed_drain(&core->sampler.feed);
    qprof_pace_poll(&core->model->pace, &core->runner);
}

void qprof_core_count_wakes(struct qprof_core *core, int count)
{
    core->model->pace.wakes_owed += count;
}

void qprof_core_resume(struct qprof_core *core)
{
    qprof_pace_resume(&core->model->pace, &core->runner);
}

void qprof_core_mark(struct qprof_core *core, uint64_t site, bool all_threads)
{
    struct qprof_model *model = core->model;
    if (all_threads) {
        if (model->footprint.used_count > 0) {
            qprof_system_lock(&model->footprint_lock);
            qprof_footprint_clear(&model->footprint);
            qprof_system_unlock(&model->footprint_lock);
        }
        atomic_store_explicit(&model->site, site, memory_order_relaxed);
        atomic_fetch_add_explicit(&model->marks, 1, memory_order_release);
    }
    core->marks = atomic_load_explicit(&model->marks, memory_order_relaxed);
    qprof_sampler_mark(&core->sampler, site);
    qprof_footprint_clear(&core->set_aside);
    restart_footprint(core);
    core->runner.fresh = true;
}

void qprof_core_read(struct qprof_core *core, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    qprof_sampler_read(&core->sampler, traffic);
    publish_footprint(core);
    traffic[QPROF_TRAFFIC_FOOTPRINT] =
        (int64_t)((core->earlier_lines + core->latest_lines) * QPROF_LINE_BYTES);
}

void qprof_core_add_lines(const struct qprof_core *core, struct qprof_footprint *footprint)
{
    qprof_footprint_unite(footprint, &core->sampler.feed.footprint);
    qprof_footprint_unite(footprint, &core->set_aside);
}

void qprof_model_add_lines(struct qprof_model *model, struct qprof_footprint *footprint)
{
    if (model->footprint.used_count == 0)
        return;
    qprof_system_lock(&model->footprint_lock);
    qprof_footprint_unite(footprint, &model->footprint);
    qprof_system_unlock(&model->footprint_lock);
}

void qprof_core_charge_owners(struct qprof_core *core, int64_t (*by_owner)[QPROF_FLOWS])
{
    int64_t traffic[QPROF_TRAFFIC_COUNT];
    qprof_core_read(core, traffic);
    struct qprof_owners *owners = &core->sampler.feed.hierarchy.owners;
    owners->table = by_owner;
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        owners->charged[flow] = (int64_t)(core->sampler.ledger.total[flow] * QPROF_LINE_BYTES);
}
