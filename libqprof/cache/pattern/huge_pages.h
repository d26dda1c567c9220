/* Which of this process's memory is on huge pages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    QPROF_HUGE_RANGES = 64,
};

/* Mappings that are mostly on huge pages. Empty when zeroed. */
struct qprof_huge_pages {
    uint64_t faults; /* of the process, when they were read */
    unsigned count;
    struct {
        uint64_t start, end;
    } range[QPROF_HUGE_RANGES];
};

/* Ask the kernel again, unless no page has been added since. Returns the small pages that it had to walk. */
int64_t qprof_huge_pages_refresh(struct qprof_huge_pages *huge);

static inline bool qprof_is_on_huge_page(const struct qprof_huge_pages *huge, uint64_t address)
{
    for (unsigned i = 0; i < huge->count; i++)
        if (address >= huge->range[i].start && address < huge->range[i].end)
            return true;
    return false;
}
