#ifndef QPROF_CACHE_WAKE_H
#define QPROF_CACHE_WAKE_H

#include "cache/cache.h"

/* Make up for what the sleeping slices missed. Programs mostly use whole stretches of a page, so each slice
 * is taken to have touched the pages that the pilots on either side of it touched. */
void qprof_wake_slices(struct qprof_cache *cache);

#endif
