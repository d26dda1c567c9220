/* Threads that get in each other's way. */
#include <omp.h>
#include <pthread.h>

#include "pair.h"

APART void tally(long n, const int *value, long *counts, long spacing)
{
#pragma omp parallel
    {
        long *mine = counts + omp_get_thread_num() * spacing;
#pragma omp for
        for (long i = 0; i < n; i++)
            mine[value[i] & 3]++;
    }
}

// thread_counters | false sharing | pad each thread's data | gcc -O2 -g -fopenmp
APART double thread_counters(void)
{
    long n = input(100000), spacing = input(CURED ? 32 : 4), *counts = allocate(4096);
    int *value = shuffled(n);
    MEASURE(800, tally(n, value, counts, spacing));
    return (double)(counts[1] + counts[spacing + 1]);
}

struct moments {
    double sum, squares;
    char padding[CURED ? 112 : 8];
};

APART void add_sample(struct moments *moments, double x)
{
    moments->sum += x;
    moments->squares += x * x;
}

// thread_structs | false sharing | pad each thread's data | clang -O2 -g -fopenmp
APART double thread_structs(void)
{
    long n = input(20000000);
    struct moments *moments = allocate(4096);
    QPROF_BEGIN("kernel");
#pragma omp parallel for
    for (long i = 0; i < n; i++)
        add_sample(&moments[omp_get_thread_num()], (double)(i & 7));
    QPROF_END("kernel");
    return moments[0].sum + moments[1].squares;
}

APART void mark_all(long n, double *u)
{
#pragma omp parallel for schedule(static, CURED ? n / 2 : 1)
    for (long i = 0; i < n; i++)
        u[i] = u[i] * 0.5 + 1;
}

// round_robin | false sharing | give each thread a block | gcc -O2 -g -fopenmp
APART double round_robin(void)
{
    long n = input(20000);
    double *u = numbers(n);
    MEASURE(1500, mark_all(n, u));
    return checksum(u, n);
}

APART void integrate(long n, volatile double *partial, long spacing)
{
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        double x = ((double)i + 0.5) / (double)n;
        partial[omp_get_thread_num() * spacing] += 4 / (1 + x * x);
    }
}

// partial_sums | false sharing | pad each thread's data | gcc -O2 -g -fopenmp
APART double partial_sums(void)
{
    long spacing = input(CURED ? 32 : 1);
    double *partial = allocate(4096);
    MEASURE(1, integrate(input(30000000), partial, spacing));
    return partial[0] + partial[spacing];
}

APART long count_above(long n, const double *x)
{
    long count = 0;
#if CURED
#pragma omp parallel for reduction(+ : count)
#else
#pragma omp parallel for
#endif
    for (long i = 0; i < n; i++) {
#if !CURED
#pragma omp atomic
#endif
        count += x[i] > 1.5;
    }
    return count;
}

// shared_counter | atomics | a reduction | gcc -O2 -fopenmp
APART double shared_counter(void)
{
    long n = input(2000000), count = 0;
    double *x = numbers(n);
    MEASURE(6, count += count_above(n, x));
    return (double)count;
}

APART void count_bins(long n, const int *key, long *bins)
{
#if CURED
#pragma omp parallel for reduction(+ : bins[:256])
#else
#pragma omp parallel for
#endif
    for (long i = 0; i < n; i++) {
#if !CURED
#pragma omp atomic
#endif
        bins[key[i] & 255]++;
    }
}

// shared_histogram | atomics | a copy for each thread | clang -O2 -g -fopenmp
APART double shared_histogram(void)
{
    long n = input(1000000), *bins = allocate(256 * 8);
    int *key = shuffled(n);
    MEASURE(5, count_bins(n, key, bins));
    return (double)bins[7];
}

APART void potentials(long n, double *restrict phi, const double *restrict x)
{
#pragma omp parallel for schedule(static, CURED ? 16 : (n + 1) / 2)
    for (long i = 0; i < n; i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (long j = 0; j < i; j++)
            sum += x[i] * x[j] * x[j];
        phi[i] = sum;
    }
}

// triangle | imbalance | schedule in small chunks | clang -O3 -g -march=native -fopenmp
APART double triangle(void)
{
    long n = input(12000);
    double *x = numbers(n), *phi = numbers(n);
    MEASURE(25, potentials(n, phi, x));
    return checksum(phi, n);
}

APART void escape_times(long rows, int *counts)
{
#pragma omp parallel for schedule(static, CURED ? 1 : rows / 2)
    for (long row = 0; row < rows; row++)
        for (long column = 0; column < 200; column++) {
            double x = 0, y = 0, real = column / 100.0 - 1.5, imaginary = row * 1.4 / rows;
            int count = 0;
            for (; count < 1000 && x * x + y * y < 4; count++) {
                double next = x * x - y * y + real;
                y = 2 * x * y + imaginary;
                x = next;
            }
            counts[row] += count;
        }
}

// mandelbrot | imbalance | schedule in small chunks | gcc -O2 -fopenmp
APART double mandelbrot(void)
{
    int *counts = allocate(600 * 4);
    MEASURE(1, escape_times(input(600), counts));
    return counts[10] + counts[400];
}

APART void relax_row(long n, double *u)
{
#if !CURED
#pragma omp parallel for
#endif
    for (long i = 0; i < n; i++)
        u[i] = u[i] * 0.5 + 1;
}

// tiny_regions | fork-join | run small loops on one thread | gcc -O3 -g -fopenmp
APART double tiny_regions(void)
{
    long n = input(400);
    double *u = numbers(n);
    MEASURE(50000, relax_row(n, u));
    return checksum(u, n);
}

APART void *relax_half(void *half)
{
    double *u = half;
    for (long i = 0; i < 2000; i++)
        u[i] = u[i] * 0.5 + 1;
    return NULL;
}

APART void relax_halves(double *u)
{
    pthread_t thread[2];
    for (long k = 0; k < 2; k++)
        if (CURED || pthread_create(&thread[k], NULL, relax_half, u + k * 2000))
            relax_half(u + k * 2000);
    for (int k = 0; k < 2 && !CURED; k++)
        pthread_join(thread[k], NULL);
}

// fresh_threads | fork-join | do the work in the caller | gcc -O2 -g
APART double fresh_threads(void)
{
    double *u = numbers(4000);
    MEASURE(1500, relax_halves(u));
    return checksum(u, 4000);
}

APART double add_roots(long n, const double *x)
{
    double sum = 0;
#if CURED
#pragma omp parallel for reduction(+ : sum)
#else
#pragma omp parallel for
#endif
    for (long i = 0; i < n; i++) {
        double term = sqrt(x[i]) + log(x[i]);
#if !CURED
#pragma omp critical
#endif
        sum += term;
    }
    return sum;
}

// critical_sum | waiting | a reduction | gcc -O2 -g -fopenmp
APART double critical_sum(void)
{
    long n = input(200000);
    double *x = numbers(n), sum = 0;
    MEASURE(8, sum += add_roots(n, x));
    return sum;
}
