/* Recognises a block that loops to its own start with every address moving by a fixed stride. Such a loop
 * runs unchanged: a few registers saved before and after it give all its accesses. */
#ifndef QPROF_TRACE_X86_AFFINE_LOOP_H
#define QPROF_TRACE_X86_AFFINE_LOOP_H

#include "trace/runtime/record.h"
#include "trace/x86/source.h"

enum {
    QPROF_MAX_INPUTS = 32
};

struct qprof_affine_loop_plan {
    unsigned input_count;
    uint16_t input[QPROF_MAX_INPUTS]; /* the symbols to save on entry: registers and loaded values */
    struct qprof_affine_loop_record *record;
};

/* Returns false if the loop is not affine. The record's tally and block are left to the caller. */
bool qprof_plan_affine_loop(const struct qprof_decoded_block *source, struct qprof_affine_loop_plan *plan);

#endif
