/* A basic block of the program, decoded and analysed, before any code is written for it. */
#pragma once

#include "trace/cost.h"
#include "trace/runtime/record.h"

enum {
    QPROF_MAX_STEPS = 400,
    QPROF_LONGEST_BLOCK = 3072,      /* bytes before its last instruction */
    QPROF_MAX_INPUTS = 32,           /* of an affine loop */
    QPROF_CURSOR_INPUT = UINT16_MAX, /* the symbol of its first, if the cursor counts its trips */
};

/* One entry of the buffer, which may stand for several neighbouring accesses in a row. */
struct qprof_probe {
    struct qprof_linear address; /* of its first byte */
    int32_t offset;              /* of that byte from the access's own address */
    uint16_t bytes;              /* 0 if an earlier probe covers the access, or it is not whole */
    uint16_t l1_bytes;           /* of all the accesses that it stands for */
    uint8_t type;
};

struct qprof_step {
    struct qprof_instruction instruction;
    const struct qprof_encoding *encoding; /* the architecture's own */
    uint32_t used, written;                /* general registers */
    struct qprof_probe probe[QPROF_MAX_ACCESSES];
    bool needs_record; /* its cost depends on a mask or a repeat count */
    bool claims_lines; /* it stores whole lines, and does not fetch them first */
};

struct qprof_decoded_block {
    uint64_t pc, end;
    enum qprof_flow ending;           /* NEXT if the block is full, or ends by asking for a service */
    uint64_t target;                  /* of a direct branch */
    bool needs_flags;                 /* at its start */
    bool varies;                      /* it reads the time-stamp counter or the CPU's random numbers */
    bool ends_in_timestamp;           /* in a recount, which changes the reading */
    struct qprof_probe *latest_probe; /* that the next access may join, or NULL */
    struct qprof_trace_counts cost;
    struct qprof_values values; /* at its end */
    uint8_t bytes[QPROF_LONGEST_BLOCK + QPROF_MAX_INSTRUCTION_BYTES];
    unsigned step_count;
    struct qprof_step steps[QPROF_MAX_STEPS];
};

/* Start a block at `pc`, and add the instruction that has been decoded into its next step. The second returns
 * whether the block goes on. */
void qprof_start_decoded_block(struct qprof_decoded_block *source, uint64_t pc);
bool qprof_add_step(struct qprof_decoded_block *source);

/* The L1 bytes of each of its probes, in the arena. There are none if any step needs a record. */
const uint16_t *qprof_probe_bytes(const struct qprof_decoded_block *source, uint32_t *count);

/* Whether it may read or pass on the flags that it has before that step. */
bool qprof_needs_flags(const struct qprof_decoded_block *source, unsigned step);

/* As qprof_work_of() counts it, but at least 1. */
int32_t qprof_work_of_block(const struct qprof_decoded_block *source);

static inline const struct qprof_step *qprof_last_step(const struct qprof_decoded_block *source)
{
    return &source->steps[source->step_count - 1];
}

static inline bool qprof_repeats(const struct qprof_step *step)
{
    return step->instruction.access_count > 0 && step->instruction.access[0].shape == QPROF_SHAPE_REPEATED;
}

/* Of a step that does not repeat: the access whose lanes a mask selects, or NULL. */
static inline const struct qprof_access *qprof_masked_access(const struct qprof_step *step)
{
    const struct qprof_access *first = &step->instruction.access[0];

    return step->instruction.access_count > 0 && first->shape != QPROF_SHAPE_WHOLE ? first : NULL;
}

/* If the block ends in a jump or call through a pointer at a fixed address, that address; otherwise 0. */
uint64_t qprof_place_of_target(struct qprof_decoded_block *source);

/* If the block ends by calling a marker through a pointer at a fixed address, as qprof.h makes it, take the
 * call and the load of that pointer out of its cost and its probes: they are the marker's own work. */
void qprof_leave_out_marker_call(struct qprof_decoded_block *source);

struct qprof_affine_loop_plan {
    unsigned input_count;
    uint16_t input[QPROF_MAX_INPUTS]; /* the symbols to save on entry: registers and loaded values */
    struct qprof_affine_loop_record *record;
};

/* Recognise a block that loops to its own start with every address moving by a fixed stride. Such a loop runs
 * unchanged: a few registers saved before and after it give all its accesses. Returns false if the loop is
 * not affine. The record's tally and block are left to the caller. */
bool qprof_plan_affine_loop(const struct qprof_decoded_block *source, struct qprof_affine_loop_plan *plan);
