/* Time that goes to the kernel, to other threads, or to waiting. */
#include <omp.h>
#include <unistd.h>

#include "pair.h"

APART void step(long n, double *u, double *kept)
{
    double *flux = CURED ? kept : malloc(n * sizeof *flux);
    for (long i = 0; i < n; i++)
        flux[i] = 0.5 * u[i] * u[i];
    for (long i = 1; i < n; i++)
        u[i] -= 0.01 * (flux[i] - flux[i - 1]);
    if (!CURED)
        free(flux);
}

// scratch_array | page faults | keep the buffer | gcc -O2 -g
APART double scratch_array(void)
{
    long n = input(4500000);
    double *u = numbers(n), *kept = numbers(CURED ? n : 1);
    MEASURE(4, step(n, u, kept));
    return checksum(u, n);
}

APART void save(long n, const double *values, FILE *file)
{
    for (long i = 0; i < n; i++) {
        fwrite(&values[i], sizeof *values, 1, file);
        if (!CURED)
            fflush(file);
    }
}

// flush_each | system | buffer the output | gcc -O2
APART double flush_each(void)
{
    long n = input(1000);
    double *values = numbers(n);
    FILE *file = fopen("/dev/null", "w");
    MEASURE(600, save(n, values, file));
    return fclose(file);
}

APART void relax(long n, double *restrict u)
{
    for (long i = 0; i < n; i++)
        u[i] = u[i] * 0.5 + 1;
}

// throttled | waiting | do not sleep | clang -O2 -g
APART double throttled(void)
{
    long n = input(1000000);
    double *u = numbers(n);
    MEASURE(60, relax(n, u); if (!CURED) usleep(1000));
    return checksum(u, n);
}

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

APART void potentials(long n, double *restrict phi, const double *restrict x)
{
#pragma omp parallel for schedule(static, CURED ? 16 : (n + 1) / 2)
    for (long i = 0; i < n; i++) {
        double sum = 0;
        for (long j = 0; j < i; j++)
            sum += x[i] * x[j];
        phi[i] = sum;
    }
}

// triangle | imbalance | schedule in small chunks | gcc -O2 -g -fopenmp
APART double triangle(void)
{
    long n = input(12000);
    double *x = numbers(n), *phi = numbers(n);
    MEASURE(3, potentials(n, phi, x));
    return checksum(phi, n);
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
