#include "helpers/testing.h"

#include <math.h>

/* Steele, Lea and Flood's SplitMix64. */
uint64_t random_next(uint64_t *seed)
{
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance * fabs(expected)))
        fail_msg("%s:%d: %.12g is not within %g%% of %.12g", file, line, actual, 100 * tolerance, expected);
}
