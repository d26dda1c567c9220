#include "cache/pace.h"

#include <stddef.h>

#include "cache/system.h"

enum {
    ACCESSES_PER_LINE = 16, /* that take about as long as moving one line */
    ROUNDS_PER_CACHE = 32,
    SHORTEST_ROUND = 2048, /* lines: below this, switching threads would cost more than running them */
    LIGHT_SHARE = 8,       /* a round that moves less than this part of its lines disturbs nobody */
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
    pace->running++;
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
    pace->running -= runner->running;
    count_members(pace, -1);
    release(pace);
}

void qprof_pace_pause(struct qprof_pace *pace, struct qprof_runner *runner)
{
    if (!runner->running)
        return;
    qprof_system_lock(&pace->lock);
    runner->running = false;
    pace->running--;
    release(pace);
}

void qprof_pace_resume(struct qprof_pace *pace, struct qprof_runner *runner)
{
    runner->fresh_rounds = QPROF_FRESH_ROUNDS;
    if (runner->running)
        return;
    qprof_system_lock(&pace->lock);
    runner->running = true;
    pace->running++;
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

static void end_round(struct qprof_pace *pace, struct qprof_runner *runner, bool heavy)
{
    qprof_system_lock(&pace->lock);
    runner->round = (lead(runner->round, pace->slowest) < 0 ? pace->slowest : runner->round) + 1;
    if (heavy)
        runner->delay = 0;
    bool some_are_paused = pace->running < pace->members;
    release(pace);
    if (!heavy)
        return;
    /* Threads that were just woken do not count as running until the host has scheduled them. */
    if (runner->fresh_rounds > 0 && some_are_paused)
        qprof_system_yield();
    runner->fresh_rounds -= runner->fresh_rounds > 0;
    wait_for_others(pace, runner);
}

void qprof_pace_advance(struct qprof_pace *pace, struct qprof_runner *runner, int64_t accesses, int64_t lines)
{
    int64_t length = atomic_load_explicit(&pace->round_lines, memory_order_relaxed);
    if (length == 0 || !runner->running)
        return;
    runner->accesses += accesses;
    runner->lines += lines;
    int64_t excess = runner->lines + runner->accesses / ACCESSES_PER_LINE - length;
    if (excess < 0)
        return;
    bool heavy = runner->lines >= length / LIGHT_SHARE;
    runner->lines = 0;
    runner->accesses = excess * ACCESSES_PER_LINE;
    end_round(pace, runner, heavy);
}
