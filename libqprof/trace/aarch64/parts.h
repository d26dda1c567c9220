/* What the aarch64 parts of the translator share, beyond translate/translation.h. */
#pragma once

#include "trace/aarch64/emit.h"
#include "trace/runtime/thread.h"
#include "trace/translate/translation.h"

static inline int qprof_thread_register(const struct qprof_translation *translation)
{
    return translation->borrowed.reg[QPROF_THREAD];
}

static inline int qprof_cursor_register(const struct qprof_translation *translation)
{
    return translation->borrowed.reg[QPROF_CURSOR];
}

/* movprfx */
static inline bool qprof_is_prefix(uint32_t word)
{
    return (word & 0xfffffc00) == 0x0420bc00 || (word & 0xff3ee000) == 0x04102000;
}

/* source.c */

/* Whether the block closes a loop that only waits. */
bool qprof_polls_silently(const struct qprof_decoded_block *source);

/* borrow.c */

/* A scratch register, borrowed now if it is not yet. */
int qprof_scratch(struct qprof_translation *translation, enum qprof_use which);

/* A register that holds the program's value of `reg`: itself, or else that scratch one. */
int qprof_program_value(struct qprof_translation *translation, int reg, enum qprof_use which);

/* Load or store a field of the thread, which is near its start. */
void qprof_emit_field(struct qprof_translation *translation, enum qprof_transfer transfer, int reg,
                      int32_t field);

/* branches.c */

/* Leave for `pc` if the branch is taken. */
void qprof_leave_if(struct qprof_translation *translation, uint32_t branch, enum qprof_exit_kind kind,
                    uint64_t pc);

/* The last step's conditional branch, ready to be written. */
uint32_t qprof_last_branch(struct qprof_translation *translation);

/* Jump to the code at that field of the thread, with the home registers borrowed. */
void qprof_emit_jump_through(uint8_t **at, int32_t field);

/* exclusive.c */

void qprof_copy_exclusive(struct qprof_translation *translation);

/* predicates.c */

/* Record the present step, which a predicate governs. */
void qprof_probe_predicated(struct qprof_translation *translation);

/* Add the active lanes of its group, if it is the last of one, to their counter. */
void qprof_count_lanes(struct qprof_translation *translation);

/* probes.c */

/* A register that holds the address of the buffer's entry at the cursor. */
int qprof_entries_register(struct qprof_translation *translation);

/* counting.c */

/* Add a register, which is not the first two scratch ones, or else 1, to a tally's counter. The sum is left
 * in the second scratch register. */
void qprof_add_to_counter(struct qprof_translation *translation, uint32_t tally, int reg);

/* paths.c */

/* Load the owner that the block's accesses have on the present call path. */
void qprof_load_path_owner(struct qprof_translation *translation, int reg);
