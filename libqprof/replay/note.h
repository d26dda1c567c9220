/* What was noted when the program started. */
#ifndef QPROF_REPLAY_NOTE_H
#define QPROF_REPLAY_NOTE_H

#include <stddef.h>

#include "replay/start.h"

struct qprof_start_note {
    char **arguments, **environment; /* copies, since programs reorder and overwrite their own */
    size_t listing_size;
    struct qprof_start start;
};

/* NULL if nothing was noted. */
struct qprof_start_note *qprof_noted_start(void);

#endif
