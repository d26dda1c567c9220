/* The file that a process leaves for the loop analyser: a sequence of records, each a header, a fixed
 * part and a tail of bytes. It lives only as long as that command, so it is in the host's byte order. */
#pragma once

#include <stdint.h>

#include "trace/tracer.h"

#define QPROF_PROFILE_SUFFIX ".loops"

/* A file has them in this order. */
enum qprof_profile_record_type {
    QPROF_RECORD_PROCESS,
    QPROF_RECORD_REGION,  /* no fixed part; the tail is its name and a NUL. They are numbered from 1 */
    QPROF_RECORD_OBJECT,  /* the tail is its path and a NUL */
    QPROF_RECORD_CALL,    /* a struct qprof_call_record. Traced shares and samples lie on its paths */
    QPROF_RECORD_ARRAY,   /* a struct qprof_array_record; the tail is its name or its calls */
    QPROF_RECORD_SHARE,   /* a struct qprof_share_record, less the zeros at its end. Some stand before the
                             arrays */
    QPROF_RECORD_BLOCK,   /* the tail is its code */
    QPROF_RECORD_STRETCH, /* a struct qprof_stretch_head; the tail is its events */
    QPROF_RECORD_SAMPLE,
    QPROF_RECORD_TYPES,
};

struct qprof_record_header {
    uint32_t type;
    uint32_t size; /* of all that follows the header */
};

struct qprof_process_record {
    uint64_t cpu_nanoseconds; /* of all threads, sampled or not */
    uint64_t start, end;      /* nanoseconds since 1970 */
};

/* An executable segment of a program or library. */
struct qprof_object_record {
    uint64_t start, end;
    uint64_t bias; /* added to the addresses in the file */
};

struct qprof_block_record {
    uint64_t address;
    uint64_t executions;
    uint32_t region;
    uint16_t branch_taken, fell_through;
    uint64_t slot, target; /* of a last jump or call through a fixed pointer: where that is, and its value */
    struct qprof_trace_counts counts;
    int64_t evidence[QPROF_EVIDENCE_COUNT];
};

/* The samples that found one thread at one instruction, on one call path. */
struct qprof_sample_record {
    uint64_t address; /* 0 for time in system calls whose caller is unknown */
    uint32_t region;
    uint32_t lane; /* a new thread takes over the lane of one that has ended */
    uint64_t call; /* the innermost on the stack, or 0 */
    uint64_t count;
    uint64_t first, last; /* their places among all the samples of the lane */
    uint64_t cpu_nanoseconds;
    uint64_t present_nanoseconds; /* with the time for which the thread waited for a core */
    uint64_t wall_nanoseconds;    /* their part of the elapsed time, which running threads share out */
    uint64_t system_nanoseconds, page_faults, grown_kibibytes; /* see struct qprof_tick */
};
