#ifndef QPROF_TRACE_RUNTIME_CLOCKS_H
#define QPROF_TRACE_RUNTIME_CLOCKS_H

#include "trace/runtime/mappings.h"

/* Whether a function that tells the time starts at `pc`, in the vDSO or in a run-time. Work that keeps
 * reading the clock may depend on how fast it runs. Use under qprof_process.lock. */
bool qprof_starts_clock_function(const struct qprof_mapping *mapping, uint64_t pc);

#endif
