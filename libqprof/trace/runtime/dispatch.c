#include "trace/runtime/dispatch.h"

#include "trace/runtime/blocks.h"
#include "trace/runtime/faults.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/signals.h"
#include "trace/runtime/slow_clock.h"

struct qprof_exit qprof_counted_miss_exit = {.kind = QPROF_EXIT_INDIRECT};
struct qprof_exit qprof_quiet_miss_exit = {.kind = QPROF_EXIT_INDIRECT, .quiet = true};
struct qprof_exit qprof_gate_exit = {.kind = QPROF_EXIT_INDIRECT};
struct qprof_exit qprof_marker_return_exit = {.kind = QPROF_EXIT_MARKER_RETURN};
struct qprof_exit qprof_fault_exit = {.kind = QPROF_EXIT_FAULT};

void qprof_enter_markers(struct qprof_thread *thread)
{
    thread->marker_caller = qprof_thread_pointer();
}

void qprof_leave_markers(struct qprof_thread *thread)
{
    thread->marker_caller = NULL;
}

struct qprof_thread *qprof_thread_in_markers(void)
{
    if (qprof_process.failure) /* the program may have taken the register that points to the thread */
        return NULL;
    struct qprof_thread *thread = qprof_current_thread();
    return thread->marker_caller == qprof_thread_pointer() ? thread : NULL;
}

static bool call_markers(struct qprof_thread *thread)
{
    uint64_t *return_address = qprof_return_address(&thread->cpu);

    qprof_settle(thread);
    qprof_enter_markers(thread);
    thread->marker_return = *return_address;
    *return_address = (uint64_t)qprof_marker_returned;
    thread->resume = (const void *)thread->pc;
    return false;
}

static bool detach(struct qprof_thread *thread)
{
    qprof_thread_retire(thread);
    qprof_signals_hand_back(thread);
    thread->resume = (const void *)thread->pc;
    return false;
}

static void discard_stale(struct qprof_block *block)
{
    qprof_acquire(&qprof_process.lock);
    qprof_discard_block(block);
    qprof_release(&qprof_process.lock);
}

/* Returns whether the thread goes on as quiet code. */
static bool handle(struct qprof_thread *thread, struct qprof_exit *exit)
{
    if (exit->block) {
        thread->pc = exit->pc;
        exit->used = true;
    }
    // NOLINTBEGIN(clang-analyzer-core.NullDereference): the kinds that use their block have one
    switch (exit->kind) {
    case QPROF_EXIT_STALE:
        discard_stale(exit->block);
        break;
    case QPROF_EXIT_LONG_AFFINE_LOOP:
        qprof_hand_over(thread);
        exit->block->fall_through->used = true;
        break;
    case QPROF_EXIT_SYSCALL:
        return qprof_run_syscall(thread, exit->quiet);
    case QPROF_EXIT_PAUSE:
        qprof_wait_point(thread, exit->quiet);
        break;
    case QPROF_EXIT_CLOCK_CALL:
        qprof_run_clock_call(thread, exit->block->system_call);
        break;
    case QPROF_EXIT_TIMESTAMP:
        qprof_change_timestamp(thread, qprof_slow_timestamp);
        break;
    case QPROF_EXIT_MARKER_RETURN:
        qprof_leave_markers(thread);
        thread->pc = thread->marker_return;
        break;
    case QPROF_EXIT_FAULT:
        return qprof_count_up_to_fault(thread);
    default:
        break;
    }
    // NOLINTEND(clang-analyzer-core.NullDereference)
    return exit->quiet;
}

/* Counts-only code leaves nothing by which to tell a spin loop. */
static bool is_watching(const struct qprof_thread *thread, bool quiet)
{
    return thread->stretches.watching || thread->sampling.glimpsing ||
           (thread->countdown.on && thread->spinning && !quiet);
}

static void resume_at(struct qprof_thread *thread, const uint8_t *code, bool counts_only)
{
    thread->resume = code;
    if (counts_only && thread->buffer.cursor > thread->buffer.start)
        qprof_empty_buffer(thread);
    if (counts_only)
        qprof_countdown_start(thread);
}

/* Set thread->resume to the translation of thread->pc, and spare `exit` the same search next time. */
static bool find_code(struct qprof_thread *thread, struct qprof_exit *exit, bool quiet)
{
    bool links = exit->kind == QPROF_EXIT_BRANCH && exit->pc == thread->pc && exit->quiet == quiet;
    bool watching = is_watching(thread, quiet), counts_only = thread->countdown.on;
    const uint8_t *known =
        links || watching || exit == &qprof_gate_exit ? NULL : qprof_lookup(thread, quiet, thread->pc);
    if (known) {
        resume_at(thread, known, counts_only);
        return true;
    }
    /* MPI moves messages with memcpy, and that is traffic, not polling. Only libc reaches it by a link. */
    bool moves_message = !links && thread->pc == qprof_process.memcpy_address;
    qprof_acquire(&qprof_process.lock);
    struct qprof_block *block = qprof_block_at(thread->pc, quiet && !moves_message, watching, counts_only);
    enum qprof_meeting meeting = block && !links && !quiet ? qprof_meeting_at(block) : QPROF_MEETING_NONE;
    if (block && links && block->watched == exit->block->watched &&
        block->counts_only == exit->block->counts_only)
        qprof_link(exit, block);
    else if (block && !links && !watching && meeting == QPROF_MEETING_NONE)
        qprof_lookup_add(thread, quiet, thread->pc, block->code);
    else if (meeting != QPROF_MEETING_NONE && !watching && exit != &qprof_gate_exit && qprof_gate_of(block))
        qprof_lookup_add(thread, quiet, thread->pc, block->gate);
    qprof_release(&qprof_process.lock);
    if (!block || !block->watched)
        qprof_stretch_end(thread);
    qprof_meet(thread, meeting);
    if (block)
        resume_at(thread, block->code, block->counts_only);
    return block != NULL;
}

static void catch_up(struct qprof_thread *thread, bool quiet)
{
    if (thread->totals.settled && quiet)
        return;
    if (thread->totals.settled)
        qprof_wake(thread);
    if (thread->totals.asked)
        qprof_publish(thread);
    else if (thread->buffer.cursor >= BUFFER_LIMIT)
        qprof_hand_over(thread);
}

/* The block has done nothing yet, and starts again. */
static bool prepare_block(struct qprof_thread *thread, const struct qprof_exit *exit)
{
    thread->pc = exit->pc;
    qprof_paths_update(thread);
    if (exit->kind == QPROF_EXIT_PATH)
        qprof_paths_fill(thread, exit->block);
    else
        qprof_allocation_begin(thread, exit->block->allocator);
    thread->resume = exit->block->code;
    return true;
}

bool qprof_dispatch(struct qprof_thread *thread, struct qprof_exit *exit)
{
    if (exit->kind == QPROF_EXIT_PATH || exit->kind == QPROF_EXIT_ALLOCATION)
        return prepare_block(thread, exit);
    qprof_countdown_stop(thread);
    if (thread->totals.settled && !exit->quiet && thread->core)
        qprof_wake(thread);
    qprof_stretch_leave(thread, exit);
    bool quiet = handle(thread, exit);
    qprof_paths_update(thread);
    qprof_allocation_check(thread);

    /* A pending signal waits for the marker's return, which is soon. */
    if (exit->kind == QPROF_EXIT_MARKER_CALL && !qprof_process.failure)
        return call_markers(thread);
    for (;;) {
        qprof_clear_interrupt(thread);
        if (qprof_process.failure)
            return detach(thread);
        if (thread->signals.pending) {
            qprof_stretch_end(thread);
            qprof_deliver_signal(thread, quiet);
            quiet = false;
            continue;
        }
        catch_up(thread, quiet);
        qprof_sampling_steer(thread, quiet);
        qprof_stretch_steer(thread, quiet);
        if (find_code(thread, exit, quiet))
            return true;
        if (!qprof_process.failure)
            qprof_raise_fetch_fault(thread);
    }
}
