#include "cache/model.h"

#include <errno.h>
#include <string.h>

#include "cache/footprint.h"
#include "cache/hierarchy.h"
#include "cache/layout.h"
#include "cache/system.h"

struct qprof_model {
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
    uint32_t owner;
    int64_t streamed;
    double distinct;
    struct qprof_footprint footprint;
    struct qprof_hierarchy hierarchy;
};

int qprof_model_new(const struct qprof_geometry *geometry, const struct qprof_model_options *options,
                    struct qprof_model **out)
{
    struct qprof_model *model = qprof_pages_new(sizeof *model);
    int error = model ? qprof_layout_init(&model->layout, geometry, options->node_rank, options->node_ranks)
                      : -ENOMEM;
    if (error)
        qprof_pages_free(model, sizeof *model);
    *out = error ? NULL : model;
    return error;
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
    qprof_layout_destroy(&model->layout);
    qprof_pages_free(model, sizeof *model);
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
    struct qprof_hierarchy *hierarchy = &core->hierarchy;
    memset(hierarchy, 0, offsetof(struct qprof_hierarchy, owner));
    core->distinct = 0;
    core->streamed = 0;
    memcpy(hierarchy->cache, model->layout.of_core[core->place], sizeof hierarchy->cache);
    hierarchy->slice_bits = model->layout.slice_bits;
    hierarchy->serve = qprof_cache_serve;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        hierarchy->serve = qprof_cache_serve_avx2;
#endif
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
            hierarchy->weight[flow][slice] = QPROF_LINE_BYTES;
    return 0;
}

static void drain(struct qprof_core *core)
{
    core->distinct +=
        qprof_footprint_add(&core->footprint, core->hierarchy.queue, core->hierarchy.queued, UINT64_MAX);
    qprof_hierarchy_drain(&core->hierarchy);
}

void qprof_core_leave(struct qprof_core *core)
{
    drain(core);
    qprof_system_lock(&core->model->lock);
    core->model->threads_on[core->place]--;
    core->taken = false;
    qprof_system_unlock(&core->model->lock);
}

static inline void add_access(struct qprof_core *core, uint64_t address, uint8_t kind)
{
    static const uint64_t flags[] = {0, QPROF_DIRTY | QPROF_EVENT_FOR_STORE, QPROF_DIRTY,
                                     QPROF_EVENT_DISCARD};
    struct qprof_hierarchy *hierarchy = &core->hierarchy;
    uint64_t extra = kind & QPROF_ACCESS_SIZE_MASK;
    if (kind >= QPROF_ACCESS_STREAM) {
        core->streamed += (int64_t)extra + 1;
        if (hierarchy->by_owner) {
            hierarchy->by_owner[core->owner][QPROF_TRAFFIC_RAM] += (int64_t)extra + 1;
            hierarchy->by_owner[core->owner][QPROF_TRAFFIC_RAM_WRITE] += (int64_t)extra + 1;
        }
    }
    for (uint64_t line = address >> QPROF_LINE_BITS; line <= (address + extra) >> QPROF_LINE_BITS; line++) {
        qprof_event event = qprof_event_of_line(line, hierarchy->slice_bits) | flags[kind >> 6];
        uint32_t *newest = &hierarchy->newest[qprof_event_slice(event)];
        if (kind < QPROF_ACCESS_STREAM && (*newest == (uint32_t)event || *newest == ((uint32_t)event | 1)))
            continue;
        *newest = kind < QPROF_ACCESS_STREAM ? (uint32_t)event : 0;
        hierarchy->owner[hierarchy->queued] = core->owner;
        hierarchy->queue[hierarchy->queued] = event | (uint64_t)hierarchy->queued << QPROF_EVENT_ORIGIN_SHIFT;
        if (++hierarchy->queued == QPROF_QUEUE_LENGTH)
            drain(core);
    }
}

void qprof_core_batch(struct qprof_core *core, const struct qprof_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->owner && batch->owner[i])
            core->owner = batch->owner[i];
        add_access(core, batch->address[i], batch->kind[i]);
    }
}

void qprof_core_sweep(struct qprof_core *core, const struct qprof_sweep *sweep)
{
    if (sweep->owner)
        core->owner = sweep->owner;
    for (uint64_t trip = 0; trip < sweep->trips; trip++)
        for (const struct qprof_stream *s = sweep->streams; s < sweep->streams + sweep->stream_count; s++)
            add_access(core, s->address + trip * (uint64_t)s->stride, s->kind);
}

void qprof_core_pause(struct qprof_core *core)
{
    drain(core);
}

void qprof_core_resume(struct qprof_core *core)
{
    (void)core;
}

void qprof_core_mark(struct qprof_core *core, uint64_t site, bool all_threads)
{
    (void)site;
    (void)all_threads;
    drain(core);
    qprof_footprint_clear(&core->footprint);
}

void qprof_core_read(struct qprof_core *core, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    drain(core);
    memset(traffic, 0, QPROF_TRAFFIC_COUNT * sizeof *traffic);
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
            traffic[flow] += QPROF_LINE_BYTES * core->hierarchy.lines[flow][slice];
    traffic[QPROF_TRAFFIC_RAM] += core->streamed;
    traffic[QPROF_TRAFFIC_RAM_WRITE] += core->streamed;
    traffic[QPROF_TRAFFIC_FOOTPRINT] = (int64_t)(core->distinct * QPROF_LINE_BYTES);
}

void qprof_core_charge_owners(struct qprof_core *core, int64_t (*by_owner)[QPROF_FLOWS])
{
    drain(core);
    core->hierarchy.by_owner = by_owner;
}
