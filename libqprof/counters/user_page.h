/* Reading counters with no system call, through the page that the kernel keeps for each event. */
#ifndef QPROF_COUNTERS_USER_PAGE_H
#define QPROF_COUNTERS_USER_PAGE_H

#include "counters/backend.h"

typedef const volatile struct perf_event_mmap_page qprof_user_page;

/* Whether this architecture and kernel let the page's event be read from user mode. */
bool qprof_user_page_serves(qprof_user_page *page);

/* Write a group's part of a reading from its members' pages, in the counted thread. Returns false if the
 * kernel must be asked instead: the group is rotated out, or kept changing. */
bool qprof_user_page_read(qprof_user_page *const *pages, size_t count, uint64_t *words);

#endif
