#include "cache/pace.h"

#include <stddef.h>

#include "base/system.h"

enum {
    ACCESSES_PER_LINE = 16, /* that take about as long as moving one line */
    ROUNDS_PER_CACHE = 32,
    SHORTEST_ROUND = 2048, /* lines: below this, switching threads would cost more than running them */
    LIGHT_SHARE = 8,       /* a round that moves less than this part of its lines disturbs nobody */
    YIELDS = 16,
    SHORT_NAP_NANOSECONDS = 50000,
    NAP_NANOSECONDS = 20000000,
    PATIENCE_NANOSECONDS = 250000000,
};

static int lead(unsigned round, unsigned other)
{
    return (int)(round - other);
}

/* A thread that blocks unannounced, or computes in registers, holds the others up only once. */
static bool is_awaited(const struct qprof_runner *runner)
{
    return runner->running && runner->delay < PATIENCE_NANOSECONDS;
}

/* Publish the slowest round, and give up the lock. */
static void release(struct qprof_pace *pace)
{
    const struct qprof_runner *last = NULL;
    for (const struct qprof_runner *runner = pace->runners; runner; runner = runner->next)
        if (is_awaited(runner) && (!last || lead(runner->round, last->round) < 0))
            last = runner;
    bool moved = last && last->round != pace->slowest;
    if (moved)
        pace->slowest = last->round;
    qprof_system_unlock(&pace->lock);
    if (moved && pace->waiting)
        qprof_system_wake(&pace->slowest);
}

static void count_members(struct qprof_pace *pace, int change)
{
    pace->members += change;
    int64_t lines = pace->shared_lines / ROUNDS_PER_CACHE / (pace->members > 1 ? pace->members - 1 : 1);
    pace->round_lines = pace->members < 2 ? 0 : lines > SHORTEST_ROUND ? lines : SHORTEST_ROUND;
}

void qprof_pace_join(struct qprof_pace *pace, struct qprof_runner *runner)
{
    qprof_system_lock(&pace->lock);
    *runner = (struct qprof_runner){.next = pace->runners, .running = true, .round = pace->slowest};
    pace->runners = runner;
    count_members(pace, 1);
    release(pace);
}

void qprof_pace_leave(struct qprof_pace *pace, struct qprof_runner *runner)
{
    qprof_system_lock(&pace->lock);
    struct qprof_runner **link = &pace->runners;
    while (*link != runner)
        link = &(*link)->next;
    *link = runner->next;
    count_members(pace, -1);
    release(pace);
}

static void stop_running(struct qprof_pace *pace, struct qprof_runner *runner)
{
    if (!runner->running)
        return;
    qprof_system_lock(&pace->lock);
    runner->running = false;
    release(pace);
}

void qprof_pace_pause(struct qprof_pace *pace, struct qprof_runner *runner)
{
    atomic_store_explicit(&runner->polling, false, memory_order_relaxed);
    stop_running(pace, runner);
}

void qprof_pace_poll(struct qprof_pace *pace, struct qprof_runner *runner)
{
    atomic_store_explicit(&runner->calls_seen[1], runner->calls_seen[0], memory_order_relaxed);
    atomic_store_explicit(&runner->calls_seen[0], pace->roll_calls, memory_order_relaxed);
    atomic_store_explicit(&runner->polling, true, memory_order_relaxed);
    stop_running(pace, runner);
}

void qprof_pace_resume(struct qprof_pace *pace, struct qprof_runner *runner)
{
    runner->fresh = true;
    if (runner->running)
        return;
    qprof_system_lock(&pace->lock);
    runner->running = true;
    runner->round = pace->slowest + (lead(runner->round, pace->slowest) > 0);
    release(pace);
}

static void blame_laggards(struct qprof_pace *pace, unsigned round, int64_t from, int64_t until)
{
    for (struct qprof_runner *other = pace->runners; other; other = other->next) {
        if (is_awaited(other) && lead(other->round, round) < 0 && until > other->delay_until) {
            other->delay += until - (from > other->delay_until ? from : other->delay_until);
            other->delay_until = until;
        }
    }
}

static void wait_for_others(struct qprof_pace *pace, const struct qprof_runner *runner)
{
    for (unsigned slowest; slowest = pace->slowest, lead(runner->round, slowest) > 1;) {
        int64_t start = qprof_system_nanoseconds();
        pace->waiting++;
        qprof_system_wait(&pace->slowest, slowest, NAP_NANOSECONDS);
        pace->waiting--;
        int64_t now = qprof_system_nanoseconds();
        /* Time in which the whole process stood still is nobody's fault. */
        int64_t until = now - start < NAP_NANOSECONDS ? now : start + NAP_NANOSECONDS;
        qprof_system_lock(&pace->lock);
        blame_laggards(pace, runner->round, start, until);
        release(pace);
    }
}

/* A thread that has polled twice since the call has seen all that came before it, and still waits. */
static bool have_all_answered(struct qprof_pace *pace, unsigned call, bool give_up)
{
    qprof_system_lock(&pace->lock);
    bool all = pace->wakes_owed <= 0;
    for (struct qprof_runner *other = pace->runners; other; other = other->next) {
        if (!other->running && other->polling && lead(other->calls_seen[1], call) < 0) {
            other->polling = !give_up;
            all = false;
        }
    }
    /* The kernel and other processes wake threads too, unannounced. */
    if (give_up || (all && pace->wakes_owed < 0))
        pace->wakes_owed = 0;
    qprof_system_unlock(&pace->lock);
    return all || give_up;
}

/* Threads that a barrier has let go do not count as running until the host has scheduled them. */
static void call_roll(struct qprof_pace *pace)
{
    unsigned call = ++pace->roll_calls;
    int64_t deadline = qprof_system_nanoseconds() + PATIENCE_NANOSECONDS;
    for (int tries = 0; !have_all_answered(pace, call, qprof_system_nanoseconds() > deadline); tries++) {
        if (tries < YIELDS)
            qprof_system_yield();
        else
            qprof_system_wait(&pace->roll_calls, pace->roll_calls, SHORT_NAP_NANOSECONDS);
    }
}

static void end_rounds(struct qprof_pace *pace, struct qprof_runner *runner, unsigned rounds, bool heavy)
{
    if (heavy && runner->fresh) {
        runner->fresh = false;
        call_roll(pace);
    }
    qprof_system_lock(&pace->lock);
    runner->round = (lead(runner->round, pace->slowest) < 0 ? pace->slowest : runner->round) + rounds;
    if (heavy)
        runner->delay = 0;
    release(pace);
    if (heavy)
        wait_for_others(pace, runner);
}

void qprof_pace_advance(struct qprof_pace *pace, struct qprof_runner *runner, int64_t accesses, int64_t lines)
{
    int64_t length = atomic_load_explicit(&pace->round_lines, memory_order_relaxed);
    if (length == 0 || !runner->running)
        return;
    runner->accesses += accesses;
    runner->lines += lines;
    int64_t progress = runner->lines * ACCESSES_PER_LINE + runner->accesses;
    if (progress < length * ACCESSES_PER_LINE)
        return;
    bool heavy = runner->lines >= length / LIGHT_SHARE;
    runner->lines = 0;
    runner->accesses = progress % (length * ACCESSES_PER_LINE);
    end_rounds(pace, runner, (unsigned)(progress / (length * ACCESSES_PER_LINE)), heavy);
}
