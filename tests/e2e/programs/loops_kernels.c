/* Loops with known counts. The tests find each by the comment on its line. */
#include <qprof.h>
#include <stdio.h>
#include <sys/mman.h>

#define KERNEL static __attribute__((noinline))

enum {
    SHORT = 1023, /* leaves a remainder at every vector width */
    LONG = 1 << 20,
    REPEATS = 2000,
};

static volatile long short_length = SHORT, long_length = LONG;

KERNEL void triad(double *a, const double *b, const double *c, long n)
{
    for (long i = 0; i < n; i++) /* triad */
        a[i] = b[i] + 3 * c[i];
}

static inline __attribute__((always_inline)) double dot(const double *a, const double *b, long n)
{
    double sum = 0;
    for (long i = 0; i < n; i++) /* dot */
        sum += a[i] * b[i];
    return sum;
}

KERNEL double two_dots(const double *a, const double *b, long n)
{
    double first = dot(a, b, n);         /* first call */
    return first + dot(b, b + 1, n / 2); /* second call */
}

KERNEL void scale_columns(double *matrix, long rows, long columns)
{
    for (long column = 0; column < columns; column++) /* columns */
        for (long row = 0; row < rows; row++)         /* rows */
            matrix[row * columns + column] *= 1.5;
}

KERNEL double cubic(double x) /* cubic */
{
    return 1 + x * (2 + x * (3 + x * 0.25));
}

/* The kernel writes the zeros, so the pages are real and the program has no further loop. */
static double *zeros(void)
{
    return mmap(NULL, LONG * sizeof(double), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

int main(void)
{
    double *a = zeros(), *b = zeros(), *c = zeros(), total = 0;

    QPROF_BEGIN("in cache");
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        triad(a, b, c, short_length);
        total += two_dots(a, b, short_length);
    }
    QPROF_END("in cache");

    QPROF_BEGIN("in memory");
    triad(a, b, c, long_length);
    scale_columns(a, long_length / 1000, short_length - 23);
    QPROF_END("in memory");

    for (long i = 0; i < 200 * short_length; i++)
        total += cubic(a[i]);
    printf("%g\n", total);
    return 0;
}
