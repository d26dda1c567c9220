/* Loops that a chain, the divider or the stack holds up. */
#include "pair.h"

APART double dot(long n, const double *a, const double *b)
{
    double sum = 0;
#if CURED
#pragma omp simd reduction(+ : sum)
#endif
    for (long i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

// dot_product | dependency | several partial sums | clang -O3 -g -march=native | -fopenmp-simd
APART double dot_product(void)
{
    long n = input(L1_BYTES / 24);
    double *a = numbers(n), *b = numbers(n), sum = 0;
    MEASURE(100000000 / n, sum += dot(n, a, b));
    return sum;
}

APART void filter_channels(long n, long channels, double *restrict out, const double *restrict in)
{
#if CURED
    for (long i = 1; i < n; i++)
        for (long c = 0; c < channels; c++)
#else
    for (long c = 0; c < channels; c++)
        for (long i = 1; i < n; i++)
#endif
            out[c * n + i] = (out[c * n + i - 1] * 0.5 + in[i]) * 0.75 + 0.1;
}

// recursive_filter | dependency | interleave the channels | gcc -O2 -g
APART double recursive_filter(void)
{
    long n = input(401), channels = input(8);
    double *in = numbers(n), *out = numbers(n * channels);
    MEASURE(11000, filter_channels(n, channels, out, in));
    return checksum(out, n * channels);
}

APART double sum_of_squares(long n, const double *x)
{
    double sum[4] = {0};
    for (long i = 0; i < n; i += 4)
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            sum[CURED ? k : 0] += x[i + k] * x[i + k];
    return sum[0] + sum[1] + sum[2] + sum[3];
}

// norm | dependency | four partial sums | gcc -O2 -g
APART double norm(void)
{
    long n = input(4000);
    double *x = numbers(n), sum = 0;
    MEASURE(20000, sum += sum_of_squares(n, x));
    return sum;
}

APART double largest(long n, const double *x)
{
    double most = 0;
#if CURED
#pragma omp simd reduction(max : most)
#endif
    for (long i = 0; i < n; i++)
        most = fabs(x[i]) > most ? fabs(x[i]) : most;
    return most;
}

// maximum | dependency | several partial results | gcc -O3 -g -march=native | -fopenmp-simd -ffast-math
APART double maximum(void)
{
    long n = input(3000);
    double *x = numbers(n), sum = 0;
    MEASURE(25000, sum += largest(n, x));
    return sum;
}

APART void scale(long n, double *restrict y, const double *restrict x, double norm)
{
    for (long i = 0; i < n; i++)
        y[i] = CURED ? x[i] * (1 / norm) : x[i] / norm;
}

// normalise | division | multiply by the reciprocal | gcc -O3 -g -march=native
APART double normalise(void)
{
    long n = input(L1_BYTES / 32);
    double *x = numbers(n), *y = numbers(n);
    MEASURE(400000000 / n, scale(n, y, x, 3.0 + round));
    return checksum(y, n);
}

APART void smooth_ring(long n, double *out, const double *in)
{
    for (long i = 0; i < n; i++) {
        long left = CURED ? (i ? i - 1 : n - 1) : (i + n - 1) % n;
        long right = CURED ? (i + 1 < n ? i + 1 : 0) : (i + 1) % n;
        out[i] = in[left] + in[right];
    }
}

// periodic | division | compare in place of the remainder | gcc -O2
APART double periodic(void)
{
    long n = input(1000);
    double *in = numbers(n), *out = numbers(n);
    MEASURE(25000, smooth_ring(n, out, in));
    return checksum(out, n);
}

APART void bucket_keys(long n, uint64_t *restrict bucket, const uint64_t *restrict key, uint64_t size)
{
    for (long i = 0; i < n; i++)
        bucket[i] = CURED ? key[i] * 0x9e3779b97f4a7c15 & (size - 1) : key[i] * 0x9e3779b97f4a7c15 % size;
}

// hash_buckets | division | mask in place of the remainder | clang -O2 -g
APART double hash_buckets(void)
{
    long n = input(1000);
    uint64_t *key = allocate(n * 8), *bucket = allocate(n * 8);
    for (long i = 0; i < n; i++)
        key[i] = next_random();
    MEASURE(35000, bucket_keys(n, bucket, key, input(4096)));
    return (double)(bucket[3] + bucket[500]);
}

APART void differences(long n, double *restrict out, const double *restrict u, double dx)
{
    for (long i = 1; i < n - 1; i++) {
        double second = u[i - 1] - 2.5 * u[i] + u[i + 1];
        out[i] = CURED ? second * (1 / (dx * dx)) : second / (dx * dx);
    }
}

// grid_spacing | division | multiply by the reciprocal | clang -O2 -g
APART double grid_spacing(void)
{
    long n = input(1500);
    double *u = numbers(n), *out = numbers(n);
    MEASURE(50000, differences(n, out, u, 0.1 + (double)round));
    return checksum(out, n);
}

/* All the accumulators at once are three times what the registers hold. */
#define MOMENTS 48
#define AT_ONCE (CURED ? 12 : MOMENTS)

APART void project(long n, double *restrict moment, const double *restrict x, const double *restrict basis)
{
    for (int first = 0; first < MOMENTS; first += AT_ONCE) {
        double sum[AT_ONCE] = {0};
        for (long i = 0; i < n; i++)
#pragma GCC unroll 48
            for (int k = 0; k < AT_ONCE; k++)
                sum[k] += x[i] * basis[i + first + k];
        for (int k = 0; k < AT_ONCE; k++)
            moment[first + k] = sum[k];
    }
}

// correlate | spills | split the loop | gcc -O2 -g -fno-tree-vectorize -fno-predictive-commoning
APART double correlate(void)
{
    long n = input(1000);
    double *x = numbers(n), *basis = numbers(n + MOMENTS), *moment = numbers(MOMENTS);
    MEASURE(7000, project(n, moment, x, basis));
    return checksum(moment, MOMENTS);
}

APART void smooth(long n, double *out, const double *in)
{
    for (long i = 1; i < n - 1; i++)
        out[i] = 0.25 * in[i - 1] + 0.5 * in[i] + 0.25 * in[i + 1];
}

// debug_build | spills | optimise | gcc -O0 -g | -O3 -march=native
APART double debug_build(void)
{
    long n = input(20000);
    double *in = numbers(n), *out = numbers(n);
    MEASURE(1500, smooth(n, out, in));
    return checksum(out, n);
}
