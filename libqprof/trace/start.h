/* How libqprof.so starts the tracer module. The two are built and installed together. */
#pragma once

#include "base/message.h"
#include "trace/tracer.h"

struct qprof_trace_start {
    char **environment;
    uint64_t markers_address; /* any address in libqprof.so's code */
    uint64_t memcpy_address;  /* the program's */

    /* Results. Jump to `take_over` in place of a function's return, and its caller goes on translated. */
    const struct qprof_tracer *tracer;
    void (*take_over)(void);
};

/* The module's one export. Returns 0, or a negative errno with `error` filled in. */
int qprof_trace_start(struct qprof_trace_start *start, struct qprof_error *error);
