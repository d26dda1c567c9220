/* Guessing which known word a mistyped one stands for. */
#ifndef QPROF_SUPPORT_SPELLING_H
#define QPROF_SUPPORT_SPELLING_H

#include <stddef.h>

/* Set `typed`, leave the rest zero, and show it each known word. */
struct qprof_guess {
    const char *typed;
    const char *best; /* NULL while no word is near enough */
    size_t distance;
};

void qprof_guess_consider(struct qprof_guess *guess, const char *word);

#endif
