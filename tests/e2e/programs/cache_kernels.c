/* Kernels whose traffic follows from their formulas. Each runs twice to warm the caches, and then in a
 * region.
 *
 * Usage: cache_kernels KERNEL COUNT PASSES [KERNEL COUNT PASSES]...
 * The region is named "KERNEL COUNT". Arrays hold COUNT doubles, and matrices COUNT by COUNT. */
#include <emmintrin.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL static __attribute__((noinline))

static volatile double sink;

KERNEL void triad(double *restrict a, double *restrict b, double *restrict c, size_t count)
{
    for (size_t i = 0; i < count; i++)
        a[i] = b[i] + 3 * c[i];
}

KERNEL void streaming_triad(double *restrict a, double *restrict b, double *restrict c, size_t count)
{
    for (size_t i = 0; i < count; i += 2)
        _mm_stream_pd(a + i, _mm_load_pd(b + i) + 3 * _mm_load_pd(c + i));
}

KERNEL void dot(double *restrict a, double *restrict b, double *restrict c, size_t count)
{
    (void)c;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    sink = sum;
}

/* The first few rows of a product. Each reads all of b. */
KERNEL void product(double *restrict a, double *restrict b, double *restrict c, size_t count)
{
    for (size_t i = 0; i < 2; i++)
        for (size_t k = 0; k < count; k++)
            for (size_t j = 0; j < count; j++)
                c[i * count + j] += a[i * count + k] * b[k * count + j];
}

/* Every thread reads both arrays whole. */
KERNEL void shared_dot(double *restrict a, double *restrict b, double *restrict c, size_t count)
{
#pragma omp parallel
    dot(a, b, c, count);
}

static const struct {
    const char *name;
    void (*run)(double *restrict a, double *restrict b, double *restrict c, size_t count);
} kernels[] = {
    {"triad", triad},     {"streaming_triad", streaming_triad}, {"dot", dot},
    {"product", product}, {"shared_dot", shared_dot},
};

static int measure(char **words)
{
    size_t kernel = 0;
    while (strcmp(kernels[kernel].name, words[0]) != 0)
        if (++kernel == sizeof kernels / sizeof *kernels)
            return 2;
    size_t count = strtoul(words[1], NULL, 10);
    size_t length = kernels[kernel].run == product ? count * count : count;
    size_t bytes = 3 * length * sizeof(double);
    /* Unless populated, it would all be the kernel's zero page. */
    double *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (a == MAP_FAILED)
        return 1;
    char name[64];
    snprintf(name, sizeof name, "%s %zu", words[0], count);
    long passes = strtol(words[2], NULL, 10);
    for (int pass = 0; pass < 2; pass++)
        kernels[kernel].run(a, a + length, a + 2 * length, count);
    QPROF_BEGIN(name);
    for (long pass = 0; pass < passes; pass++)
        kernels[kernel].run(a, a + length, a + 2 * length, count);
    QPROF_END(name);
    return munmap(a, bytes) != 0;
}

int main(int argc, char **argv)
{
    int status = 0;
    for (int word = 1; word + 2 < argc && status == 0; word += 3)
        status = measure(argv + word);
    return status;
}
