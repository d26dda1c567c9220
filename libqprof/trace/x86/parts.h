/* What the x86-64 parts of the translator share, beyond translate/translation.h. Instrumentation needs two
 * registers, the buffer's cursor and a scratch one; it borrows r11 and r10. */
#pragma once

#include "isa/x86/encoding.h"
#include "trace/translate/translation.h"
#include "trace/x86/emit.h"

/* The operand that is relative to rip, or NULL. */
const ZydisDecodedOperand *qprof_relative_operand(const struct qprof_encoding *encoding);

/* The scratch register, borrowed now if there is none. */
int qprof_scratch(struct qprof_translation *translation);

/* The operand of an access, `offset` bytes on. Writes code that loads the scratch register where the
 * address needs it. */
struct qprof_memory qprof_operand_of(struct qprof_translation *translation, const struct qprof_access *access,
                                     int32_t offset);

/* Put the flags in rax, and take them from there. Its own value is kept meanwhile. */
void qprof_save_flags(uint8_t **at);
void qprof_restore_flags(uint8_t **at);

/* Give the next entry the owner that the block has on its path. */
void qprof_store_path_owner(struct qprof_translation *translation);
