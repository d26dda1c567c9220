/* Recognises a block that loops to its own start with every address moving by a fixed stride. Such a loop
 * runs unchanged: a few registers saved before and after it give all its accesses. */
#ifndef QPROF_TRACE_TRANSLATE_SWEEP_H
#define QPROF_TRACE_TRANSLATE_SWEEP_H

#include "trace/runtime/record.h"
#include "trace/translate/source.h"

enum {
    QPROF_MAX_INPUTS = 32
};

struct qprof_sweep_plan {
    unsigned input_count;
    uint16_t input[QPROF_MAX_INPUTS]; /* the symbols to save on entry: registers and loaded values */
    struct qprof_sweep_record *record;
};

/* Returns false if the loop is not affine. The record's tally and block are left to the caller. */
bool qprof_plan_sweep(const struct qprof_source *source, struct qprof_sweep_plan *plan);

#endif
