#include "cache/lockstep.h"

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
static void release(struct qprof_lockstep *lockstep)
{
    const struct qprof_runner *last = NULL;
    for (const struct qprof_runner *runner = lockstep->runners; runner; runner = runner->next)
        if (is_awaited(runner) && (!last || lead(runner->round, last->round) < 0))
            last = runner;
    bool moved = last && last->round != lockstep->slowest;
    if (moved)
        lockstep->slowest = last->round;
    qprof_system_unlock(&lockstep->lock);
    if (moved && lockstep->waiting)
        qprof_system_wake(&lockstep->slowest);
}

static void count_members(struct qprof_lockstep *lockstep, int change)
{
    lockstep->members += change;
    int64_t lines =
        lockstep->shared_lines / ROUNDS_PER_CACHE / (lockstep->members > 1 ? lockstep->members - 1 : 1);
    lockstep->round_lines = lockstep->members < 2 ? 0 : lines > SHORTEST_ROUND ? lines : SHORTEST_ROUND;
}

void qprof_lockstep_join(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    qprof_system_lock(&lockstep->lock);
    *runner = (struct qprof_runner){.next = lockstep->runners, .running = true, .round = lockstep->slowest};
    lockstep->runners = runner;
    count_members(lockstep, 1);
    release(lockstep);
}

void qprof_lockstep_leave(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    qprof_system_lock(&lockstep->lock);
    struct qprof_runner **link = &lockstep->runners;
    while (*link != runner)
        link = &(*link)->next;
    *link = runner->next;
    count_members(lockstep, -1);
    release(lockstep);
}

static void stop_running(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    if (!runner->running)
        return;
    qprof_system_lock(&lockstep->lock);
    runner->running = false;
    release(lockstep);
}

void qprof_lockstep_pause(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    atomic_store_explicit(&runner->polling, false, memory_order_relaxed);
    stop_running(lockstep, runner);
}

void qprof_lockstep_poll(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    atomic_store_explicit(&runner->requests_seen[1], runner->requests_seen[0], memory_order_relaxed);
    atomic_store_explicit(&runner->requests_seen[0], lockstep->requests, memory_order_relaxed);
    atomic_store_explicit(&runner->polling, true, memory_order_relaxed);
    stop_running(lockstep, runner);
}

void qprof_lockstep_resume(struct qprof_lockstep *lockstep, struct qprof_runner *runner)
{
    runner->fresh = true;
    if (runner->running)
        return;
    qprof_system_lock(&lockstep->lock);
    runner->running = true;
    runner->round = lockstep->slowest + (lead(runner->round, lockstep->slowest) > 0);
    release(lockstep);
}

static void add_delay_to_late_threads(struct qprof_lockstep *lockstep, unsigned round, int64_t from,
                                      int64_t until)
{
    for (struct qprof_runner *other = lockstep->runners; other; other = other->next) {
        if (is_awaited(other) && lead(other->round, round) < 0 && until > other->delay_until) {
            other->delay += until - (from > other->delay_until ? from : other->delay_until);
            other->delay_until = until;
        }
    }
}

static void wait_for_others(struct qprof_lockstep *lockstep, const struct qprof_runner *runner)
{
    for (unsigned slowest; slowest = lockstep->slowest, lead(runner->round, slowest) > 1;) {
        int64_t start = qprof_system_nanoseconds();
        lockstep->waiting++;
        qprof_system_wait(&lockstep->slowest, slowest, NAP_NANOSECONDS);
        lockstep->waiting--;
        int64_t now = qprof_system_nanoseconds();
        /* Time in which the whole process stood still is nobody's fault. */
        int64_t until = now - start < NAP_NANOSECONDS ? now : start + NAP_NANOSECONDS;
        qprof_system_lock(&lockstep->lock);
        add_delay_to_late_threads(lockstep, runner->round, start, until);
        release(lockstep);
    }
}

/* A thread that has polled twice since the request has seen all that came before it, and still waits. */
static bool have_all_answered(struct qprof_lockstep *lockstep, unsigned request, bool give_up)
{
    qprof_system_lock(&lockstep->lock);
    bool all = lockstep->wakes_owed <= 0;
    for (struct qprof_runner *other = lockstep->runners; other; other = other->next) {
        if (!other->running && other->polling && lead(other->requests_seen[1], request) < 0) {
            other->polling = !give_up;
            all = false;
        }
    }
    /* The kernel and other processes wake threads too, unannounced. */
    if (give_up || (all && lockstep->wakes_owed < 0))
        lockstep->wakes_owed = 0;
    qprof_system_unlock(&lockstep->lock);
    return all || give_up;
}

/* Threads that a barrier has let go do not count as running until the host has scheduled them. */
static void await_check_ins(struct qprof_lockstep *lockstep)
{
    unsigned request = ++lockstep->requests;
    int64_t deadline = qprof_system_nanoseconds() + PATIENCE_NANOSECONDS;
    for (int tries = 0; !have_all_answered(lockstep, request, qprof_system_nanoseconds() > deadline);
         tries++) {
        if (tries < YIELDS)
            qprof_system_yield();
        else
            qprof_system_wait(&lockstep->requests, lockstep->requests, SHORT_NAP_NANOSECONDS);
    }
}

static void end_rounds(struct qprof_lockstep *lockstep, struct qprof_runner *runner, unsigned rounds,
                       bool heavy)
{
    if (heavy && runner->fresh) {
        runner->fresh = false;
        await_check_ins(lockstep);
    }
    qprof_system_lock(&lockstep->lock);
    runner->round = (lead(runner->round, lockstep->slowest) < 0 ? lockstep->slowest : runner->round) + rounds;
    if (heavy)
        runner->delay = 0;
    release(lockstep);
    if (heavy)
        wait_for_others(lockstep, runner);
}

void qprof_lockstep_advance(struct qprof_lockstep *lockstep, struct qprof_runner *runner, int64_t accesses,
                            int64_t lines)
{
    int64_t length = atomic_load_explicit(&lockstep->round_lines, memory_order_relaxed);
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
    end_rounds(lockstep, runner, (unsigned)(progress / (length * ACCESSES_PER_LINE)), heavy);
}
