/* The pilots are the slices that are always modelled. They lie evenly over a page and differ in their low
 * two bits, so they get their fair share of any short range and of strides up to 256 bytes. */
#ifndef QPROF_CACHE_PILOTS_H
#define QPROF_CACHE_PILOTS_H

#include "cache/event.h"

enum {
    QPROF_PILOTS = QPROF_SPARE_SLICES,
    QPROF_FIRST_PILOT = 5,
    QPROF_PILOT_SPACING = 17,
    QPROF_SLICES_PER_PILOT = QPROF_SLICES / QPROF_PILOTS,
};

#define QPROF_PILOT(n) (QPROF_FIRST_PILOT + (n)*QPROF_PILOT_SPACING)
#define QPROF_PILOT_BIT(n) (UINT64_C(1) << QPROF_PILOT(n))
#define QPROF_PILOT_MASK (QPROF_PILOT_BIT(0) | QPROF_PILOT_BIT(1) | QPROF_PILOT_BIT(2) | QPROF_PILOT_BIT(3))

/* A pilot's twin is a spare slice that gets the pilot's accesses, but sleeps and wakes with the other
 * slices. Its difference from the pilot shows what sleep does to them. */
#define QPROF_TWIN(n) (QPROF_SLICES + (n))

#endif
