
#include "trace/runtime/arrays.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/saving.h"
#include "trace/runtime/slow_clock.h"
#include "trace/runtime/variation.h"

static void mark(uint64_t site, bool all_threads)
{
    struct qprof_thread *thread = qprof_thread_in_markers();

    if (!thread || !thread->core)
        return;
    qprof_core_mark(thread->core, site, all_threads);
    qprof_sampling_mark(thread, site, all_threads);
}

static struct qprof_thread_work add_totals(struct qprof_trace_counts *sum, struct qprof_thread *thread)
{
    qprof_acquire(&thread->totals.lock);
    struct qprof_thread_work work = {thread->totals.counts.value[QPROF_TRACE_INSTRUCTIONS],
                                     thread->totals.counts.value[QPROF_TRACE_FLOPS]};
    for (int i = 0; i < QPROF_TRACE_COUNT; i++)
        sum->value[i] += thread->totals.counts.value[i];
    qprof_release(&thread->totals.lock);
    return work;
}

static void read_thread(struct qprof_trace_counts *out)
{
    struct qprof_thread *thread = qprof_thread_in_markers();

    *out = (struct qprof_trace_counts){0};
    if (thread) {
        qprof_collect(thread);
        add_totals(out, thread);
    }
}

static size_t read_process(struct qprof_trace_counts *out, struct qprof_thread_work *work, size_t capacity)
{
    *out = (struct qprof_trace_counts){0};
    qprof_collect_all(qprof_thread_in_markers());

    size_t count = qprof_thread_count();
    for (size_t i = 0; i < count; i++) {
        struct qprof_thread_work done = add_totals(out, qprof_thread_at(i));
        if (work && i < capacity)
            work[i] = done;
    }
    return count;
}

static void add_lines(struct qprof_footprint *footprint, bool all_threads)
{
    struct qprof_thread *thread = qprof_thread_in_markers();

    if (all_threads && !qprof_process.failure)
        qprof_model_add_lines(qprof_process.model, footprint);
    else if (thread && thread->core)
        qprof_core_add_lines(thread->core, footprint);
}

static const char *failure(void)
{
    return qprof_process.failure;
}

static void charge_to(uint32_t region, bool all_threads)
{
    struct qprof_thread *thread = qprof_thread_in_markers();

    if (!thread || !qprof_process.profiles_blocks)
        return;
    if (all_threads) {
        qprof_collect_all(thread);
        qprof_profile_set_process_region(region);
    }
    qprof_collect(thread);
    thread->totals.region = region;
}

static void visit_blocks(void (*visit)(const struct qprof_block_profile *block, void *data), void *data)
{
    struct qprof_thread *thread = qprof_thread_in_markers();

    if (!qprof_process.profiles_blocks)
        return;
    if (thread)
        qprof_stretch_end(thread);
    qprof_collect_all(thread);
    qprof_profile_visit(visit, data);
}

static void visit_shares(const struct qprof_share_visitor *visitor, void *data)
{
    qprof_collect_all(qprof_thread_in_markers());
    qprof_paths_visit(visitor, data);
    qprof_arrays_visit(visitor, data);
}

static void on_sudden_end(void (*finish)(void))
{
    qprof_process.on_sudden_end = finish;
}

static void on_exec(void (*note)(long pid))
{
    qprof_process.on_exec = note;
}

static double shown_seconds(double seconds)
{
    qprof_note_variation();
    return qprof_process.recount ? qprof_slow_duration(seconds) : seconds;
}

struct qprof_tracer qprof_readings = {
    .mark = mark,
    .read_thread = read_thread,
    .read_process = read_process,
    .add_lines = add_lines,
    .failure = failure,
    .charge_to = charge_to,
    .visit_shares = visit_shares,
    .visit_blocks = visit_blocks,
    .visit_stretches = qprof_stretches_visit,
    .on_sudden_end = on_sudden_end,
    .on_exec = on_exec,
    .shown_seconds = shown_seconds,
    .save_to = qprof_saving_start,
};
