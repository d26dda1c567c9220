/* One traced thread. Translated code reaches this struct through the gs segment, which Linux programs
 * leave unused, so it needs no register and never touches the program's stack or its red zone. */
#ifndef QPROF_TRACE_RUNTIME_THREAD_H
#define QPROF_TRACE_RUNTIME_THREAD_H

#include <signal.h>
#include <stdalign.h>

#include "base/system.h"
#include "trace/runtime/layout.h"
#include "trace/runtime/zero_reads.h"
#include "trace/tracer.h"

enum qprof_register {
    QPROF_NO_REGISTER = -1,
    QPROF_RAX,
    QPROF_RCX,
    QPROF_RDX,
    QPROF_RBX,
    QPROF_RSP,
    QPROF_RBP,
    QPROF_RSI,
    QPROF_RDI,
    QPROF_R8,
    QPROF_R9,
    QPROF_R10,
    QPROF_R11,
    QPROF_R12,
    QPROF_R13,
    QPROF_R14,
    QPROF_R15,
    QPROF_REGISTER_COUNT,

    /* Between blocks, these two are the tracer's, and the program's values are in thread->reg. */
    QPROF_HOME_SCRATCH = QPROF_R10,
    QPROF_HOME_CURSOR = QPROF_R11,
};

enum {
    QPROF_MAX_THREADS = 16384,
    QPROF_MAX_TALLIES = 1 << 20,
    /* Code goes forward through at most a page and two blocks between checks of the buffer. */
    QPROF_BUFFER_ENTRIES = BUFFER_LIMIT + 32768,
    QPROF_STAGED_ENTRIES = 2048,
    QPROF_STACK_BYTES = 1 << 20,
    QPROF_SIGNAL_STACK_BYTES = 1 << 17,
};

/* Translated code leaves once the cursor reaches `entries`. Code that must keep the flags adds `negated`
 * and looks at the sign instead. */
struct qprof_limit {
    _Atomic int32_t entries, negated;
};

struct qprof_lookup_slot {
    _Atomic uint64_t inverted_target;
    const uint8_t *code;
};

/* A signal that the kernel has delivered to the tracer, and the program has yet to see. */
struct qprof_pending_signal {
    siginfo_t info;
    uint64_t blocked; /* the program's mask when it came; until delivery, all are blocked */
    uint64_t trap_number, error_code, fault_address;
    const struct qprof_block *block; /* where a fault happened */
    const struct qprof_fault_site *site;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): layout.h fixes the offsets
struct qprof_thread {
    /* The program's state while the tracer runs, and what translated code uses; see layout.h. */
    uint64_t reg[QPROF_REGISTER_COUNT];
    uint64_t flags;
    uint64_t pc;
    uint64_t cursor; /* the next free entry of the buffer */
    uint64_t spill, spill_rax, spill_flags;
    struct qprof_thread *self;
    const void *resume; /* the code to run on leaving the tracer */
    void *stack_top;
    uint64_t marker_return;
    volatile int signal_pending;
    struct qprof_limit limit[2]; /* for counted and for quiet code */
    void (*leave)(void);
    void (*miss[2])(void);

    atomic_int in_use;
    long tid;
    void *marker_caller;  /* the thread pointer, while the thread runs natively in libqprof.so */
    stack_t signal_stack; /* the program's */
    struct qprof_pending_signal signal;
    uint64_t first_mask; /* the signal mask that a new thread starts with */
    bool starts_quiet;   /* a run-time created it */

    struct qprof_core *core;
    bool paused;    /* the cache model does not wait for this thread */
    bool spinning;  /* it has handed over no work since it last waited */
    uint64_t start; /* the buffer's first entry */
    int64_t traffic_read[QPROF_TRAFFIC_COUNT];
    unsigned lookup_count[2];
    struct qprof_zero_reads zero_reads;

    /* Other threads read the totals, under `lock`, once the thread is settled or has answered. */
    alignas(64) qprof_lock lock;
    atomic_bool settled; /* it has published all its work, and will clear this before it does more */
    atomic_bool asked;   /* a reader waits for it to publish */
    bool has_published;  /* it has published since its counters were last collected */
    uint32_t region;
    int64_t (*traffic_by_owner)[QPROF_FLOWS];
    int64_t traffic_charged[QPROF_FLOWS]; /* to blocks, so far */
    struct qprof_trace_counts totals;
    struct qprof_trace_counts saved; /* the part of them that outlasts the process */

    alignas(QPROF_PAGE_BYTES) uint8_t vector_state[QPROF_PAGE_BYTES];
    struct qprof_lookup_slot lookup[2][LOOKUP_SLOTS];

    uint64_t address[QPROF_BUFFER_ENTRIES];
    uint8_t kind[QPROF_BUFFER_ENTRIES];
    uint32_t owner[QPROF_BUFFER_ENTRIES];
    struct {
        uint64_t address[QPROF_STAGED_ENTRIES + QPROF_BATCH_PADDING];
        uint8_t kind[QPROF_STAGED_ENTRIES + QPROF_BATCH_PADDING];
        uint32_t owner[QPROF_STAGED_ENTRIES + QPROF_BATCH_PADDING];
        size_t count;
    } staged;

    int64_t counter[QPROF_MAX_TALLIES];
    int64_t collected[QPROF_MAX_TALLIES];

    alignas(64) uint8_t handler_stack[QPROF_SIGNAL_STACK_BYTES];
    uint8_t stack[QPROF_STACK_BYTES];
};

#define QPROF_AT(field) ((int32_t)offsetof(struct qprof_thread, field))

_Static_assert(QPROF_AT(flags) == THREAD_FLAGS && QPROF_AT(pc) == THREAD_PC &&
                   QPROF_AT(cursor) == THREAD_CURSOR && QPROF_AT(spill) == THREAD_SPILL &&
                   QPROF_AT(spill_rax) == THREAD_SPILL_RAX && QPROF_AT(spill_flags) == THREAD_SPILL_FLAGS &&
                   QPROF_AT(self) == THREAD_SELF && QPROF_AT(resume) == THREAD_RESUME &&
                   QPROF_AT(stack_top) == THREAD_STACK_TOP &&
                   QPROF_AT(marker_return) == THREAD_MARKER_RETURN &&
                   QPROF_AT(signal_pending) == THREAD_SIGNAL_PENDING &&
                   QPROF_AT(vector_state) == THREAD_VECTOR_STATE && QPROF_AT(lookup) == THREAD_LOOKUP,
               "layout.h is out of step");

/* A thread that the tracer did not start inherits its creator's gs, so it gets its creator here. */
static inline struct qprof_thread *qprof_current_thread(void)
{
    struct qprof_thread *thread;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
    return thread;
}

/* State for a thread about to be created, on a core of the cache model; NULL without memory. It may be
 * that of a thread that has ended, whose totals it then continues. */
struct qprof_thread *qprof_thread_new(void);

/* Make `thread` the calling thread's state. */
void qprof_thread_adopt(struct qprof_thread *thread);

/* Take the thread off the cache model, with all its work published. */
void qprof_thread_retire(struct qprof_thread *thread);

/* In a forked child: forget the other threads, and start with empty caches. */
void qprof_threads_after_fork(struct qprof_thread *survivor);

/* Every thread's state, ended threads' too. The list only grows. */
size_t qprof_thread_count(void);
struct qprof_thread *qprof_thread_at(size_t index);

/* Make the thread leave translated code soon. Any thread or signal handler may call this. */
void qprof_interrupt(struct qprof_thread *thread);

/* Undo that, before looking at what the interruption was for. */
void qprof_clear_interrupt(struct qprof_thread *thread);

#endif
