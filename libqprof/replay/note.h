/* What was noted when the program started. */
#ifndef QPROF_REPLAY_NOTE_H
#define QPROF_REPLAY_NOTE_H

#include "replay/start.h"

struct qprof_start_note {
    char **arguments, **environment; /* copies, since programs reorder and overwrite their own */
    struct qprof_start start;
};

/* NULL if there is no memory for it. Changes errno. */
struct qprof_start_note *qprof_note_start(char *const *arguments, char *const *environment);

#endif
