/* The PAGEMAP_SCAN request of Linux 6.7, which older headers lack. */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>

enum {
    QPROF_PAGE_IS_PRESENT = 1 << 3,
    QPROF_PAGE_IS_ZERO = 1 << 5,
};

struct qprof_page_run {
    uint64_t start, end, categories;
};

struct qprof_page_scan {
    uint64_t size, flags;
    uint64_t start, end, walk_end;
    uint64_t runs, run_count, most_pages;
    uint64_t inverted, required, any_of, returned; /* categories */
};

#define QPROF_PAGEMAP_SCAN _IOWR('f', 16, struct qprof_page_scan)
