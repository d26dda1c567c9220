/* Loops whose iterations do and do not need each other. A region's name starts with the right answer. */
#include <math.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>

#define LOOP(name, ...)                                                                                      \
    __attribute__((noinline)) void name(double *a, const double *b, const int *at, long n, long k)           \
    {                                                                                                        \
        (void)a, (void)b, (void)at, (void)k;                                                                 \
        __VA_ARGS__                                                                                          \
    }

enum {
    N = 1 << 16,
    REPEATS = 8,
};

double result;
static unsigned seed;

__attribute__((noinline)) double pure(double x)
{
    volatile double kept = x;
    return kept * kept + 1;
}

__attribute__((noinline)) unsigned next_random(void)
{
    return seed = seed * 1103515245 + 12345;
}

__attribute__((noinline)) void fill_pair(double *pair, double x)
{
    pair[0] = x;
    pair[1] = -x;
}

// clang-format off
LOOP(none_triad, for (long i = 0; i < n; i++) a[i] = a[i] * 0.5 + b[i];)
LOOP(none_stencil, for (long i = 1; i < n - 1; i++) a[i] = b[i - 1] + b[i] + b[i + 1];)
LOOP(none_gather, for (long i = 0; i < n; i++) a[i] = b[at[i]];)
LOOP(none_branches, for (long i = 0; i < n; i++) { if (b[i] > 0.5) a[i] = sqrt(b[i]); else a[i] = (double)at[i]; })
LOOP(none_calls, for (long i = 0; i < n; i++) a[i] = pure(b[i]) + exp(b[i]);)
LOOP(none_odd_from_even, for (long i = 1; i < n; i += 2) a[i] = a[i - k] + b[i];)
LOOP(none_halves, for (long i = 0; i < n / 2; i++) a[i] = a[i + k] + b[i];)
LOOP(none_local_array, for (long i = 0; i < n; i++) { double pair[2]; fill_pair(pair, b[i]); a[i] = pair[0]; })
LOOP(none_uneven_entries, for (long i = 0; i < n; i++) a[i] = a[i + k] + b[i];)
LOOP(reduction_sum, double s = 0; for (long i = 0; i < n; i++) s += a[i] * b[i]; result = s;)
LOOP(reduction_in_memory, for (long i = 0; i < n; i++) *a += b[i];)
LOOP(reduction_maximum, double m = 0; for (long i = 0; i < n; i++) m = b[i] > m ? b[i] : m; result = m;)
LOOP(reduction_count, long c = 0; for (long i = 0; i < n; i++) c += b[i] > 0.5; result = c;)
LOOP(reduction_of_calls, double s = 0; for (long i = 0; i < n; i++) s += pure(b[i]); result = s;)
LOOP(carried_flow, for (long i = k; i < n; i++) a[i] = a[i - k] * 0.5 + b[i];)
LOOP(carried_far, for (long i = k; i < n; i++) a[i] = a[i - k] * 0.5 + b[i];)
LOOP(carried_anti, for (long i = 0; i < n - k; i++) a[i] = a[i + k] * 0.5 + b[i];)
LOOP(carried_output, for (long i = 0; i < n; i++) a[at[i] % 512] = b[i];)
LOOP(carried_scatter_add, for (long i = 0; i < n; i++) a[at[N + i]] += b[i];)
LOOP(carried_histogram, for (long i = 0; i < n; i++) a[at[i]] += 1;)
LOOP(carried_prefix_sum, double s = 0; for (long i = 0; i < n; i++) a[i] = s += b[i];)
LOOP(carried_horner, double s = 0; for (long i = 0; i < n; i++) s = s * 0.5 + b[i]; result = s;)
LOOP(carried_compaction, long c = 0; for (long i = 0; i < n; i++) if (b[i] > 0.5) a[c++] = b[i];)
LOOP(carried_chase, long p = 0; for (long i = 0; i < n; i++) p = at[p]; result = p;)
LOOP(carried_in_callee, for (long i = 0; i < n; i++) a[i] = next_random();)
LOOP(carried_registers, unsigned long x = k; for (long i = 0; i < n; i++) { x ^= x << 13; x ^= x >> 7; } result = x;)
// clang-format on

#define RUN(name, k)                                                                                         \
    do {                                                                                                     \
        QPROF_BEGIN(#name);                                                                                  \
        for (int repeat = 0; repeat < REPEATS; repeat++)                                                     \
            name(a, b, at, n, (k)*one);                                                                      \
        QPROF_END(#name);                                                                                    \
    } while (0)

int main(int one, char **arguments)
{
    static double a[N], b[N];
    static int at[2 * N];
    long n = N * one;

    (void)arguments;
    for (int i = 0; i < N; i++) {
        b[i] = rand() / (double)RAND_MAX;
        at[i] = rand() % N;
        at[N + i] = i / 4;
    }
    RUN(none_triad, 0);
    RUN(none_stencil, 0);
    RUN(none_gather, 0);
    RUN(none_branches, 0);
    RUN(none_calls, 0);
    RUN(none_odd_from_even, 1);
    RUN(none_halves, N / 2);
    RUN(none_local_array, 0);
    QPROF_BEGIN("none_uneven_entries");
    for (int repeat = 0; repeat < 4 * REPEATS; repeat++)
        for (long length = 100; length <= n / 2; length *= 4)
            none_uneven_entries(a, b, at, length, length);
    QPROF_END("none_uneven_entries");
    RUN(reduction_sum, 0);
    RUN(reduction_in_memory, 0);
    RUN(reduction_maximum, 0);
    RUN(reduction_count, 0);
    RUN(reduction_of_calls, 0);
    RUN(carried_flow, 3);
    RUN(carried_far, 20000);
    RUN(carried_anti, 8);
    RUN(carried_output, 0);
    RUN(carried_scatter_add, 0);
    RUN(carried_histogram, 0);
    RUN(carried_prefix_sum, 0);
    RUN(carried_horner, 0);
    RUN(carried_compaction, 0);
    RUN(carried_chase, 0);
    RUN(carried_in_callee, 0);
    RUN(carried_registers, 1);
    printf("%g %g\n", result, a[N / 2]);
}
