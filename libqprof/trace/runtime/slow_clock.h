/* Time as a recount sees it. Tracing makes a program seem slower to itself than it is; these clocks make it
 * seem faster, and unevenly so. Work that is the same under both does not depend on its speed.
 * Use only if qprof_process.recount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* What to show the program in place of a reading of the CPU's time-stamp counter. */
uint64_t qprof_slow_timestamp(uint64_t ticks);

/* The same for a clock's reading, in nanoseconds. */
int64_t qprof_slow_reading(clockid_t clock, int64_t nanoseconds);

/* The same for a length of time. */
double qprof_slow_duration(double seconds);

/* If this call, which has succeeded, read a clock, rewrite what it stored. Returns its result, rewritten. */
long qprof_slow_call_result(long number, const uint64_t argument[6], long result);

/* A wait or a timer, made longer. */
struct qprof_stretched_call {
    bool waits;
    int64_t began, seemed; /* on the real clock and on the program's */
    struct timespec limit[2];
};

/* If the call waits for a time or sets a timer, change its arguments, which may then point into `call`.
 * Returns the number of the call to make. Afterwards, pass `call` to qprof_end_stretched_call(). */
long qprof_stretch_call(long number, uint64_t argument[6], struct qprof_stretched_call *call);
void qprof_end_stretched_call(const struct qprof_stretched_call *call);
