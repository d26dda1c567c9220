/* Which of the program's pages are the kernel's zero page: private memory that has been read, but never
 * written. What the kernel has said is remembered for all threads. Pages are given by their numbers. */
#pragma once

#include "trace/cpu.h"
#include <stdbool.h>
#include <stdint.h>

/* One thread's questions. Ready when zeroed. */
struct qprof_page_inquiry {
    uint64_t faults; /* of the process, after the accesses in hand; 0 if that is yet to be read */
    int64_t debt;    /* for asking what the kernel had told before, in accesses; its user pays it off */
};

/* The first zero page from `first` to `last`, or 0. All of them must have been accessed. */
uint64_t qprof_find_zero_page(struct qprof_page_inquiry *inquiry, uint64_t first, uint64_t last);

/* The program has stored to each of these. */
void qprof_note_written_pages(uint64_t first, uint64_t last);

/* These bytes may have been unmapped, mapped anew or given back. */
void qprof_forget_pages(uint64_t start, uint64_t length);

/* Asking the kernel what backs the program's pages. */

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
