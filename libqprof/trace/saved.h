/* What the tracer keeps up to date in shared memory, where it outlasts a process that is killed. */
#pragma once

#include <stdatomic.h>

#include "trace/tracer.h"

enum {
    QPROF_SAVED_THREADS = 128,
    QPROF_MAX_ANCESTORS = 16,
};

/* A process's work, up to each thread's last system call. */
struct qprof_saved_work {
    _Atomic int64_t counts[QPROF_TRACE_COUNT];
    _Atomic int64_t thread_instructions[QPROF_SAVED_THREADS]; /* further threads share these */
    _Atomic int64_t nanoseconds;                              /* from its start until the last save */
    _Atomic int64_t busy_nanoseconds; /* the part of that in which its main thread was in no system call */
    atomic_int working;               /* threads that are in no system call, and so have done more */
    atomic_bool caught_up;            /* the process has ended, with all its work saved */
};

/* The saved work of a process's children, and of theirs. */
struct qprof_descendants {
    _Atomic int64_t instructions, flops;
    atomic_int working; /* their main threads that are in no system call */
    int parent;         /* of the process itself */
};

struct qprof_saving {
    struct qprof_saved_work *work;
    struct qprof_descendants *own;
    struct qprof_descendants *ancestors[QPROF_MAX_ANCESTORS]; /* nearest first; none for the first process */
};
