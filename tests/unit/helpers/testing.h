/* cmocka with the headers that it needs first, and seeded random numbers for property tests. */
#ifndef TESTS_HELPERS_TESTING_H
#define TESTS_HELPERS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Return this from main, after printing the reason, where the machine cannot run the test. */
enum {
    TEST_SKIPPED = 77
};

/* The next number of the sequence that *seed stands in. */
uint64_t random_next(uint64_t *seed);

/* A number from 0 up to, but not including, `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

/* Fail unless `actual` is within the fraction `tolerance` of `expected`. */
#define assert_near(actual, expected, tolerance) check_near(actual, expected, tolerance, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);

#endif
