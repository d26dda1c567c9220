/* The three changes that Valensi et al. made to QMCPACK's loops once MAQAO had measured their variants.
 *
 * - "short nest" adds up each particle's squared length over axes whose number is known only at run time.
 *   "unrolled" knows that there are 3.
 * - "large body" keeps more running sums than there are registers. "split" takes them a few at a time.
 * - "one plane" adds each plane of a table to the same four results. "merged" adds four planes in one loop.
 *
 * Run it with `qplot run --loops`, and compare each answer's expected gain with the next region's time.
 *
 * usage: reshape [ROUNDS] */
#include "case.h"

enum {
    PARTICLES = 500,
    SAMPLES = 50,
    LANES = 4,
    SUMS = 60,
    FEW_SUMS = 12,
    PLANES = 64,
    ORBITALS = 520,
    RESULTS = 4,
};

static volatile int dimensions = 3;

KERNEL void short_nest(double *restrict to, const double *restrict from, const double *restrict metric)
{
    int size = dimensions;

    for (int p = 0; p < PARTICLES; p++) {
        double square = 0;
        for (int i = 0; i < size; i++)
            square += metric[i] * from[p * size + i] * from[p * size + i];
        to[p] = square;
    }
}

KERNEL void unrolled(double *restrict to, const double *restrict from, const double *restrict metric)
{
    for (int p = 0; p < PARTICLES; p++) {
        double square = 0;
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            square += metric[i] * from[p * 3 + i] * from[p * 3 + i];
        to[p] = square;
    }
}

typedef double vector __attribute__((vector_size(LANES * sizeof(double))));

__attribute__((always_inline)) static inline void project(double *restrict to, const double *restrict from,
                                                          const double *restrict weight, const int sums)
{
    vector sum[SUMS];

#pragma GCC unroll 64
    for (int s = 0; s < sums; s++)
        sum[s] = (vector){0};
    for (int i = 0; i < SAMPLES; i++) {
#pragma GCC unroll 64
        for (int s = 0; s < sums; s++)
            sum[s] += weight[i * SUMS + s] * ((const vector *)from)[i];
    }
#pragma GCC unroll 64
    for (int s = 0; s < sums; s++)
        ((vector *)to)[s] = sum[s];
}

KERNEL void large_body(double *restrict to, const double *restrict from, const double *restrict weight)
{
    project(to, from, weight, SUMS);
}

KERNEL void split(double *restrict to, const double *restrict from, const double *restrict weight)
{
    for (int first = 0; first < SUMS; first += FEW_SUMS)
        project(to + first * LANES, from, weight + first, FEW_SUMS);
}

KERNEL void one_plane(double *restrict to, const double *restrict from, const double *restrict weight)
{
    memset(to, 0, sizeof *to * RESULTS * ORBITALS);
    for (int k = 0; k < PLANES; k++) {
#pragma omp simd
        for (int n = 0; n < ORBITALS; n++)
#pragma GCC unroll 4
            for (int r = 0; r < RESULTS; r++)
                to[r * ORBITALS + n] += weight[k * RESULTS + r] * from[k * ORBITALS + n];
    }
}

KERNEL void merged(double *restrict to, const double *restrict from, const double *restrict weight)
{
    memset(to, 0, sizeof *to * RESULTS * ORBITALS);
    for (int k = 0; k < PLANES; k += 4) {
#pragma omp simd
        for (int n = 0; n < ORBITALS; n++)
#pragma GCC unroll 4
            for (int r = 0; r < RESULTS; r++)
#pragma GCC unroll 4
                for (int m = k; m < k + 4; m++)
                    to[r * ORBITALS + n] += weight[m * RESULTS + r] * from[m * ORBITALS + n];
    }
}

typedef void version(double *restrict, const double *restrict, const double *restrict);

static _Alignas(64) double table[PLANES * ORBITALS], weights[SAMPLES * SUMS], results[2][RESULTS * ORBITALS];

static void measure(const char *name, version *kernel, long rounds, double *to)
{
    QPROF_BEGIN(name);
    for (long round = 0; round < rounds; round++)
        kernel(to, table, weights);
    QPROF_END(name);
}

static void compare(const char *first, version *before, const char *second, version *after, long rounds)
{
    double difference = 0;

    measure(first, before, rounds, results[0]);
    measure(second, after, rounds, results[1]);
    for (int i = 0; i < RESULTS * ORBITALS; i++)
        difference = fmax(difference, fabs(results[0][i] - results[1][i]));
    check(second, difference < 1e-9);
}

int main(int argc, char **argv)
{
    long rounds = argument(argc, argv, 1, 20000);
    uint64_t seed = 1;

    for (int i = 0; i < PLANES * ORBITALS; i++)
        table[i] = weights[i % (SAMPLES * SUMS)] = random_fraction(&seed);
    compare("short nest", short_nest, "unrolled", unrolled, 16 * rounds);
    compare("large body", large_body, "split", split, 8 * rounds);
    compare("one plane", one_plane, "merged", merged, 2 * rounds);
    return 0;
}
