/* Quick division of a number under 2^25 by one from 1 to 64. */
#ifndef QPROF_CACHE_RECIPROCAL_H
#define QPROF_CACHE_RECIPROCAL_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t qprof_reciprocal(size_t divisor)
{
#define ONE(n) ((UINT64_C(1) << 32) / (n) + 1)
#define FOUR(n) ONE(n), ONE((n) + 1), ONE((n) + 2), ONE((n) + 3)
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
    static const uint64_t reciprocals[] = {SIXTEEN(1), SIXTEEN(17), SIXTEEN(33), SIXTEEN(49)};
#undef SIXTEEN
#undef FOUR
#undef ONE
    return reciprocals[divisor - 1];
}

static inline uint64_t qprof_divide(uint64_t number, uint64_t reciprocal)
{
    return number * reciprocal >> 32;
}

#endif
