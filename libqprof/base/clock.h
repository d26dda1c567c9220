/* The markers' clock, qprof_ticks(). Its ticks are the time-stamp counter's on x86-64, and nanoseconds
 * elsewhere. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/arch.h"

/* Returns 0 if there is no such clock, as for a thread that has ended. */
static inline uint64_t qprof_nanoseconds(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) < 0 ? 0 : now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* Two cores' counters may disagree slightly, so a thread that moves can see time step back. */
static inline uint64_t qprof_ticks_between(uint64_t earlier, uint64_t later)
{
    return later > earlier ? later - earlier : 0;
}

/* ticks * part / whole, from 0 up to `ticks`. Integers leave the program's floating-point flags alone. */
static inline uint64_t qprof_share_of(uint64_t ticks, int64_t part, int64_t whole)
{
    if (part <= 0)
        return 0;
    return part >= whole ? ticks : (uint64_t)(__extension__(unsigned __int128) ticks * part / whole);
}

/* One moment, on the markers' clock and on the kernel's. */
struct qprof_moment {
    uint64_t ticks, nanoseconds;
};

struct qprof_moment qprof_moment_now(void);

/* The length of a tick, from two moments. The run itself is the calibration, so there is none to wait for. */
double qprof_seconds_per_tick(struct qprof_moment earlier, struct qprof_moment later);

/* Reference cycles in a tick, or NAN if this machine does not tell its clock rate. */
double qprof_cycles_per_tick(void);
