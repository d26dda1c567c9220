/* Guessing what the sleeping slices missed. Programs mostly use whole stretches of a page, so each slice is
 * taken to have touched the pages that the pilots on either side of it touched. */
#ifndef QPROF_CACHE_WAKE_H
#define QPROF_CACHE_WAKE_H

#include "cache/cache.h"

/* Pass on the pilots' unshared lines. */
void qprof_wake_slices(struct qprof_cache *cache);

/* The other slices will get the accesses themselves, so there is nothing to pass on. */
void qprof_forget_unshared(struct qprof_cache *cache);

#endif
