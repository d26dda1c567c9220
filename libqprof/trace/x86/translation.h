/* One block on its way from source to translated code, and the parts that write that code.
 *
 * The program's instructions are copied as they are. Instrumentation needs two registers, the buffer's
 * cursor and a scratch one; it borrows r11 and r10, and moves to others around instructions that use them. */
#pragma once

#include "isa/x86/encoding.h"
#include "trace/runtime/block.h"
#include "trace/runtime/decoded_block.h"
#include "trace/x86/emit.h"

enum {
    QPROF_MAX_ENTRIES = 12 * QPROF_MAX_STEPS /* a gather's record takes eleven */
};

struct qprof_translation {
    const struct qprof_decoded_block *source;
    struct qprof_block *block;
    uint8_t *hot, *cold;
    unsigned step; /* the one being written */
    struct qprof_borrowed borrowed;

    unsigned entries; /* of the buffer, written so far */
    bool owner_is_set, has_path_slot;
    bool counts_trips; /* in the cursor */
    unsigned site_count;
    uint8_t kind[QPROF_MAX_ENTRIES + sizeof(uint32_t)];
    bool has_kind[QPROF_MAX_ENTRIES];   /* a record's values have none */
    uint16_t offset[QPROF_MAX_ENTRIES]; /* in the block, of the instruction that an entry is for */
    struct qprof_usual_entry usual[QPROF_MAX_ENTRIES];
    struct qprof_fault_site sites[QPROF_MAX_STEPS + QPROF_MAX_INPUTS + 2];
};

static const struct qprof_borrowed qprof_home = {QPROF_HOME_CURSOR, QPROF_HOME_SCRATCH};

/* source.c */

/* Read the block at `pc`. Returns NULL, or why its first instruction cannot be traced. */
const char *qprof_read_source(uint64_t pc, const struct qprof_mapping *mapping,
                              struct qprof_decoded_block *source);

/* The operand that is relative to rip, or NULL. */
const ZydisDecodedOperand *qprof_relative_operand(const struct qprof_encoding *encoding);

/* borrow.c */

/* Write the moves that lead from one set of borrowed registers to another. */
void qprof_emit_reborrow(uint8_t **at, struct qprof_borrowed from, struct qprof_borrowed to);
void qprof_borrow(struct qprof_translation *translation, struct qprof_borrowed wanted);

/* Give back any borrowed register that the present step uses. */
void qprof_make_way(struct qprof_translation *translation);

/* The scratch register, borrowed now if there is none. */
int qprof_scratch(struct qprof_translation *translation);

/* What to hold at the head of a loop, so that its trips move as few registers as they can. */
struct qprof_borrowed qprof_borrowed_for_loop(const struct qprof_translation *translation,
                                              bool is_affine_loop);

/* Note that the code which follows may fault on behalf of the present step. */
void qprof_add_site(struct qprof_translation *translation, bool in_prologue);

/* copy.c */

/* Copy the present step. If `scratch_is_target`, the scratch register holds its rip-relative address. */
void qprof_copy_instruction(struct qprof_translation *translation, bool scratch_is_target);

/* The operand of an access, `offset` bytes on. Writes code that loads the scratch register where the
 * address needs it. */
struct qprof_memory qprof_operand_of(struct qprof_translation *translation, const struct qprof_access *access,
                                     int32_t offset);

/* probes.c */

/* Record the present step's accesses, before it and after it. The first returns whether it has left the
 * step's rip-relative address in the scratch register. */
bool qprof_probe_before(struct qprof_translation *translation);
void qprof_probe_after(struct qprof_translation *translation);

/* Begin an affine loop's record, and end it. */
void qprof_open_affine_loop(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan);
void qprof_close_affine_loop(struct qprof_translation *translation,
                             const struct qprof_affine_loop_plan *plan);

/* Begin a watched block's record, and end it once its entries are committed. */
struct qprof_watched_record *qprof_open_watched(struct qprof_translation *translation);
void qprof_close_watched(struct qprof_translation *translation, struct qprof_watched_record *watched);

/* Store the kinds of the entries written, and move the cursor past them. */
void qprof_commit_entries(struct qprof_translation *translation);

/* counting.c */

/* Move the cursor on by the block's work. */
void qprof_count_work(struct qprof_translation *translation);

/* A loop of one block needs no other count: its counter gains what the cursor does between these two. */
void qprof_open_trips(struct qprof_translation *translation);
void qprof_close_trips(struct qprof_translation *translation, uint8_t **at);

/* Count the present step's active lanes or repeats, before it and after it. */
void qprof_count_before(struct qprof_translation *translation);
void qprof_count_after(struct qprof_translation *translation);

/* checks.c; unless noted, these come at the start of a block or a trip */

void qprof_check_limit(struct qprof_translation *translation);
void qprof_check_unchanged(struct qprof_translation *translation);
void qprof_count_execution(struct qprof_translation *translation);

/* Now and then, have the next check of the limit leave to ask for a stretch. It follows the count of an
 * execution, or precedes an affine loop. */
void qprof_ask_for_stretches(struct qprof_translation *translation);

/* After an affine loop: have a long one modelled at once, before later code writes to zero pages that it has
 * read.
 */
void qprof_check_affine_loop_length(struct qprof_translation *translation,
                                    const struct qprof_affine_loop_record *affine);

/* The tracer's own accesses are unaligned, so if the block may have switched alignment checking on, switch it
 * off. Programs do that, and read the flag straight back, to tell a 386 from later CPUs. */
void qprof_end_alignment_checks(struct qprof_translation *translation);

/* Put the flags in rax, and take them from there. Its own value is kept meanwhile. */
void qprof_save_flags(uint8_t **at);
void qprof_restore_flags(uint8_t **at);

/* paths.c */

/* These two follow the check of the limit. The first counts the block on its call path. */
void qprof_follow_path(struct qprof_translation *translation);
void qprof_count_down_allocation(struct qprof_translation *translation);

/* Where a loop counts its trips in the cursor: take that off its slot before the loop, or add it after. */
void qprof_add_trips_to_path(struct qprof_translation *translation, uint8_t **at, bool subtracts);

/* Give the next entry the owner that the block has on its path. */
void qprof_store_path_owner(struct qprof_translation *translation);

/* Before a block's ending. */
void qprof_follow_call_or_return(struct qprof_translation *translation);

/* branches.c */

/* Write a stub that leaves translated code with the home registers borrowed. */
struct qprof_exit *qprof_new_exit(struct qprof_translation *translation, enum qprof_exit_kind kind,
                                  uint64_t pc);

/* A jump to the program's address `pc`, to be linked when it is first taken. */
struct qprof_exit *qprof_emit_link(struct qprof_translation *translation, enum qprof_condition condition,
                                   uint64_t pc);

/* Write the last step and the way out. With `checks_limit`, an indirect branch checks the buffer. */
void qprof_emit_ending(struct qprof_translation *translation, bool checks_limit);

/* The condition of a block that ends in jcc; otherwise QPROF_ALWAYS. */
enum qprof_condition qprof_branch_condition(const struct qprof_decoded_block *source);
