/* What is in and below the working directory as a run begins. A file that the run removes leaves no stamp,
 * and one that it extends no trace of its former size. */
#ifndef QPROF_REPLAY_LISTING_H
#define QPROF_REPLAY_LISTING_H

#include "replay/start.h"

/* Fill in start->listing, the nearest files first, as far as that is quick. Changes errno. */
void qprof_note_listing(struct qprof_start *start);

#endif
