/* Each thread's tables from the target of an indirect branch to its translation: one for branches in
 * counted code and one for those in quiet code. Translated code probes the first slot itself. */
#ifndef QPROF_TRACE_RUNTIME_LOOKUP_H
#define QPROF_TRACE_RUNTIME_LOOKUP_H

#include "trace/runtime/thread.h"

/* The translation, or NULL. Only the thread itself may call this. */
const uint8_t *qprof_lookup(const struct qprof_thread *thread, bool from_quiet, uint64_t pc);

/* These need qprof_process.lock. The second one affects every thread. */
void qprof_lookup_add(struct qprof_thread *thread, bool from_quiet, uint64_t pc, const uint8_t *code);
void qprof_lookup_forget(uint64_t pc);

#endif
