/* Keeping the process's live file up to date; see join/live_file.h. None of this takes memory from the
 * program's allocator. */
#pragma once

#include "base/clock.h"
#include "join/delivery.h"
#include "region/records.h"

/* Make the file, in the delivery's pass directory. If that fails, the process does without. */
void qprof_live_start(struct qprof_delivery *delivery, pid_t parent, struct qprof_moment start,
                      uint64_t start_nanoseconds);

/* In a forked child: leave the parent's file alone. */
void qprof_live_stop(void);

/* Whether a traced process that ends suddenly should leave it at that. A pass file takes malloc, which it may
 * have interrupted, and adds only the machine, which the first process describes. */
bool qprof_live_suffices(void);

/* Say whether the pass file holds all that the process did. */
void qprof_live_set_superseded(bool superseded);

/* While qprof_records.live is set, call these as an outermost call is about to begin, and after one has ended
 * or the tally has been changed otherwise. */
void qprof_live_begin(struct qprof_tally *tally);
void qprof_live_update(const struct qprof_tally *tally, uint64_t now);
