/* Rationing reads. A table's groups take microseconds to read, and more for each thread and under a
 * hypervisor, which markers in a hot loop cannot bear. Once a burst of reads is spent, the last reading
 * stands in for as long as keeps their cost to a twentieth of the time. A region whose markers got readings
 * that are old beside its calls gets no counts; the regions around it keep theirs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    QPROF_RATIONING_WORDS = 2 /* they follow the `words` of a reading or a total */
};

struct qprof_rationing; /* of one reader; free() releases it */

/* Returns NULL without memory. */
struct qprof_rationing *qprof_rationing_new(size_t words);

/* Returns true with an earlier reading copied to `reading`. Otherwise take one, and call
 * qprof_rationing_keep().
 */
bool qprof_rationing_reuse(struct qprof_rationing *rationing, uint64_t *reading);
void qprof_rationing_keep(struct qprof_rationing *rationing, uint64_t *reading);

/* These two take pointers to the rationing's own words. The first returns whether the readings differ. */
bool qprof_rationing_accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total);
bool qprof_rationing_is_too_stale(const uint64_t *total);
