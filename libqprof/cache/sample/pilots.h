/* The pilots are the slices that are always modelled. There is one in each quarter of a page. They differ in
 * their low two bits, so they get their fair share of strides up to 256 bytes. Two lie near the ends of a
 * page, so they see every page of an array. No two are adjacent, so an access touches at most one. */
#pragma once

#include "cache/exact/event.h"

enum {
    QPROF_PILOTS = QPROF_SPARE_SLICES,
    QPROF_SLICES_PER_PILOT = QPROF_SLICES / QPROF_PILOTS,
};

#define QPROF_PILOT(n) ((n) == 0 ? 1U : (n) == 1 ? 20U : (n) == 2 ? 43U : 62U)
#define QPROF_PILOT_BIT(n) (UINT64_C(1) << QPROF_PILOT(n))
#define QPROF_PILOT_MASK (QPROF_PILOT_BIT(0) | QPROF_PILOT_BIT(1) | QPROF_PILOT_BIT(2) | QPROF_PILOT_BIT(3))

/* A pilot's twin is a spare slice that gets the pilot's accesses, but sleeps and wakes with the other
 * slices. Its difference from the pilot shows what sleep does to them. */
#define QPROF_TWIN(n) (QPROF_SLICES + (n))

/* In a pilot: touched while the other slices slept, and not yet passed on to them. In those others: passed on
 * from a single pilot, and not touched since. */
#define QPROF_UNSHARED QPROF_FLAGGED
