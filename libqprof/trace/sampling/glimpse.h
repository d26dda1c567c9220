/* Glimpses: a few accesses in a row, seen now and then during a gap. Counts of blocks cannot tell that the
 * same code has gone on to other data, or walks it in another order. Glimpses can. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    QPROF_GLIMPSE_ACCESSES = 64,
    QPROF_GLIMPSE_SCALES = 7, /* pieces of memory of one line, 8 lines, 64 lines and so on */
    QPROF_GLIMPSE_TAGS = 32,
    QPROF_GLIMPSE_OPERANDS = 4,
};

/* A glimpse is described by its misses in a tiny cache for each size of piece. Those last from one glimpse to
 * the next, so they tell how much memory is in use, but not where it lies. Ready when zeroed. */
struct qprof_glimpse {
    int64_t taken;
    unsigned accesses;
    uint8_t misses[QPROF_GLIMPSE_SCALES];
    uint64_t first[QPROF_GLIMPSE_OPERANDS]; /* addresses */
    uint32_t tag[QPROF_GLIMPSE_SCALES][QPROF_GLIMPSE_TAGS];
};

struct qprof_glimpse_sums {
    float count, sum[QPROF_GLIMPSE_SCALES], squares[QPROF_GLIMPSE_SCALES];
    uint8_t least[QPROF_GLIMPSE_SCALES], most[QPROF_GLIMPSE_SCALES];
};

/* The glimpses that started at one block. Ready when zeroed. */
struct qprof_habit {
    struct qprof_glimpse_sums usual, lap;
    int64_t count;
    struct qprof_extent {
        uint64_t low, high;
        uint64_t known_low, known_size; /* as the gap began, with a margin; a size of 0 is not watched */
        unsigned returns;               /* from beyond that, in this gap */
        bool was_beyond;
    } extent[QPROF_GLIMPSE_OPERANDS];
    uint64_t lately_low, lately_high; /* of the first operand, in the latest batch of glimpses */
    uint64_t first_size;              /* of that, in this gap's first batch */
    unsigned in_batch;
};

enum qprof_novelty {
    QPROF_AS_USUAL,
    QPROF_RESIZED, /* an operand ranges farther than before, or less far, by enough to matter to a cache */
    QPROF_STRANGE, /* unlike any glimpse before */
};

void qprof_glimpse_start(struct qprof_glimpse *glimpse);
void qprof_glimpse_see(struct qprof_glimpse *glimpse, uint64_t address);

/* Add a finished glimpse. Data of over `large` bytes is in no cache, however it grows. */
enum qprof_novelty qprof_habit_add(struct qprof_habit *habit, const struct qprof_glimpse *glimpse,
                                   uint64_t large);

void qprof_habit_start_gap(struct qprof_habit *habit);

/* A whole period has passed. Returns by how many standard errors it differed from the usual, of which it is
 * now a part; 0 for a difference too slight to matter. */
double qprof_habit_end_lap(struct qprof_habit *habit);
