/* The table of translated blocks, and the links between them. Unless noted, these need
 * qprof_process.lock. */
#pragma once

#include "trace/runtime/block.h"
#include "trace/runtime/thread.h"

bool qprof_blocks_start(void);

/* The block at `pc`, as reached from quiet or counted code, translated if need be. NULL if the program
 * cannot execute there, or if the tracer has given up. Only counted code can be watched, and that goes
 * before `counts_only`. */
struct qprof_block *qprof_block_at(uint64_t pc, bool from_quiet, bool watched, bool counts_only);

/* Make a direct branch go straight to `block`. */
void qprof_link(struct qprof_exit *exit, struct qprof_block *block);

/* Stop anything from entering the block. Threads inside it finish it. */
void qprof_discard_block(struct qprof_block *block);
void qprof_discard_blocks_in(uint64_t start, uint64_t end);

/* Every block ever translated, in order. These need no lock, and a signal handler may call them. */
size_t qprof_block_count(void);
struct qprof_block *qprof_block_number(size_t index);
const struct qprof_block *qprof_block_with_code(uint64_t translated_address);

/* Each thread's tables from the target of an indirect branch to its translation: one for branches in
 * counted code and one for those in quiet code. Translated code probes the first slot itself. */

/* The translation, or NULL. Only the thread itself may call this. */
const uint8_t *qprof_lookup(const struct qprof_thread *thread, bool from_quiet, uint64_t pc);

/* These need qprof_process.lock. The last one affects every thread. */
void qprof_lookup_add(struct qprof_thread *thread, bool from_quiet, uint64_t pc, const uint8_t *code);
void qprof_lookup_forget_in(struct qprof_thread *thread, uint64_t pc);
void qprof_lookup_forget(uint64_t pc);
void qprof_lookup_clear(struct qprof_thread *thread); /* by the thread itself */
