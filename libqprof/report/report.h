/* A report in memory: one row for each region. What one process saw in one pass has the same shape. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <jansson.h>

#include "base/geometry.h"

enum {
    QPROF_FORMAT_VERSION = 1,
    QPROF_RUN_ID_SIZE = 24,
};

/* The sidecar's section with the number of ranks launched, of which some may have left no figures. */
#define QPROF_JOB_SIZE_PART "job_size"

/* A report has this part if both passes were tried, so that trying them again would add nothing. */
#define QPLOT_BOTH_PASSES_PART "both_passes"

/* A row's numbers. NAN means unknown. Rates are derived from these and are not stored. */
enum qprof_figure {
    QPROF_CALLS,
    QPROF_THREADS, /* over all ranks */
    QPROF_RANKS,
    QPROF_SECONDS, /* of the slowest rank */
    /* The part of `seconds` for which its threads were kept off their cores: their mean. */
    QPROF_PREEMPTED_SECONDS,
    QPROF_LONGEST_PREEMPTED, /* of any one thread; known only until contention.h has settled the row */
    QPROF_COVERAGE,          /* from 0 to 1 */
    QPROF_ITERATION_COUNT,
    QPROF_REF_CYCLES,
    QPROF_CORE_CYCLES,
    QPROF_INSTRUCTIONS,
    QPROF_FLOPS,
    QPROF_FLOPS_DP,
    QPROF_FLOPS_SP,
    QPROF_L1_BYTES, /* QPROF_L1_BYTES + level gives any level's bytes */
    QPROF_L2_BYTES,
    QPROF_L3_BYTES,
    QPROF_L4_BYTES,
    QPROF_RAM_BYTES,

    /* Detail from the tracer, on which advice rests; see enum qprof_trace_count. */
    QPROF_VECTOR_FLOPS,
    QPROF_FMA_FLOPS,
    QPROF_STORE_BYTES,
    QPROF_STREAMED_BYTES,
    QPROF_RAM_WRITE_BYTES,
    QPROF_ALLOCATE_BYTES,
    QPROF_THREAD_FOOTPRINT_BYTES,
    QPROF_FOOTPRINT_BYTES,

    /* From the tracer too, in the order of enum qprof_trace_event. */
    QPROF_SYSTEM_CALLS,
    QPROF_READ_CALLS,
    QPROF_WRITE_CALLS,
    QPROF_SYNC_CALLS,
    QPROF_OPEN_CALLS,
    QPROF_MEMORY_CALLS,
    QPROF_SLEEP_CALLS,
    QPROF_IO_BYTES,
    QPROF_RETURNED_BYTES,
    QPROF_THREAD_STARTS,
    QPROF_PARALLEL_REGIONS,
    QPROF_BARRIERS,
    QPROF_MPI_WAITS,
    QPROF_TARGET_CONSTRUCTS,
    QPROF_DRIVER_CALLS,
    QPROF_CRITICAL_SECTIONS,
    QPROF_CRITICAL_INSTRUCTIONS,
    QPROF_TEAM_INSTRUCTIONS,
    QPROF_LONGEST_INSTRUCTIONS,
    QPROF_UNEVEN_INSTRUCTIONS,
    QPROF_BUSIEST_RANK_INSTRUCTIONS,

    /* From the kernel, added up over threads. */
    QPROF_SYSTEM_SECONDS,
    QPROF_PAGE_FAULTS,
    QPROF_REPEATED_FAULTS, /* those on memory that the process had given back */
    QPROF_SLEEPS,
    QPROF_ASLEEP_SECONDS,
    QPROF_SPINNING_SECONDS, /* in MPI's and OpenMP's run-times; known from the samples of --loops */

    /* From OMPT, added up over threads. */
    QPROF_DEVICE_SECONDS,   /* in target constructs */
    QPROF_TRANSFER_SECONDS, /* copying, and allocating on the device */
    QPROF_LAUNCHES,
    QPROF_TEAM_LAUNCHES, /* those of `teams` constructs */
    QPROF_TO_DEVICE_BYTES,
    QPROF_FROM_DEVICE_BYTES,

    QPROF_COUNTED_SHARE, /* the least share of the time for which a multiplexed counter ran */

    /* From QPROF_MODEL, kept beside any measurement. */
    QPROF_DECLARED_FLOPS,
    QPROF_DECLARED_RAM_BYTES,

    /* The joiner fills in the rest. First, both measurements where counters and tracer each gave one. */
    QPROF_COUNTED_FLOPS,
    QPROF_COUNTED_L1_BYTES, /* + level */
    QPROF_MODELLED_FLOPS = QPROF_COUNTED_L1_BYTES + QPROF_LEVEL_COUNT,
    QPROF_MODELLED_L1_BYTES, /* + level */

    /* Known when the row describes only the calls that both passes made alike. Coverage stays the run's. */
    QPROF_ALL_CALLS = QPROF_MODELLED_L1_BYTES + QPROF_LEVEL_COUNT,
    QPROF_ALL_SECONDS,
    QPROF_ALL_PREEMPTED_SECONDS,
    QPROF_TRACED_SHARE, /* seconds over all_seconds */

    /* Known for an MPI job. A region's roofs are one node's for threads / nodes threads, times nodes. */
    QPROF_NODES,
    QPROF_LEAST_SECONDS,
    QPROF_MEAN_SECONDS,
    QPROF_GREATEST_SECONDS,

    QPROF_FIGURE_COUNT,
};

enum qprof_source {
    QPROF_SOURCE_NONE,
    QPROF_SOURCE_COUNTERS,
    QPROF_SOURCE_TRACE,
    QPROF_SOURCE_DECLARED,
    QPROF_SOURCE_ESTIMATED,
};

/* The calls that took from 2^exponent up to 2^(exponent+1) cycles per iteration. */
struct qprof_bucket {
    int exponent;
    double calls;
    double seconds;
};

/* Running totals at the end of a call, which let the joiner use the first calls when the passes made
 * different numbers of them. Each thread takes checkpoint k when it completes its 2^k-th call of the
 * region; the row's checkpoint k adds up the threads that got so far, but `seconds` is their greatest.
 * NAN means unknown. */
struct qprof_checkpoint {
    double calls, iterations;
    double seconds, preempted_seconds, ref_cycles;
    double flops;
    double bytes[QPROF_LEVEL_COUNT];
};

/* The report owns, and frees with free(), everything that it or a row points to. */
struct qprof_row {
    char *region;
    char *parent; /* NULL at the top level */
    char *note;   /* why a figure is withheld or doubtful; NULL if there is nothing to say */
    double figure[QPROF_FIGURE_COUNT];
    enum qprof_source flops_source;
    enum qprof_source bytes_source[QPROF_LEVEL_COUNT];
    double *events; /* one for each of the report's event_names */

    bool whole_run;     /* stands for a process that has no markers */
    bool process_wide;  /* opened on the main thread, so that it covers all the others */
    bool loop;          /* found in the binary, not marked */
    bool disturbed;     /* preemption cost it an unknown time, so no verdict may rest on its rates */
    bool rate_withheld; /* the counts describe other work than the times do; intensities still hold */
    bool varies;        /* that is because its work differs from run to run, so it gets no verdict either */
    bool seeded;        /* its work may vary from run to run, and could not be counted again */
    bool per_second;    /* only its rates are known, so its amounts are those of one second */
    bool on_device;     /* it ran on a GPU or may have waited for one, so no verdict on CPUs applies */
    /* The bytes are the whole node's, from its memory controllers, so processes on it do not add up. */
    bool node_wide[QPROF_LEVEL_COUNT];

    struct qprof_bucket *buckets; /* by rising exponent */
    size_t bucket_count;
    double least_cycles_per_iteration, median_cycles_per_iteration;
    double *thread_seconds; /* for each thread that worked in the region */
    size_t thread_count;
    struct qprof_checkpoint *checkpoints; /* in pass files only */
    size_t checkpoint_count;
};

/* A zeroed report is a valid, empty one. */
struct qprof_report {
    struct qprof_row *rows;
    size_t row_count;
    char **event_names; /* from QPROF_EVENTS */
    size_t event_count;

    char id[QPROF_RUN_ID_SIZE]; /* names the run, and ties a sidecar to its report */
    char *cpu;                  /* the CPU that was timed */
    char *machine;              /* the name of the machine whose caches were modelled */
    char *device;               /* the GPU that the run may have used, or NULL */
    bool foreign_caches;        /* those are not the timed CPU's, so rates mean nothing */
    char *command;              /* quoted for a shell */
    char *note;                 /* about the whole run, such as a missing rank or why there are no counts */
    double started;             /* seconds since 1970; this and the next three are 0 if unknown */
    double run_seconds;         /* of the whole process */
    double preempted_seconds;   /* the part of that for which its main thread was kept off its core */
    double marker_cycles;       /* the measured cost of a BEGIN/END pair */
    bool partial;               /* written before the program ended */

    /* The machine whose roofs apply: the modelled one if its caches are foreign, else the timed one. Kept
     * in the sidecar; NULL if unknown. qprof_report_deliver() fills it in if it is missing. */
    struct qprof_machine *description;

    /* The sidecar's sections that other modules own, by name. NULL if there are none. The joiner keeps
     * the timed pass's, and those of the traced pass that have other names. */
    json_t *parts;

    /* What only a process's own report has. */
    bool traced;           /* its times are the tracer's, and are never reported */
    char *allowed_cpus;    /* a 1 for each CPU that its threads may use, and a 0 for each other */
    double others_seconds; /* the CPU time of all else on the machine; 0 if unknown, or under a quota */
    double cpu_seconds;    /* of the processes that were gathered into it */
    char *trace_failure;   /* why this process's traced counts must be withheld, with the remedy */
    double run_flops;      /* traced, inside and outside regions */
    double returned_bytes; /* likewise: the memory that it gave back to the kernel */

    struct qprof_row_index *index; /* private */
};

/* Free all that the report holds and leave it zeroed. */
void qprof_report_free(struct qprof_report *report);

/* Append a row with a copy of `region`, every number unknown. Returns NULL when out of memory. The
 * pointer, like any other to a row, is valid until the next row is added. */
struct qprof_row *qprof_report_add_row(struct qprof_report *report, const char *region);

/* The first row of that name, or NULL, in constant time. Rows must not have been renamed or reordered. */
struct qprof_row *qprof_report_find_row(const struct qprof_report *report, const char *region);

/* The index of the event column `name`, added (unknown in every row) if it is new; or -ENOMEM. */
int qprof_report_add_event(struct qprof_report *report, const char *name);

/* Set a section of the sidecar, taking over the reference to `part`. Returns 0 or -ENOMEM. */
int qprof_report_set_part(struct qprof_report *report, const char *name, json_t *part);

/* A borrowed reference to a section of the sidecar, or NULL. */
json_t *qprof_report_part(const struct qprof_report *report, const char *name);

/* Replace *field with a copy of `text`, which may be NULL. Returns 0 or -ENOMEM. */
int qprof_set_text(char **field, const char *text);

/* Append a remark to a row's or a report's note, unless it is there already. Returns 0 or -ENOMEM. */
int qprof_add_note(char **note, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The row's time on its cores: of the calls that it describes, and of all its calls. */
double qprof_running_seconds(const struct qprof_row *row);
double qprof_all_running_seconds(const struct qprof_row *row);

/* What to divide the row's counts by for a rate: running seconds, and core cycles or else reference cycles.
 * NAN where no rate may be given: the time is unknown or zero, the rate withheld, or the caches foreign. */
double qprof_rate_seconds(const struct qprof_report *report, const struct qprof_row *row);
double qprof_rate_cycles(const struct qprof_report *report, const struct qprof_row *row);

/* "counters", "trace", "declared", "estimated", or "" for none. */
const char *qprof_source_name(enum qprof_source source);

/* The figure's column, such as "l2_bytes". */
const char *qprof_figure_name(enum qprof_figure figure);
