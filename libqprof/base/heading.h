/* What a column's heading, a ceiling's name or a unit means, however people spell it: "Time [ms]",
 * "DRAM traffic (GB)", "nthreads", "MB/s". Reports and machine files share these words. */
#pragma once

#include <stdbool.h>

#include "base/geometry.h"

enum qprof_meaning {
    QPROF_MEANS_NOTHING, /* it has a word that is not known, or words that contradict each other */
    QPROF_MEANS_NAME,
    QPROF_MEANS_THREADS,
    QPROF_MEANS_VALUE,
    QPROF_MEANS_UNIT,
    QPROF_MEANS_CEILING, /* or only which one: "L2", "peak DP" */

    /* Quantities. */
    QPROF_MEANS_SECONDS,
    QPROF_MEANS_FLOPS,
    QPROF_MEANS_FLOP_RATE,
    QPROF_MEANS_BYTES,
    QPROF_MEANS_BYTE_RATE,
    QPROF_MEANS_INTENSITY,      /* flops per byte */
    QPROF_MEANS_BYTES_PER_FLOP, /* its inverse */
    QPROF_MEANS_OTHER_UNIT,     /* such as "inst/cycle" */
    QPROF_MEANING_COUNT,
};

/* Flops divide by precision, and bytes by direction. */
enum qprof_heading_part {
    QPROF_PART_WHOLE,
    QPROF_PART_DP,
    QPROF_PART_SP,
    QPROF_PART_READ,
    QPROF_PART_WRITTEN,
    QPROF_PART_COUNT,
};

struct qprof_heading {
    enum qprof_meaning meaning;
    double scale;     /* of its unit, in seconds, flops and bytes; 0 if it names none */
    bool may_be_rate; /* "flops" and "GFLOPS" are written for counts and for rates alike */
    bool only_unit;   /* it is a unit and no more */
    bool peak;
    int level; /* an enum qprof_level, or -1 */
    enum qprof_heading_part part;
    unsigned name_rank; /* of several headings of names, the one with the lowest is the likeliest */
};

struct qprof_heading qprof_parse_heading(const char *text);

/* The same for a heading whose unit stands elsewhere. `unit` may be empty. */
struct qprof_heading qprof_parse_heading_with(const char *text, const char *unit);

static inline bool qprof_is_quantity(enum qprof_meaning meaning)
{
    return meaning >= QPROF_MEANS_SECONDS && meaning < QPROF_MEANS_OTHER_UNIT;
}
