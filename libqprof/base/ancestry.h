/* A process's place among the others, from /proc. */
#ifndef QPROF_BASE_ANCESTRY_H
#define QPROF_BASE_ANCESTRY_H

struct qprof_ancestry {
    long parent;
    unsigned long long started; /* in ticks since boot; it tells apart processes that had the same id */
};

/* Zeros if there is no such process. Takes no memory. */
struct qprof_ancestry qprof_ancestry_of(long process);

#endif
