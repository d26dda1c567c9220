/* What all the processes of both passes recorded, sorted by the file that the code came from. Addresses are
 * those in the file, so they agree between passes and processes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/message.h"
#include "qplot/loops/shares.h"
#include "qplot/loops/stretches.h"
#include "trace/tracer.h"

struct qplot_block {
    uint64_t address;
    uint8_t *code;
    uint32_t size;
    uint32_t region;
    bool branch_taken, fell_through;
    uint64_t slot,
        target; /* of a last jump or call through a fixed pointer: where that is, and what it held */
    size_t target_object;
    double executions, recounted_executions;
    double counts[QPROF_TRACE_COUNT];
    double evidence[QPROF_EVIDENCE_COUNT];
};

struct qplot_sample {
    uint64_t address;
    uint32_t region, process, lane;
    uint32_t call;             /* a sampled one */
    double count, first, last; /* see struct qprof_sample_record */
    double cpu_seconds, present_seconds, wall_seconds;
    double system_seconds, page_faults, new_pages;
};

struct qplot_object {
    char *path; /* "" for code that is in no file, or at an address that several files have had */
    struct qplot_block *blocks;
    struct qplot_sample *samples; /* only those that fell in a block; both arrays are sorted by address */
    size_t block_count, sample_count;
    size_t merged_count;     /* of the blocks, while they are being read */
    double untraced_seconds; /* of the other samples: waiting, or a path that the traced pass did not take */
};

/* A process of the native pass. */
struct qplot_sampled_process {
    double start, end;
    uint32_t lane; /* processes in one lane ran one after another */
    uint32_t threads;
    /* Its samples' elapsed time, and the parts of that in the kernel and in code that waits. */
    double wall_seconds, kernel_seconds, waiting_seconds;
    double unplaced_seconds; /* CPU time in system calls whose caller is unknown */
};

/* Start with a zeroed one. */
struct qplot_recording {
    struct qplot_object *objects;
    char **regions; /* their names by number; the first, NULL, stands for code outside every region */
    struct qplot_sampled_process *processes;
    struct qplot_stretches stretches;
    struct qplot_shares shares;
    size_t object_count, region_count, process_count;
    double cpu_seconds, sampled_seconds; /* of the native pass */
    bool lacks_a_process;                /* one that worked there left no samples */
    bool recounted;
    double *waiting_seconds; /* by region: of the samples in code that the tracer leaves out as waiting */
};

/* The QPROF_PASS_DIR of each pass. */
struct qplot_pass_folders {
    const char *traced;                     /* with NULL, all samples are kept, in no order */
    const char *native, *recount, *what_if; /* or NULL */
};

/* Returns 0 or a negative errno; free the recording either way. */
int qplot_recording_read(struct qplot_recording *recording, const struct qplot_pass_folders *folders,
                         struct qprof_error *error);
void qplot_recording_free(struct qplot_recording *recording);

/* The bytes at a level among a block's or a tally's counts. */
static inline double qplot_bytes_at(const double counts[QPROF_TRACE_COUNT], enum qprof_level level)
{
    if (level == QPROF_L1 || level == QPROF_L4)
        return level == QPROF_L1 ? counts[QPROF_TRACE_L1_BYTES] : 0;
    return counts[QPROF_TRACE_TRAFFIC + (level == QPROF_RAM ? QPROF_TRAFFIC_RAM : level - QPROF_L2)];
}
