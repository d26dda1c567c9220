#ifndef QPROF_TRACE_X86_MARKER_CALL_H
#define QPROF_TRACE_X86_MARKER_CALL_H

#include "trace/x86/source.h"

/* If the block ends by calling a marker through a pointer at a fixed address, as qprof.h makes it, take the
 * call and the load of that pointer out of its cost and its probes: they are the marker's own work. */
void qprof_leave_out_marker_call(struct qprof_decoded_block *source);

#endif
