#include "trace/runtime/progress.h"

#include "base/system.h"
#include "trace/runtime/process.h"
#include "trace/runtime/record.h"
#include "trace/runtime/tally.h"

enum {
    LONGEST_SPIN_TRIP = 256, /* instructions */
    SPIN_ROOM = 512,         /* entries, so that a thread is back on the model soon after its wait */
    STACK_REACH = 4096,
    COUNTERS_AT_ONCE = 16,
};

/* A thread answers within microseconds of running, or at the end of its current affine loop. */
static const int64_t longest_answer_nanoseconds = 30 * INT64_C(1000000000);

/* The thread does no counted work for now, but could start at any moment. */
static void step_aside(struct qprof_thread *thread)
{
    if (!thread->countdown.on)
        qprof_core_poll(thread->core);
    thread->paused = true;
}

static void resume_core(struct qprof_thread *thread)
{
    if (thread->paused && !thread->countdown.on)
        qprof_core_resume(thread->core);
    thread->paused &= thread->countdown.on;
}

void qprof_hand_over(struct qprof_thread *thread)
{
    if (thread->buffer.cursor > thread->buffer.start)
        resume_core(thread);
    thread->spinning = false;
    qprof_drain(thread);
}

void qprof_publish(struct qprof_thread *thread)
{
    int64_t traffic[QPROF_TRAFFIC_COUNT];

    qprof_hand_over(thread);
    qprof_core_read(thread->core, traffic);
    qprof_acquire(&thread->totals.lock);
    for (int i = 0; i < QPROF_TRAFFIC_COUNT; i++) {
        thread->totals.counts.value[QPROF_TRACE_TRAFFIC + i] += traffic[i] - thread->traffic_read[i];
        thread->traffic_read[i] = traffic[i];
    }
    thread->totals.counts.value[QPROF_TRACE_EVENTS + QPROF_TRACED_CRITICAL_SECTIONS] +=
        thread->unpublished_sections;
    thread->unpublished_sections = 0;
    thread->totals.has_published = true;
    qprof_release(&thread->totals.lock);
    if (thread->totals.asked)
        thread->totals.asked = false;
}

void qprof_settle(struct qprof_thread *thread)
{
    if (thread->totals.settled)
        return;
    qprof_publish(thread);
    qprof_reset_buffer(thread, 0); /* so counted code leaves at its first check, and the thread wakes */
    thread->totals.settled = true;
}

void qprof_rest(struct qprof_thread *thread)
{
    qprof_settle(thread);
    step_aside(thread);
}

void qprof_wake(struct qprof_thread *thread)
{
    thread->totals.settled = false;
    resume_core(thread);
}

/* Every marker looks at a counter for each block. */
typedef int64_t counter_pair __attribute__((vector_size(16), aligned(8), may_alias));

/* The first tally from `tally` on whose counter has moved, or `end`. */
static uint32_t next_moved(const struct qprof_thread *thread, uint32_t tally, uint32_t end)
{
    for (; tally + COUNTERS_AT_ONCE <= end; tally += COUNTERS_AT_ONCE) {
        counter_pair moved = {0};
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNTERS_AT_ONCE; i += 2)
            moved |= *(const counter_pair *)&thread->counter[tally + i] ^
                     *(const counter_pair *)&thread->collected[tally + i];
        if (moved[0] | moved[1])
            break;
    }
    while (tally < end && thread->counter[tally] == thread->collected[tally])
        tally++;
    return tally;
}

/* How often a tally's cost has been paid since it was last collected. */
static int64_t times_of(const struct qprof_thread *thread, uint32_t tally)
{
    int64_t moved = *(const volatile int64_t *)&thread->counter[tally] - thread->collected[tally];
    int32_t step = qprof_tally(tally)->step;

    return step > 1 ? moved / step : moved;
}

static void collect_locked(struct qprof_thread *thread, bool keep)
{
    uint32_t end = qprof_tally_count();

    for (uint32_t i = next_moved(thread, 1, end); i < end; i = next_moved(thread, i + 1, end)) {
        int64_t times = times_of(thread, i);
        thread->collected[i] += times * qprof_tally(i)->step;
        if (keep)
            qprof_add_cost(&thread->totals.counts, qprof_tally(i), times);
        if (keep && (qprof_tally(i)->block || thread->sampling.schedule))
            qprof_profile_counts(thread, qprof_tally(i), times);
    }
    if (keep && thread->totals.traffic_by_owner)
        qprof_profile_late_traffic(thread);
    if (keep && thread->sampling.schedule)
        qprof_sampling_collected(thread);
    thread->totals.has_published = false;
}

void qprof_collect(struct qprof_thread *thread)
{
    qprof_acquire(&thread->totals.lock);
    if (thread->totals.has_published)
        collect_locked(thread, true);
    qprof_release(&thread->totals.lock);
}

static bool stored_beyond_the_stack(struct qprof_thread *thread)
{
    uint64_t stack = *qprof_stack_pointer(&thread->cpu);

    for (size_t i = thread->buffer.start; i < thread->buffer.cursor; i++) {
        unsigned type = thread->buffer.kind[i] & QPROF_ACCESS_TYPE_MASK;
        bool on_stack = thread->buffer.address[i] - stack + STACK_REACH < 2 * STACK_REACH;
        if (thread->buffer.kind[i] == QPROF_KIND_RECORD &&
            ((const struct qprof_record *)thread->buffer.address[i])->type == QPROF_RECORD_WATCHED)
            continue;
        if (type == QPROF_ACCESS_STREAM || (type == QPROF_ACCESS_STORE && !on_stack)) /* records too */
            return true;
    }
    return false;
}

void qprof_empty_buffer(struct qprof_thread *thread)
{
    bool may_spin = thread->spinning && !stored_beyond_the_stack(thread);

    qprof_hand_over(thread);
    thread->spinning = may_spin;
}

static bool only_spun(struct qprof_thread *thread)
{
    struct qprof_trace_counts trip = {0};
    uint32_t end = qprof_tally_count();

    if (!thread->spinning || stored_beyond_the_stack(thread))
        return false;
    for (uint32_t i = next_moved(thread, 1, end); i < end; i = next_moved(thread, i + 1, end))
        qprof_add_cost(&trip, qprof_tally(i), times_of(thread, i));
    return trip.value[QPROF_TRACE_FLOPS] == 0 && trip.value[QPROF_TRACE_INSTRUCTIONS] <= LONGEST_SPIN_TRIP;
}

static bool drop_spin_trip(struct qprof_thread *thread)
{
    qprof_acquire(&thread->totals.lock);
    bool spun = only_spun(thread);
    if (spun)
        collect_locked(thread, false);
    qprof_release(&thread->totals.lock);
    return spun;
}

void qprof_wait_point(struct qprof_thread *thread, bool quiet)
{
    if (quiet) {
        qprof_rest(thread);
    } else {
        if (!drop_spin_trip(thread)) {
            qprof_publish(thread);
            qprof_collect(thread);
        }
        step_aside(thread);
        qprof_reset_buffer(thread, SPIN_ROOM);
        thread->spinning = true;
        thread->totals.asked = false;
    }
    /* Whatever it waits for is slower under the tracer, and may need this CPU. */
    qprof_syscall(SYS_sched_yield);
}

static void await_answer(struct qprof_thread *reader, const struct qprof_thread *thread)
{
    int64_t deadline = 0;

    while (thread->totals.asked && !thread->totals.settled && !qprof_process.failure) {
        if (reader)
            step_aside(reader);
        qprof_syscall(SYS_sched_yield);
        if (deadline == 0)
            deadline = qprof_system_nanoseconds() + longest_answer_nanoseconds;
        else if (qprof_system_nanoseconds() > deadline)
            qprof_give_up("a thread did not answer the tracer for 30 s, so its work cannot be placed; "
                          "if it was stopped, run again");
    }
}

void qprof_collect_all(struct qprof_thread *reader)
{
    size_t count = qprof_thread_count();

    for (size_t i = 0; i < count; i++) {
        struct qprof_thread *thread = qprof_thread_at(i);
        if (!thread->totals.settled) {
            thread->totals.asked = true;
            qprof_interrupt(thread);
        }
    }
    for (size_t i = 0; i < count; i++) {
        await_answer(reader, qprof_thread_at(i));
        qprof_collect(qprof_thread_at(i));
    }
}
