/* Loops that move more data than they need, or just what they need. */
#include <immintrin.h>

#include "pair.h"

APART void triad(long n, double *restrict a, const double *restrict b, const double *restrict c)
{
    for (long i = 0; i < n; i++)
        a[i] += b[i] * c[i];
}

// stream | bandwidth | none | gcc -O3 -march=native
APART double stream(void)
{
    long n = input(L3_BYTES / 4);
    double *a = numbers(n), *b = numbers(n), *c = numbers(n);
    MEASURE(1 + 100000000 / n, triad(n, a, b, c));
    return checksum(a, n);
}

APART void advance(long n, double *restrict x, double *restrict v, double dt)
{
#if CURED
    for (long i = 0; i < n; i++) {
        v[i] -= dt * x[i];
        x[i] += dt * v[i];
    }
#else
    for (long i = 0; i < n; i++)
        v[i] -= dt * x[i];
    for (long i = 0; i < n; i++)
        x[i] += dt * v[i];
#endif
}

// two_sweeps | bandwidth | fuse the loops | clang -O3 -g -march=native
APART double two_sweeps(void)
{
    long n = input(L3_BYTES / 2);
    double *x = numbers(n), *v = numbers(n);
    MEASURE(1 + 80000000 / n, advance(n, x, v, 0.01));
    return checksum(x, n);
}

APART void copy_field(long n, double *restrict to, const double *restrict from)
{
    for (long i = 1; i < n - 1; i++)
        to[i] = from[i - 1] + from[i + 1];
}

// long_stencil | bandwidth | none | clang -O3 -g -march=native
APART double long_stencil(void)
{
    long n = input(L3_BYTES / 3);
    double *to = numbers(n), *from = numbers(n);
    MEASURE(1 + 120000000 / n, copy_field(n, to, from));
    return checksum(to, n);
}

APART void scale_into(long n, double *restrict to, const double *restrict from)
{
#if CURED
    for (long i = 0; i < n; i += 2)
        _mm_stream_pd(to + i, _mm_load_pd(from + i) * 3);
#else
    for (long i = 0; i < n; i++)
        to[i] = from[i] * 3;
#endif
}

// scaled_copy | bandwidth | non-temporal stores | gcc -O3 -g -march=native
APART double scaled_copy(void)
{
    long n = input(L3_BYTES / 2);
    double *to = numbers(n), *from = numbers(n);
    MEASURE(1 + 100000000 / n, scale_into(n, to, from));
    return checksum(to, n);
}

APART void add_modes(long n, double *restrict field, const double *restrict shape, const double *weight)
{
    long tile = CURED ? L2_BYTES / 64 : n;
    for (long start = 0; start < n; start += tile) {
        long end = start + tile < n ? start + tile : n;
        for (int mode = 0; mode < 16; mode++)
            for (long i = start; i < end; i++)
                field[i] = field[i] * 0.5 + weight[mode] * shape[i];
    }
}

// modes | cache capacity | tile | gcc -O3 -g -march=native
APART double modes(void)
{
    long n = input(L3_BYTES / 3);
    double *field = numbers(n), *shape = numbers(n), *weight = numbers(16);
    MEASURE(2, add_modes(n, field, shape, weight));
    return checksum(field, n);
}

APART void all_pairs(long targets, long sources, double *restrict field, const double *restrict charge)
{
    long tile = CURED ? L2_BYTES / 32 : sources;
    for (long start = 0; start < sources; start += tile)
        for (long i = 0; i < targets; i++) {
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (long j = start; j < start + tile; j++)
                sum += charge[j] * (double)i;
            field[i] += sum;
        }
}

// long_range | cache capacity | tile | clang -O3 -g -march=native -fopenmp-simd
APART double long_range(void)
{
    long sources = input(L3_BYTES / 2);
    double *charge = numbers(sources), *field = numbers(24);
    MEASURE(1, all_pairs(input(24), sources, field, charge));
    return checksum(field, 24);
}

APART void blocked_product(long rows, long n, double *restrict c, const double *restrict a,
                           const double *restrict b)
{
    long tile = CURED ? 16 : n;
    for (long start = 0; start < n; start += tile)
        for (long i = 0; i < rows; i++)
            for (long k = start; k < start + tile; k++)
                for (long j = 0; j < n; j++)
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// large_product | cache capacity | tile | gcc -O3 -g -march=native
APART double large_product(void)
{
    long n = input(16 * (lround(sqrt(L3_BYTES / 3.0) / 16) | 1));
    double *a = numbers(32 * n), *b = numbers(n * n), *c = numbers(32 * n);
    MEASURE(1, blocked_product(input(32), n, c, a, b));
    return checksum(c, 32 * n);
}

APART void transpose(long n, long pitch, double *restrict to, const double *restrict from)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            to[i * pitch + j] = from[j * pitch + i];
}

// small_transpose | cache conflicts | pad the rows | gcc -O2 -g
APART double small_transpose(void)
{
    long n = input(128), pitch = input(CURED ? 520 : 512);
    double *from = numbers(n * pitch), *to = numbers(n * pitch);
    for (long i = 0; i < n * n; i++)
        from[i / n * pitch + i % n] = (double)i;
    MEASURE(5000, transpose(n, pitch, to, from));
    return checksum(to + 5 * pitch, n);
}

APART void add_layers(long n, double *restrict out, double *const *layer)
{
    for (long i = 0; i < n; i++) {
        double sum = 0;
#pragma GCC unroll 24
        for (int k = 0; k < 24; k++)
            sum += layer[k][i];
        out[i] = sum;
    }
}

// aligned_arrays | cache conflicts | offset the arrays | gcc -O2
APART double aligned_arrays(void)
{
    long n = input(2048);
    double *pool = numbers(25 * 16384), *layer[24], *out = numbers(n);
    for (long k = 0; k < 24; k++) {
        layer[k] = pool + k * (16384 + 40 * CURED);
        memcpy(layer[k], out, n * sizeof *out);
    }
    MEASURE(3000, add_layers(n, out, layer));
    return checksum(out, n);
}

APART double trace_columns(long n, long pitch, const double *a, double *out)
{
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            out[i] += a[i * pitch + j];
    return out[3];
}

// power_of_two | cache conflicts | pad the rows | clang -O2 -g
APART double power_of_two(void)
{
    long n = input(256), pitch = input(CURED ? 1032 : 1024);
    double *a = allocate(n * pitch * 8), *out = numbers(n), last = 0;
    MEASURE(800, last = trace_columns(n, pitch, a, out));
    return last;
}

APART void add_matrix(long n, double *restrict a, const double *restrict b)
{
    for (long outer = 0; outer < n; outer++)
        for (long inner = 0; inner < n; inner++) {
            long at = CURED ? outer * n + inner : inner * n + outer;
            a[at] += 2 * b[at];
        }
}

// by_columns | stride | interchange | gcc -O2 -g
APART double by_columns(void)
{
    long n = input(lround(sqrt(L3_BYTES / 4.0)) | 1);
    double *a = numbers(n * n), *b = numbers(n * n);
    MEASURE(2, add_matrix(n, a, b));
    return checksum(a, n * n);
}

struct particle {
    double mass, position[3], velocity[3], force[3], charge, spare[5];
};

APART void ablate(long n, struct particle *particles, double *masses)
{
    for (long i = 0; i < n; i++)
        *(CURED ? &masses[i] : &particles[i].mass) *= 0.99;
}

// one_field | stride | an array for each field | clang -O2
APART double one_field(void)
{
    long n = input(L3_BYTES / 32);
    struct particle *particles = allocate(n * (long)sizeof *particles);
    double *masses = numbers(n);
    for (long i = 0; i < n; i++)
        particles[i].mass = masses[i];
    MEASURE(20000000 / n, ablate(n, particles, masses));
    return CURED ? masses[n - 3] : particles[n - 3].mass;
}

APART void multiply(long n, double *restrict c, const double *restrict a, const double *restrict b)
{
    for (long i = 0; i < 24; i++)
        for (long outer = 0; outer < n; outer++)
            for (long inner = 0; inner < n; inner++) {
                long j = CURED ? inner : outer, k = CURED ? outer : inner;
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
}

// inner_products | stride | interchange | clang -O3 -g -march=native
APART double inner_products(void)
{
    long n = input(1500);
    double *a = numbers(24 * n), *b = numbers(n * n), *c = numbers(24 * n);
    MEASURE(1, multiply(n, c, a, b));
    return checksum(c, 24 * n);
}

APART void flip(long n, double *restrict to, const double *restrict from)
{
    long tile = CURED ? 32 : n;
    for (long top = 0; top < n; top += tile)
        for (long left = 0; left < n; left += tile)
            for (long i = top; i < top + tile; i++)
                for (long j = left; j < left + tile; j++)
                    to[i * n + j] = from[j * n + i];
}

// large_transpose | stride | tile | gcc -O2 -g
APART double large_transpose(void)
{
    long n = input(32 * (lround(sqrt(L3_BYTES / 4.0) / 32) | 1));
    double *from = numbers(n * n), *to = numbers(n * n);
    MEASURE(3, flip(n, to, from));
    return checksum(to, n * n);
}

APART void add_columns(long rows, long columns, double *restrict sum, const double *restrict a)
{
    for (long outer = 0; outer < (CURED ? rows : columns); outer++)
        for (long inner = 0; inner < (CURED ? columns : rows); inner++)
            sum[CURED ? inner : outer] += a[CURED ? outer * columns + inner : inner * columns + outer];
}

// column_sums | stride | interchange | gcc -O2 -g
APART double column_sums(void)
{
    long n = input(lround(sqrt(L3_BYTES / 2.0)) | 1);
    double *a = numbers(n * n), *sum = numbers(n);
    MEASURE(2, add_columns(n, n, sum, a));
    return checksum(sum, n);
}

APART void textbook_product(long n, double *restrict c, const double *restrict a, const double *restrict b)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] += sum;
        }
}

APART void row_product(long n, double *restrict c, const double *restrict a, const double *restrict b)
{
    for (long i = 0; i < n; i++)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// ijk_product | stride | interchange | gcc -O3 -g -march=native
APART double ijk_product(void)
{
    long n = input(600);
    double *a = numbers(n * n), *b = numbers(n * n), *c = numbers(n * n);
    MEASURE(1, (CURED ? row_product : textbook_product)(n, c, a, b));
    return checksum(c, n * n);
}

struct body {
    double x, y, z, vx, vy, vz, mass, radius;
};

APART void drift(long n, struct body *restrict bodies, double *restrict x, const double *restrict vx)
{
    for (long i = 0; i < n; i++)
        *(CURED ? &x[i] : &bodies[i].x) += 0.1 * (CURED ? vx[i] : bodies[i].vx);
}

// two_fields | stride | an array for each field | gcc -O3 -g -march=native
APART double two_fields(void)
{
    long n = input(L3_BYTES / 4);
    struct body *bodies = allocate(CURED ? 64 : n * (long)sizeof *bodies);
    double *x = allocate(CURED ? n * 8 : 64), *vx = allocate(CURED ? n * 8 : 64);
    MEASURE(3, drift(n, bodies, x, vx));
    return x[1] + bodies->x;
}
