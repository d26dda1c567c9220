/* The tracer as the markers see it: a source of running counts.
 *
 * Code in libqprof.so, with all that it calls, runs untranslated and uncounted. The tracer leaves
 * translated code when the program calls into the library, and takes over again when that call returns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cache/model.h"
#include "trace/events.h"
#include "trace/evidence.h"
#include "trace/shares.h"
#include "trace/stretch.h"

/* What a process leaves in its QPROF_PASS_DIR once it has consulted anything that varies from run to run. */
#define QPROF_VARIES_MARK "varies"

enum qprof_trace_count {
    QPROF_TRACE_INSTRUCTIONS,
    QPROF_TRACE_FLOPS, /* all precisions; x87 counts as double, and half as neither of the next two */
    QPROF_TRACE_FLOPS_DP,
    QPROF_TRACE_FLOPS_SP,
    QPROF_TRACE_VECTOR_FLOPS, /* done by instructions with several lanes */
    QPROF_TRACE_FMA_FLOPS,
    QPROF_TRACE_L1_BYTES,
    QPROF_TRACE_STORE_BYTES,    /* the part of L1 bytes that is stored */
    QPROF_TRACE_STREAMED_BYTES, /* the part of those that is non-temporal */
    /* What child processes did while the main thread waited, and how often it reaped one while some of that
     * was unknown. */
    QPROF_TRACE_AWAITED_INSTRUCTIONS,
    QPROF_TRACE_AWAITED_FLOPS,
    QPROF_TRACE_AWAITED_UNSAVED,
    QPROF_TRACE_SKIPPED_BYTES, /* the L1 bytes of a long run's gaps, which no cache model has seen */
    QPROF_TRACE_TRAFFIC,       /* QPROF_TRACE_TRAFFIC + any enum qprof_traffic */
    QPROF_TRACE_EVENTS = QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_COUNT, /* + any enum qprof_trace_event */
    QPROF_TRACE_COUNT = QPROF_TRACE_EVENTS + QPROF_TRACED_EVENT_COUNT,
};

struct qprof_trace_counts {
    int64_t value[QPROF_TRACE_COUNT];
};

struct qprof_thread_work {
    int64_t instructions, flops;
};

/* What one basic block did for one region. A block ends at its first branch; blocks may overlap. */
struct qprof_block_profile {
    uint64_t address;
    const uint8_t *code; /* a copy of its instructions */
    uint32_t size;
    uint32_t region; /* as given to charge_to(); 0 outside every region */
    uint64_t executions;
    bool branch_taken, fell_through; /* which ways its last instruction has ever gone */
    struct qprof_trace_counts counts;
    int64_t evidence[QPROF_EVIDENCE_COUNT];
};

struct qprof_machine;
struct qprof_saving;

struct qprof_tracer {
    /* Say that the calling thread is at a marker; see qprof_core_mark(). Call it after reading. */
    void (*mark)(uint64_t site, bool all_threads);

    /* The running totals of the calling thread's slot. */
    void (*read_thread)(struct qprof_trace_counts *out);

    /* The totals of all threads, ended ones too. Also stores each thread slot's running work in
     * `work`, which may be NULL, up to `capacity`. A new thread takes over the slot and
     * the work of one that has ended, so there are as many slots as there were threads at once.
     * Returns the number of slots. */
    size_t (*read_process)(struct qprof_trace_counts *out, struct qprof_thread_work *work, size_t capacity);

    /* Add to `footprint` the lines touched from the last mark() up to the last reading: the calling thread's,
     * or with `all_threads`, all threads' since the last mark() of that kind. */
    void (*add_lines)(struct qprof_footprint *footprint, bool all_threads);

    /* NULL while the counts can be trusted; otherwise why they must be withheld, with the remedy. */
    const char *(*failure)(void);

    /* Where blocks are profiled: charge the calling thread's blocks from now on to `region`. A thread whose
     * own region is 0 is charged to the one last given with `all_threads`. */
    void (*charge_to)(uint32_t region, bool all_threads);

    /* Visit the call paths and arrays, and each block's shares of them. */
    void (*visit_shares)(const struct qprof_share_visitor *visitor, void *data);

    /* Visit every profiled block, once for each region. With QPROF_LOOPS=1, a block that only waited
     * has one execution and no counts. */
    void (*visit_blocks)(void (*visit)(const struct qprof_block_profile *block, void *data), void *data);

    /* Visit the stretches that were sampled while blocks were profiled. Call it after visit_blocks(). */
    void (*visit_stretches)(qprof_stretch_visitor *visit, void *data);

    /* Have `finish` called, untranslated, when the process is about to end without running its exit
     * handlers (_exit) or to replace itself (execve). */
    void (*on_sudden_end)(void (*finish)(void));

    /* Have `note` called, untranslated, for each process that may go on as another program: this one,
     * before execve and the `finish` above, and a vfork child, which is not traced, just after its execve or
     * its end. It is called with 0 when this process stays as it was, because execve failed. */
    void (*on_exec)(void (*note)(long pid));

    /* What to tell the program that asks how long something took, which may steer its work. */
    double (*shown_seconds)(double seconds);

    /* Keep the process's work from now on in these places; see saved.h. It must have one thread. */
    void (*save_to)(const struct qprof_saving *places);

    const struct qprof_machine *modelled;
    const char *machine; /* the name of the machine whose caches are modelled */
    bool foreign_caches; /* they are not this machine's */
    bool has_l3;
};

/* The tracer that runs this process, or NULL. It is loaded when QPROF_MODE is "trace", by a constructor
 * of priority 101; if that fails, the reason has been printed. */
const struct qprof_tracer *qprof_active_tracer(void);

/* That reason, or NULL. */
const char *qprof_tracer_refusal(void);
