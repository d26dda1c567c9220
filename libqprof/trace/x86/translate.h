#ifndef QPROF_TRACE_X86_TRANSLATE_H
#define QPROF_TRACE_X86_TRANSLATE_H

#include "trace/runtime/block.h"

/* Write the code for a block whose address and kind are set, and fill in the rest of it. Returns false
 * if the tracer had to give up. Needs qprof_process.lock. */
bool qprof_translate(struct qprof_block *block, const struct qprof_mapping *mapping);

#endif
