/* Guessing which known word a mistyped one stands for. */
#ifndef QPROF_BASE_SPELLING_H
#define QPROF_BASE_SPELLING_H

#include <stddef.h>

/* Set `typed`, leave the rest zero, and show it each known word. */
struct qprof_spelling {
    const char *typed;
    const char *best; /* NULL while no word is near enough */
    size_t distance;
};

void qprof_guess_consider(struct qprof_spelling *guess, const char *word);

#endif
