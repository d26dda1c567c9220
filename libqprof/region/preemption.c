#include "region/preemption.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/proc.h"
#include "region/host.h"
#include "report/contention.h"

enum {
    /* Checks are about 0.1 ms apart, or more if they would take over one part in this many of the time. */
    COST_PARTS = 32,
    PERIOD_TICKS = 1 << 18,
    MOST_COST_TICKS = 1 << 16, /* a check that takes longer was preempted */
    /* Less than this is what the readings themselves take. */
    SLACK_NANOSECONDS = 50000,
    /* Reading the CPU clock makes the scheduler end a spent time slice there and then, which would move
     * preemptions out of the calls. So it is read only after intervals that span several slices. */
    LONG_NANOSECONDS = 20000000,
    /* It is also read for this long after a sleep, whose length is what the thread's CPU time leaves. */
    SLEEPY_NANOSECONDS = 200000000,
    /* Faults, system calls and sleeps may lie in any of the short gaps since the last check. While there are
     * such, every marker checks, for no more than one part in this many of their time. */
    EARLY_COST_PARTS = 8,
    MOST_EARLY_CHECKS = 8,
    EARLY_TICKS = 512, /* which lets a marker finish */
    FAULT_NANOSECONDS = 1000,
};

/* The time since `last` that the thread was on no core. Some sandboxes advance the CPU clock in coarse steps,
 * which tell nothing. */
static int64_t time_off_core(const struct qprof_preemption_state *last, struct qprof_preemption_state *now)
{
    now->cpu_nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    int64_t off = now->nanoseconds - last->nanoseconds - (now->cpu_nanoseconds - last->cpu_nanoseconds);

    if (off < SLACK_NANOSECONDS)
        return 0;
    return (int64_t)qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID) > now->cpu_nanoseconds ? off : 0;
}

/* A wait during the check itself belongs to the next interval, as does whatever this one cannot hold. */
static int64_t charge_delay(const struct qprof_preemption_state *last, struct qprof_preemption_state *now)
{
    int64_t late = (int64_t)qprof_nanoseconds(CLOCK_MONOTONIC_RAW) - now->nanoseconds;
    int64_t delay = MAX(now->delay - last->charged_delay - (late > SLACK_NANOSECONDS ? late : 0), 0);

    delay = MIN(delay, now->nanoseconds - last->nanoseconds);
    now->charged_delay = last->charged_delay + delay;
    return delay;
}

/* The kernel's numbers for the caller's clocks that advance only at its ticks. */
static int64_t sampled_system_time(bool of_process)
{
    const clockid_t all = of_process ? -8 : -4, user = all + 1;
    int64_t in_user = (int64_t)qprof_nanoseconds(user);

    return (int64_t)qprof_nanoseconds(all) - in_user;
}

static struct qprof_kernel_reading read_kernel(const struct qprof_kernel_reading *last,
                                               const struct rusage *usage, bool of_process)
{
    int64_t cpu = qprof_usage_nanoseconds(usage);

    return (struct qprof_kernel_reading){
        .use.system = usage->ru_stime.tv_sec * INT64_C(1000000000) + usage->ru_stime.tv_usec * 1000,
        .use.faults = usage->ru_minflt + usage->ru_majflt,
        .use.sleeps = usage->ru_nvcsw,
        .use.grown_kibibytes = usage->ru_maxrss,
        .cpu = cpu,
        .sampled_system = cpu == last->cpu ? last->sampled_system : sampled_system_time(of_process),
    };
}

/* The usage's system time is the thread's lifelong share of any CPU time that has been noted since its last
 * tick, wherever that was spent. So a brief interval gets the ticks that fell in it instead. */
static struct qprof_kernel_use kernel_use_between(const struct qprof_kernel_reading *then,
                                                  const struct qprof_kernel_reading *now, int64_t asleep)
{
    int64_t system = now->cpu - then->cpu > LONG_NANOSECONDS ? now->use.system - then->use.system
                                                             : now->sampled_system - then->sampled_system;

    return (struct qprof_kernel_use){
        .system = MAX(system, 0),
        .faults = now->use.faults - then->use.faults,
        .sleeps = now->use.sleeps - then->use.sleeps,
        .grown_kibibytes = now->use.grown_kibibytes - then->use.grown_kibibytes,
        .asleep = asleep,
        .others_cpu = now->use.others_cpu - then->use.others_cpu,
    };
}

/* The kernel brings the caller's CPU time up to date for this, so the thread is read afterwards. */
static bool read_process(struct rusage *usage)
{
    return !qprof_single_threaded() && getrusage(RUSAGE_SELF, usage) == 0;
}

/* Its CPU time may be a scheduler's tick behind, which only makes the next time_off_core() too short. */
static struct qprof_preemption_state read_thread(const struct qprof_preemption_state *last, uint64_t ticks,
                                                 bool reads_process)
{
    struct qprof_preemption_state now = {.ticks = ticks, .delay = last->delay};
    struct rusage usage = {0}, all;

    now.nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_MONOTONIC_RAW);
    bool has_others = reads_process && read_process(&all);
    getrusage(RUSAGE_THREAD, &usage);
    now.cpu_nanoseconds = qprof_usage_nanoseconds(&usage);
    now.sleeps = usage.ru_nvcsw;
    now.switches = usage.ru_nivcsw;
    now.own = read_kernel(&last->own, &usage, false);
    now.process = has_others ? read_kernel(&last->process, &all, true) : now.own;
    now.process.use.others_cpu = has_others ? qprof_usage_nanoseconds(&all) - now.cpu_nanoseconds : 0;
    now.last_sleep = last->ticks && now.sleeps != last->sleeps ? now.nanoseconds : last->last_sleep;
    if (now.last_sleep && now.nanoseconds - now.last_sleep < SLEEPY_NANOSECONDS)
        now.cpu_nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    if (!last->ticks || now.sleeps != last->sleeps || now.switches != last->switches)
        now.delay = qprof_run_delay(0);
    now.charged_delay = now.delay;
    return now;
}

/* Two dear checks in a row were not preempted: the process has many threads. */
static void plan_next_check(const struct qprof_preemption_state *last, struct qprof_preemption_state *state,
                            const struct qprof_kernel_use *use)
{
    uint64_t done = qprof_ticks();
    state->cost = qprof_ticks_between(state->ticks, done);
    uint64_t cost = state->cost < MOST_COST_TICKS ? state->cost : MIN(state->cost, last->cost);
    int64_t to_place = MAX(use->system, use->faults * FAULT_NANOSECONDS) + use->asleep;
    uint64_t earned = qprof_share_of(qprof_ticks_between(last->ticks, state->ticks), to_place,
                                     state->nanoseconds - last->nanoseconds);

    state->credit = MIN(last->credit + earned / EARLY_COST_PARTS, MOST_EARLY_CHECKS * cost);
    bool early = state->cost < MOST_COST_TICKS && state->credit >= cost;
    state->credit -= early ? cost : 0;
    state->due = early ? done + EARLY_TICKS
                       : state->ticks + MAX(COST_PARTS * MIN(cost, MOST_COST_TICKS), PERIOD_TICKS);
}

/* A thread that never slept was preempted whenever it was off its core, which covers what a hypervisor took.
 * Otherwise only the run queues know. */
struct qprof_preemption qprof_preemption_check(struct qprof_preemption_state *state, uint64_t now,
                                               bool reads_process)
{
    int saved_errno = errno;
    struct qprof_preemption_state last = *state;
    struct qprof_preemption found = {0};

    *state = read_thread(&last, now, reads_process);
    int64_t elapsed = state->nanoseconds - last.nanoseconds;
    bool has_delay = last.ticks && last.delay >= 0 && state->delay >= 0, slept = state->sleeps != last.sleeps;
    int64_t waited = has_delay ? charge_delay(&last, state) : 0;
    if (state->delay < 0 || last.delay < 0 || (last.ticks && !slept && elapsed > LONG_NANOSECONDS)) {
        int64_t off = time_off_core(&last, state);
        found.guessed = slept;
        waited =
            slept ? MIN(off, (state->switches - last.switches) * QPROF_SLICE_NANOSECONDS) : MAX(off, waited);
    }
    if (last.ticks) {
        int64_t off = elapsed - (state->cpu_nanoseconds - last.cpu_nanoseconds);
        int64_t asleep = slept ? MAX(off - waited, 0) : 0;
        found.ticks = qprof_share_of(qprof_ticks_between(last.ticks, now), waited, elapsed);
        found.own = kernel_use_between(&last.own, &state->own, asleep);
        found.process = kernel_use_between(&last.process, &state->process, asleep);
    }
    plan_next_check(&last, state, &found.own);
    errno = saved_errno;
    return found;
}
