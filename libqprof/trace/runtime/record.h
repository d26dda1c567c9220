/* Most entries of a thread's buffer are one access each. A record is a run of entries that stands for
 * many: its first entry has the kind QPROF_KIND_RECORD and points to one of these descriptions, and the
 * rest hold values that translated code saved. */
#pragma once

#include "trace/runtime/linear.h"

enum {
    QPROF_KIND_RECORD = QPROF_ACCESS_STREAM /* no whole non-temporal store is one byte wide */
};

enum qprof_record_type {
    QPROF_RECORD_AFFINE_LOOP,
    QPROF_RECORD_STRING,
    QPROF_RECORD_LANES,
    QPROF_RECORD_PREDICATED,
    QPROF_RECORD_WATCHED,
};

struct qprof_record {
    enum qprof_record_type type;
    uint32_t entries;
    uint32_t tally; /* of one trip, step or active lane in memory */
    struct qprof_block *block;
};

/* One execution of a loop whose addresses are affine. Values: its inputs on entry, of which the first
 * is a register that counts trips, and then that register on exit. Symbols number the inputs. */
struct qprof_affine_loop_record {
    struct qprof_record record;
    int64_t counter_step;
    int counter;          /* QPROF_REG_NONE if that is the cursor, which is meanwhile in countdown.base */
    uint32_t lanes_tally; /* of one trip, if it has masks, all of which are full */
    bool counter_is_narrow;
    uint16_t counter_offset; /* of the instruction that steps it */
    _Atomic uint32_t executions;
    _Atomic uint64_t accesses; /* in the first executions */
    unsigned stream_count;
    struct qprof_stream_form {
        struct qprof_linear address, stride;
        uint8_t kind;
        bool claims_lines;
    } streams[];
};

/* A string instruction with a rep prefix. Values: rcx before and after, and each access's address
 * before and after. */
struct qprof_string_record {
    struct qprof_record record;
    unsigned access_count;
    unsigned step_bytes;
    uint8_t type[QPROF_MAX_ACCESSES];
};

/* A masked or gathering instruction. Values: the mask's bits; the address, if it accesses lanes; and a
 * gather's indices. */
struct qprof_lanes_record {
    struct qprof_record record;
    uint32_t flops_tally; /* of one active lane */
    uint8_t flop_lanes;
    struct qprof_access access; /* `lanes` is 0 if the mask affects no memory */
};

/* An instruction under a predicate that has a bit for each byte of a vector. Values: the predicate; the
 * address, if it accesses lanes; and a gather's indices. Its tally may include other instructions' lanes. */
struct qprof_predicated_record {
    struct qprof_record record;
    uint16_t bit_count;
    uint8_t lane_shift;         /* a lane's bit is its number, shifted left by this */
    struct qprof_access access; /* `lanes` is 0 if it has none */
};

/* The entry that an access has when its block is not watched. The cache model gets this, as sampling would
 * take other entries for a change in the program. */
struct qprof_usual_entry {
    int8_t offset; /* from the access's address */
    uint8_t bytes; /* 0 if an earlier entry covers it */
    uint8_t type;
};

/* One execution of a watched block. Values: its accesses and records, as any block writes them. */
struct qprof_watched_record {
    struct qprof_record record;
    bool needs_prediction;   /* it ends in a conditional branch, or an indirect jump or call */
    const uint16_t *offsets; /* for each entry, of its instruction in the block */
    const struct qprof_usual_entry *usual;
};
