/* Functions of the vDSO and the C library that the tracer knows by name. */
#ifndef QPROF_TRACE_RUNTIME_FUNCTIONS_H
#define QPROF_TRACE_RUNTIME_FUNCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "trace/runtime/mappings.h"

struct qprof_known_function {
    const char *name;
    /* The system call that it stands for, or 0. Like the rest of the kernel, it runs natively and uncounted.
     */
    long system_call;
};

/* The function that starts at `pc`, if it gives or takes something that varies from run to run; or NULL.
 * Use under qprof_process.lock. */
const struct qprof_known_function *qprof_varying_function_at(const struct qprof_mapping *mapping,
                                                             uint64_t pc);

#endif
