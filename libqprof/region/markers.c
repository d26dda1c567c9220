#include "region/markers.h"

#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/guest.h"
#include "profile/profile.h"
#include "region/host.h"
#include "region/live.h"
#include "region/records.h"
#include "region/run.h"
#include "region/wide_names.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((cold, noinline))

enum {
    COST_ROUNDS = 4,
    COST_PAIRS = 16,
    MOST_CHECKS_AT_BEGIN = 3,
};

/* Stands in for a thread whose markers are ignored. */
static struct qprof_marking_thread ignored = {.in_marker = true};

/* The one word of thread-local storage. glibc keeps spare room, so this model serves dlopen() too. */
static _Thread_local struct qprof_marking_thread *self __attribute__((tls_model("initial-exec")));

static pthread_key_t thread_end_key;
static const struct qprof_marking_thread *before_fork;

/* Time real markers, of the kind that the program is about to use, on a region that gets no row. */
static void measure_marker_cost(void)
{
    static const char name[] = "\tqprof's own markers";
    uint64_t least = UINT64_MAX;

    for (int round = 0; round < COST_ROUNDS; round++) {
        uint64_t began = qprof_ticks();
        for (int pair = 0; pair < COST_PAIRS; pair++) {
            qprof_mark_begin(name);
            qprof_mark_end(name);
        }
        uint64_t ticks = qprof_ticks() - began;
        least = ticks < least ? ticks : least;
    }
    struct qprof_tally *tally = qprof_tally_find(self, name);
    if (tally) {
        qprof_tally_reset(tally);
        qprof_records.marker_ticks = (double)least / COST_PAIRS;
    }
}

COLD struct qprof_marking_thread *first_marker(void)
{
    struct qprof_host_state host;

    self = &ignored;
    qprof_enter_as_guest(&host);
    struct qprof_marking_thread *thread = qprof_run_prepare() ? qprof_thread_claim() : NULL;
    bool recording = thread && pthread_setspecific(thread_end_key, thread) == 0;
    if (recording)
        self = thread;
    if (recording && thread == qprof_records.threads && !thread->tallies) {
        if (!qprof_records.traced)
            measure_marker_cost();
        qprof_run_start_partial_reports();
    }
    qprof_leave_as_guest(&host);
    return self;
}

/* The calling thread's record, or NULL if this marker is to be ignored. */
HOT struct qprof_marking_thread *enter(void)
{
    struct qprof_marking_thread *thread = self;

    if (RARELY(!thread))
        thread = first_marker();
    if (RARELY(thread->in_marker))
        return NULL;
    thread->in_marker = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

HOT void leave(struct qprof_marking_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->in_marker = false;
}

HOT uint64_t marker_ticks(void)
{
    return RARELY(qprof_records.source) ? qprof_rough_ticks() : qprof_ticks();
}

HOT struct qprof_tally *innermost(const struct qprof_marking_thread *thread)
{
    return thread->open_count ? thread->open[thread->open_count - 1] : NULL;
}

HOT const char *or_unnamed(const char *name)
{
    return RARELY(!name || !*name) ? "(unnamed)" : name;
}

COLD struct qprof_tally *tally_by_wide_text(struct qprof_marking_thread *thread, const char *name)
{
    char narrowed[QPROF_NARROWED_SIZE];

    return qprof_tally_get(thread, qprof_narrow_name(name, narrowed));
}

COLD struct qprof_tally *existing_tally(const struct qprof_marking_thread *thread, const char *name)
{
    char narrowed[QPROF_NARROWED_SIZE];

    return qprof_tally_find(thread, qprof_narrow_name(or_unnamed(name), narrowed));
}

__attribute__((noinline)) static struct qprof_tally *
tally_by_text(struct qprof_marking_thread *thread, struct qprof_tally **recent, const char *name)
{
    name = or_unnamed(name);
    if (RARELY((unsigned char)name[1] < ' ') && qprof_is_wide_name(name))
        return tally_by_wide_text(thread, name);
    if (*recent && strcmp((*recent)->name, name) == 0)
        return *recent;
    struct qprof_tally *tally = *recent = qprof_tally_get(thread, name);
    if (tally && tally->literal == tally->name && qprof_is_program_constant(name))
        tally->literal = name;
    return tally;
}

/* Most names are literals, and are known by their address alone. */
HOT struct qprof_tally *tally_named(struct qprof_marking_thread *thread, const char *name)
{
    uint64_t hash = (uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15);
    struct qprof_tally **recent = &thread->recent[hash >> (64 - QPROF_RECENT_BITS)];

    return RARELY(!*recent || (*recent)->literal != name) ? tally_by_text(thread, recent, name) : *recent;
}

/* Tell those who follow the innermost region that `changed` has opened or closed. */
HOT void announce_innermost(const struct qprof_marking_thread *thread, const struct qprof_tally *changed)
{
    const struct qprof_tally *now = innermost(thread);

    if (changed->process_wide)
        atomic_store_explicit(&qprof_records.enclosing, now ? now->region : NULL, memory_order_release);
    if (RARELY(changed->region->profile_number))
        qprof_profile_charge(now ? now->region->profile_number : 0, changed->process_wide);
}

/* Returns how many threads had the region open before. */
HOT unsigned change_open_threads(struct qprof_region *region, int change)
{
    if (!qprof_single_threaded())
        return atomic_fetch_add_explicit(&region->open_threads, change, memory_order_relaxed);
    unsigned before = atomic_load_explicit(&region->open_threads, memory_order_relaxed);
    atomic_store_explicit(&region->open_threads, before + change, memory_order_relaxed);
    return before;
}

HOT void note_open_threads(struct qprof_region *region, unsigned count)
{
    unsigned most = atomic_load_explicit(&region->most_open_threads, memory_order_relaxed);
    while (RARELY(count > most) && !atomic_compare_exchange_weak(&region->most_open_threads, &most, count))
        continue;
}

HOT void charge_innermost(struct qprof_marking_thread *thread, struct qprof_tally *tally, uint64_t now)
{
    if (tally)
        tally->innermost_ticks += qprof_ticks_between(thread->last_marker, now);
    thread->last_marker = now;
}

/* Charge the thread's latest wait for a core, and use of the kernel, to the first `count` of its open calls.
 * A brief wait may as well have come between the last check and the start of a call, so that charge is a
 * guess. */
COLD void check_preemption(struct qprof_marking_thread *thread, size_t count, uint64_t now)
{
    uint64_t last_check = thread->preemption.ticks;
    struct qprof_preemption found = qprof_preemption_check(&thread->preemption, now, thread->is_main);

    for (size_t i = 0; i < count; i++) {
        struct qprof_tally *tally = thread->open[i];
        if (tally->last_preempted == now) /* a recursive call */
            continue;
        tally->last_preempted = now;
        qprof_kernel_use_add(&tally->kernel, tally->process_wide ? &found.process : &found.own);
        tally->call_preempted_ticks += found.ticks;
        if (found.guessed || found.ticks < 2 * qprof_ticks_between(last_check, tally->began))
            tally->guessed_ticks += found.ticks;
    }
}

/* Returns the time at which the new call begins. The check itself may be preempted. */
COLD uint64_t check_before_call(struct qprof_marking_thread *thread, uint64_t now)
{
    for (int checks = 0; checks < MOST_CHECKS_AT_BEGIN && now >= thread->preemption.due; checks++) {
        check_preemption(thread, thread->open_count - 1, now);
        now = qprof_ticks();
    }
    return now;
}

/* The clock is read last, so that the call's time holds as little of the marker's as it can. */
HOT void begin_call(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_tally *outer = innermost(thread);

    thread->open[thread->open_count++] = tally;
    if (RARELY(tally->depth++)) {
        tally->call_recursions++;
        announce_innermost(thread, tally);
        charge_innermost(thread, outer, qprof_ticks());
        return;
    }
    tally->process_wide = thread->is_main && !qprof_in_parallel_region();
    announce_innermost(thread, tally);
    if (RARELY(qprof_records.live))
        qprof_live_begin(tally);
    if (RARELY(qprof_call_needs_counting(tally)))
        qprof_counting_begin(thread, tally);
    unsigned others = change_open_threads(tally->region, 1);
    note_open_threads(tally->region, others + 1);

    uint64_t now = marker_ticks();
    if (RARELY(now >= thread->preemption.due))
        now = check_before_call(thread, now);
    tally->began = now;
    tally->opened_first = others == 0;
    charge_innermost(thread, outer, now);
}

static void settle_declared(struct qprof_declared *declared, uint64_t ticks)
{
    if (!declared->given_in_call)
        return;
    declared->sum += declared->in_call;
    declared->ticks += ticks;
    declared->given = true;
    declared->in_call = 0;
    declared->given_in_call = false;
}

/* Returns the call's time on its core. That is a small difference of large times if the call is short, so it
 * is not allowed to pass for the fastest. */
COLD uint64_t settle_preemption(struct qprof_tally *tally, uint64_t ticks, uint64_t iterations)
{
    uint64_t running = qprof_ticks_between(tally->call_preempted_ticks, ticks);
    uint64_t least = qprof_histogram_least_ticks(&tally->histogram, iterations);

    tally->preempted_ticks += tally->call_preempted_ticks;
    tally->call_preempted_ticks = 0;
    return MIN(MAX(running, least), ticks);
}

HOT void record_call(struct qprof_tally *tally, uint64_t ticks)
{
    uint64_t iterations = tally->call_iterations;

    if (tally->process_wide) {
        tally->process_wide_ticks += ticks;
        if (RARELY(atomic_load_explicit(&tally->region->workers_iterations, memory_order_relaxed)))
            iterations += atomic_exchange(&tally->region->workers_iterations, 0);
    }
    tally->ticks += ticks;
    tally->calls += 1 + tally->call_recursions;
    tally->iterations += iterations;
    tally->call_recursions = tally->call_iterations = 0;
    uint64_t running =
        RARELY(tally->call_preempted_ticks) ? settle_preemption(tally, ticks, iterations) : ticks;
    if (!RARELY(qprof_records.traced)) /* nobody would read its bins, which are large */
        qprof_histogram_add(&tally->histogram, running, iterations);
    if (tally->declared_in_call) {
        tally->declared_in_call = false;
        settle_declared(&tally->declared_flops, ticks);
        settle_declared(&tally->declared_bytes, ticks);
    }
    if (RARELY(++tally->outermost_calls == tally->checkpoint_due))
        qprof_tally_checkpoint(tally);
}

/* Regions may overlap, so the call that ends need not be the last that began. */
COLD void move_to_top(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    size_t top = thread->open_count - 1, place = top;

    while (thread->open[place] != tally)
        place--;
    memmove(&thread->open[place], &thread->open[place + 1], (top - place) * sizeof(void *));
    thread->open[top] = tally;
}

HOT void end_call(struct qprof_marking_thread *thread, struct qprof_tally *tally, uint64_t now)
{
    bool outermost = --tally->depth == 0;

    if (RARELY(now >= thread->preemption.due))
        check_preemption(thread, thread->open_count, now);
    if (outermost && RARELY(qprof_call_was_counted(tally)))
        qprof_counting_end(thread, tally, now);
    charge_innermost(thread, innermost(thread), now);
    if (RARELY(innermost(thread) != tally))
        move_to_top(thread, tally);
    thread->open_count--;
    announce_innermost(thread, tally);
    if (RARELY(!outermost))
        return;
    bool closed_last = change_open_threads(tally->region, -1) == 1;
    tally->union_ticks += (closed_last ? now : 0) - (tally->opened_first ? tally->began : 0);
    record_call(tally, qprof_ticks_between(tally->began, now));
    if (RARELY(tally->live))
        qprof_live_update(tally, now);
}

const char *qprof_mark_begin(const char *name)
{
    struct qprof_marking_thread *thread = enter();
    if (!thread)
        return NULL;

    struct qprof_tally *tally = tally_named(thread, name);
    if (RARELY(!tally)) {
        leave(thread);
        return NULL;
    }
    if (RARELY(thread->open_count == thread->open_capacity) && !qprof_thread_grow(thread))
        tally->ignored_calls++;
    else
        begin_call(thread, tally);
    leave(thread);
    return tally->name;
}

COLD void end_without_call(struct qprof_tally *tally)
{
    const struct qprof_tally *inherited = before_fork ? qprof_tally_find(before_fork, tally->name) : NULL;

    if (tally->ignored_calls)
        tally->ignored_calls--;
    else if (!inherited || !inherited->depth)
        qprof_region_warn(tally->region, "was ended on a thread where it was not open, so that QPROF_END is "
                                         "ignored; check its spelling and its QPROF_BEGIN");
}

void qprof_mark_end(const char *name)
{
    struct qprof_marking_thread *thread = enter();
    if (!thread)
        return;

    uint64_t now = marker_ticks();
    struct qprof_tally *tally = tally_named(thread, name);
    if (tally && RARELY(!tally->depth || tally->ignored_calls))
        end_without_call(tally);
    else if (tally)
        end_call(thread, tally, now);
    if (RARELY(now >= atomic_load_explicit(&qprof_records.partial_report_due, memory_order_relaxed)))
        qprof_partial_report_at_marker(thread->open_count > 0);
    leave(thread);
}

void qprof_mark_iterations(long long trips)
{
    struct qprof_marking_thread *thread = trips > 0 ? enter() : NULL;
    if (!thread)
        return;

    struct qprof_region *enclosing;
    if (thread->open_count)
        innermost(thread)->call_iterations += trips;
    else if ((enclosing = qprof_records.enclosing))
        enclosing->workers_iterations += trips;
    leave(thread);
}

/* The comparisons are the quiet ones, which spring no trap on a NaN. */
static void declare(struct qprof_declared *declared, double figure)
{
    if (isfinite(figure) && isgreaterequal(figure, 0)) {
        declared->in_call += figure;
        declared->given_in_call = true;
    }
}

void qprof_mark_model(double flops, double ram_bytes)
{
    struct qprof_marking_thread *thread = enter();
    if (!thread)
        return;

    struct qprof_tally *tally = innermost(thread);
    struct qprof_region *enclosing = tally ? NULL : qprof_records.enclosing;
    if (enclosing)
        tally = tally_named(thread, enclosing->name);
    if (tally) {
        declare(&tally->declared_flops, flops);
        declare(&tally->declared_bytes, ram_bytes);
        tally->declared_in_call = true;
    }
    if (tally && enclosing) { /* the call is the main thread's, and will not end here */
        settle_declared(&tally->declared_flops, 0);
        settle_declared(&tally->declared_bytes, 0);
    }
    leave(thread);
}

void qprof_mark_reset(const char *name)
{
    struct qprof_marking_thread *thread = enter();
    if (!thread)
        return;

    struct qprof_tally *tally = existing_tally(thread, name);
    if (tally)
        qprof_tally_reset(tally);
    leave(thread);
}

long long qprof_mark_query(const char *name, double *seconds)
{
    struct qprof_marking_thread *thread = enter();
    const struct qprof_tally *tally = thread ? existing_tally(thread, name) : NULL;
    long long calls = tally ? (long long)tally->calls : 0;
    fenv_t floating_point;

    feholdexcept(&floating_point);
    if (seconds)
        *seconds = calls ? qprof_run_shown_seconds(tally->ticks) : 0;
    fesetenv(&floating_point);
    if (thread)
        leave(thread);
    return calls;
}

static void close_open_calls(struct qprof_marking_thread *thread, const char *problem)
{
    uint64_t now = qprof_ticks();

    while (thread->open_count) {
        struct qprof_tally *tally = innermost(thread);
        tally->ignored_calls = 0;
        tally->region->left_open = true;
        end_call(thread, tally, now);
        qprof_region_warn(tally->region, problem);
    }
}

static void end_thread(void *record)
{
    struct qprof_marking_thread *thread = record;

    if (thread != self) /* a forked child has left this record behind */
        return;
    self = &ignored;
    close_open_calls(thread, "was still open when its thread ended, and is measured up to then; add the "
                             "missing QPROF_END");
    qprof_thread_release(thread);
    self = NULL;
}

const struct qprof_marking_thread *qprof_own_records(void)
{
    return self && !self->in_marker ? self : NULL;
}

int qprof_markers_start(void)
{
    self = NULL;
    qprof_records_reset();
    return -pthread_key_create(&thread_end_key, end_thread);
}

void qprof_markers_restart(void)
{
    if (self)
        before_fork = self;
    self = NULL;
    qprof_records_reset();
}

void qprof_markers_finish(void)
{
    struct qprof_marking_thread *thread = self;

    self = &ignored;
    if (thread && !thread->in_marker)
        close_open_calls(thread,
                         "was still open at exit, and is measured up to then; add the missing QPROF_END");
    pthread_key_delete(thread_end_key); /* a plug-in with the static library in it is about to be unmapped */
}
