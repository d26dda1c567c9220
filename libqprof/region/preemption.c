#include "region/preemption.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/proc.h"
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

/* Its CPU time may be a scheduler's tick behind, which only makes the next time_off_core() too short. */
static struct qprof_preemption_state read_thread(const struct qprof_preemption_state *last, uint64_t ticks)
{
    struct qprof_preemption_state now = {.ticks = ticks, .delay = last->delay};
    struct rusage usage = {0};

    now.nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_MONOTONIC_RAW);
    getrusage(RUSAGE_THREAD, &usage);
    now.cpu_nanoseconds = qprof_usage_nanoseconds(&usage);
    now.sleeps = usage.ru_nvcsw;
    now.switches = usage.ru_nivcsw;
    if (!last->ticks || now.sleeps != last->sleeps || now.switches != last->switches)
        now.delay = qprof_run_delay(0);
    now.charged_delay = now.delay;
    return now;
}

/* A thread that never slept was preempted whenever it was off its core, which covers what a hypervisor took.
 * Otherwise only the run queues know. */
struct qprof_preemption qprof_preemption_check(struct qprof_preemption_state *state, uint64_t now)
{
    int saved_errno = errno;
    struct qprof_preemption_state last = *state;
    struct qprof_preemption found = {0};

    *state = read_thread(&last, now);
    int64_t elapsed = state->nanoseconds - last.nanoseconds;
    bool has_delay = last.ticks && last.delay >= 0 && state->delay >= 0, slept = state->sleeps != last.sleeps;
    int64_t waited = has_delay ? charge_delay(&last, state) : 0;
    if (state->delay < 0 || last.delay < 0 || (last.ticks && !slept && elapsed > LONG_NANOSECONDS)) {
        int64_t off = time_off_core(&last, state);
        found.guessed = slept;
        waited =
            slept ? MIN(off, (state->switches - last.switches) * QPROF_SLICE_NANOSECONDS) : MAX(off, waited);
    }
    if (last.ticks)
        found.ticks = qprof_share_of(qprof_ticks_between(last.ticks, now), waited, elapsed);

    uint64_t cost = qprof_ticks_between(now, qprof_ticks());
    state->due = now + (cost < MOST_COST_TICKS ? MAX(COST_PARTS * cost, PERIOD_TICKS) : PERIOD_TICKS);
    errno = saved_errno;
    return found;
}
