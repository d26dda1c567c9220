/* Loops that the core holds up. */
#include "pair.h"

APART void horner(long n, double *y, const double *x)
{
    for (long i = 0; i < n; i++) {
        double v = x[i];
        y[i] = (((((((v * 0.1 + 0.2) * v + 0.3) * v + 0.4) * v + 0.5) * v + 0.6) * v + 0.7) * v + 0.8) * v;
    }
}

APART double evaluate(long rounds)
{
    long n = input(L1_BYTES / 32);
    double *x = numbers(n), *y = numbers(n);
    MEASURE(rounds * 1000 / n, horner(n, y, x));
    return checksum(y, n);
}

// polynomial | scalar | vectorise | gcc -O2 | -O3 -march=native
APART double polynomial(void)
{
    return evaluate(70000);
}

// polynomial_sse | narrow vectors | use the CPU's vectors | clang -O2 -g | -march=native
APART double polynomial_sse(void)
{
    return evaluate(140000);
}

// polynomial_tuned | arithmetic | none | gcc -O3 -g -march=native -mprefer-vector-width=512
APART double polynomial_tuned(void)
{
    return evaluate(600000);
}

APART void blend(long n, float *out, const float *a, const float *b, float weight)
{
    for (long i = 0; i < n; i++)
        out[i] = weight * a[i] + (1 - weight) * b[i];
}

// blend_images | scalar | vectorise | gcc -O2 -g -march=native | -O3
APART double blend_images(void)
{
    long n = input(L2_BYTES / 32);
    float *a = allocate(n * 4), *b = allocate(n * 4), *out = allocate(n * 4);
    for (long i = 0; i < n; i++)
        a[i] = b[n - 1 - i] = (float)(i % 256);
    MEASURE(250000000 / n, blend(n, out, a, b, 0.25F));
    return out[7] + out[n / 3];
}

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

APART long keep_below(long n, double *kept, const double *x, double limit)
{
    long count = 0;
    for (long i = 0; i < n; i++) {
#if CURED
        kept[count] = x[i];
        count += x[i] < limit;
#else
        if (x[i] < limit)
            kept[count++] = x[i];
#endif
    }
    return count;
}

// filter | branches | make it branch-free | gcc -O2 -g
APART double filter(void)
{
    long n = input(400000), count = 0;
    double *x = random_numbers(n), *kept = numbers(n);
    MEASURE(70, count = keep_below(n, kept, x, 0.5));
    return checksum(kept, count);
}

APART void cube(long n, double *energy, const double *r)
{
    for (long i = 0; i < n; i++)
        energy[i] = 0.5 * (CURED ? r[i] * r[i] * r[i] : pow(r[i], 3)) + r[i];
}

// power | calls | multiply in place of pow | gcc -O2 -g
APART double power(void)
{
    long n = input(1000);
    double *r = numbers(n), *energy = numbers(n);
    MEASURE(9000, cube(n, energy, r));
    return checksum(energy, n);
}

APART void damp(long n, double *u, const double *rate)
{
    double hoisted = CURED ? exp(-*rate) : 0;
    for (long i = 0; i < n; i++)
        u[i] = u[i] * (CURED ? hoisted : exp(-*rate)) + 1;
}

// decay | calls | hoist the call | clang -O2
APART double decay(void)
{
    long n = input(1000);
    double *u = numbers(n), *rate = numbers(1);
    MEASURE(25000, damp(n, u, rate));
    return checksum(u, n);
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
