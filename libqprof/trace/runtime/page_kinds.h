/* Asking the kernel what backs the program's pages. */
#ifndef QPROF_TRACE_RUNTIME_PAGE_KINDS_H
#define QPROF_TRACE_RUNTIME_PAGE_KINDS_H

#include <stdbool.h>
#include <stdint.h>

/* A bit for each of 64 pages. One that is in neither set is absent, or not mapped. */
struct qprof_page_kinds {
    uint64_t backed; /* by memory of its own, a file or shared memory */
    uint64_t zero;   /* by the kernel's zero page, or its huge one */
};

/* Those of the `wanted` pages from number `first` on. It is cheap, but containers often refuse it; it then
 * returns false. */
bool qprof_ask_page_kinds(uint64_t first, uint64_t wanted, struct qprof_page_kinds *out);

/* Those of `count` times 64 pages, through /proc, which costs far more. Before Linux 6.7, all seem absent. */
void qprof_scan_page_kinds(uint64_t first, unsigned count, struct qprof_page_kinds *out);

/* Of the process. No page stops being the zero page without one. */
uint64_t qprof_page_faults(void);

#endif
