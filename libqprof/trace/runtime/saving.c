#include "trace/runtime/saving.h"

#include "base/system.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/signals.h"

enum {
    /* Work since the last system call is tidying up if it is within this and a share of the total. */
    TIDYING_INSTRUCTIONS = 200000,
    TIDYING_PARTS = 200,
};

static struct qprof_saving places;
static long process;
static int64_t started, resumed;

/* Descendants' work that the main thread has been charged with, and that it saw before its system call. */
static struct qprof_thread_work charged, seen;

static struct qprof_thread_work descendants_work(void)
{
    return (struct qprof_thread_work){places.own->instructions, places.own->flops};
}

bool qprof_is_saving(void)
{
    return places.ancestors[0] != NULL;
}

void qprof_saving_stop(void)
{
    places = (struct qprof_saving){0};
}

void qprof_saving_add_threads(int count)
{
    if (places.work)
        places.work->working += count;
}

static void change_working(const struct qprof_thread *thread, int change)
{
    places.work->working += change;
    if (thread->tid != process)
        return;
    int64_t now = qprof_system_nanoseconds();
    places.work->nanoseconds = now - started;
    if (change < 0)
        places.work->busy_nanoseconds += now - resumed;
    resumed = now;
    for (int i = 0; i < QPROF_MAX_ANCESTORS && places.ancestors[i]; i++)
        places.ancestors[i]->working += change;
}

void qprof_saving_start(const struct qprof_saving *new_places)
{
    struct qprof_thread *thread = qprof_current_thread();

    places = *new_places;
    process = thread->tid;
    started = qprof_system_nanoseconds();
    charged = descendants_work();
    qprof_collect(thread);
    thread->totals.saved = thread->totals.counts;
    change_working(thread, 1);
    qprof_install_handlers();
}

/* Returns the instructions that were not yet saved. */
static int64_t save_slot(size_t slot)
{
    struct qprof_thread *thread = qprof_thread_at(slot);
    int64_t more[QPROF_TRACE_COUNT];

    qprof_acquire(&thread->totals.lock);
    for (int i = 0; i < QPROF_TRACE_COUNT; i++)
        more[i] = thread->totals.counts.value[i] - thread->totals.saved.value[i];
    thread->totals.saved = thread->totals.counts;
    qprof_release(&thread->totals.lock);

    for (int i = 0; i < QPROF_TRACE_COUNT; i++)
        if (more[i])
            places.work->counts[i] += more[i];
    places.work->thread_instructions[slot % QPROF_SAVED_THREADS] += more[QPROF_TRACE_INSTRUCTIONS];
    for (int i = 0; i < QPROF_MAX_ANCESTORS && places.ancestors[i]; i++) {
        places.ancestors[i]->instructions += more[QPROF_TRACE_INSTRUCTIONS];
        places.ancestors[i]->flops += more[QPROF_TRACE_FLOPS];
    }
    return more[QPROF_TRACE_INSTRUCTIONS];
}

/* A spin loop yields, and what it did in between may yet be dropped. */
static bool saves_at(uint64_t number)
{
    return qprof_is_saving() && number != SYS_sched_yield;
}

static int64_t save_all_threads(struct qprof_thread *thread)
{
    int64_t unsaved = 0;

    qprof_rest(thread);
    qprof_collect_all(thread);
    for (size_t slot = 0; slot < qprof_thread_count(); slot++)
        unsaved += save_slot(slot);
    return unsaved;
}

static bool ends_process(uint64_t number)
{
    return places.work && (number == SYS_exit_group || number == SYS_execve || number == SYS_execveat);
}

void qprof_save_before_syscall(struct qprof_thread *thread, uint64_t number)
{
    size_t slot = 0;

    if (places.own && thread->tid == process)
        seen = descendants_work();
    if (ends_process(number)) {
        save_all_threads(thread);
        places.work->caught_up = !qprof_process.failure;
    }
    if (!saves_at(number))
        return;
    while (qprof_thread_at(slot) != thread)
        slot++;
    qprof_settle(thread);
    qprof_collect(thread);
    save_slot(slot);
    change_working(thread, -1);
}

/* Work that arrives while the main thread computes is no reason for its time, unless it then reaps the child.
 * One that was killed at work never takes itself off the number of those that are working. */
static void charge_descendants(struct qprof_thread *thread, bool reaped)
{
    struct qprof_thread_work now = descendants_work(), from = reaped ? charged : seen;
    int64_t *totals = thread->totals.counts.value;

    if (!reaped && now.instructions == seen.instructions)
        return;
    qprof_acquire(&thread->totals.lock);
    totals[QPROF_TRACE_AWAITED_INSTRUCTIONS] += now.instructions - from.instructions;
    totals[QPROF_TRACE_AWAITED_FLOPS] += now.flops - from.flops;
    totals[QPROF_TRACE_AWAITED_UNSAVED] += reaped && places.own->working > 0;
    qprof_release(&thread->totals.lock);
    charged.instructions += now.instructions - from.instructions;
    charged.flops += now.flops - from.flops;
}

void qprof_save_after_syscall(struct qprof_thread *thread, uint64_t number, long result)
{
    if (ends_process(number))
        places.work->caught_up = false;
    if (saves_at(number))
        change_working(thread, 1);
    if (places.own && thread->tid == process)
        charge_descendants(thread,
                           (number == SYS_wait4 && result > 0) || (number == SYS_waitid && result == 0));
}

void qprof_save_at_fatal_signal(struct qprof_thread *thread, bool self_inflicted)
{
    if (!qprof_is_saving())
        return;
    int64_t unsaved = save_all_threads(thread);
    int64_t total = places.work->counts[QPROF_TRACE_INSTRUCTIONS];
    if (!self_inflicted && unsaved > TIDYING_INSTRUCTIONS + total / TIDYING_PARTS)
        return;
    places.work->caught_up = true;
    change_working(thread, -1);
    if (qprof_process.profiles_all && qprof_process.on_sudden_end && !self_inflicted) {
        qprof_enter_markers(thread);
        qprof_process.on_sudden_end();
    }
}
