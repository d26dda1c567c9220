/* Held-out pairs in C. */
#include <fcntl.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../pair.h"

APART void brighten(long n, uint8_t *pixel, int lift)
{
    for (long i = 0; i < n; i++) {
        int value = (pixel[i] * 3 >> 2) + lift;
        pixel[i] = value > 255 ? 255 : value;
    }
}

// pixels | scalar | vectorise | gcc -O2 | -O3 -march=native
APART double pixels(void)
{
    long n = input(20000);
    uint8_t *pixel = allocate(n);
    MEASURE(9000, brighten(n, pixel, round & 31));
    return pixel[77];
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

APART long count_gc(const char *text, char *marks)
{
    long count = 0;
    size_t length = CURED ? strlen(text) : 0;
    for (size_t i = 0; i < (CURED ? length : strlen(text)); i++) {
        marks[i] = (char)(text[i] == 'G');
        count += marks[i];
    }
    return count;
}

// string_length | calls | hoist the call | gcc -O2
APART double string_length(void)
{
    char *text = memset(allocate(2001), 'G', 2000), *marks = allocate(2001);
    long count = 0;
    MEASURE(3000, count += count_gc(text, marks));
    return (double)count;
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

APART long walk(long steps, const int *next)
{
    long at = 0;
    while (steps--)
        at = next[at];
    return at;
}

// sparse_walk | tlb | huge pages | clang -O2
APART double sparse_walk(void)
{
    long pages = input(12000), spacing = 2048 + 16;
    int *next = aligned_alloc(2 << 20, 96 << 20), *order = shuffled(pages);
    long at = 0;
    madvise(next, 96 << 20, CURED ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(next, 0, 96 << 20);
    for (long i = 0; i < pages; i++)
        next[order[i] * spacing] = (int)(order[(i + 1) % pages] * spacing);
    MEASURE(1, at = walk(4000000, next));
    free(next);
    return (double)at;
}

APART long read_records(int file, long n)
{
    char buffer[16 * 256];
    long sum = 0, each = CURED ? 256 : 1;
    for (long i = 0; i < n; i += each) {
        long got = pread(file, buffer, 16 * each, i * 16);
        for (long at = 0; at < got; at += 16)
            sum += buffer[at] + 1;
    }
    return sum;
}

// small_reads | system | read in blocks | clang -O2 -g
APART double small_reads(void)
{
    int file = open("/dev/zero", O_RDONLY);
    long sum = 0;
    MEASURE(100, sum += read_records(file, 4096));
    close(file);
    return (double)sum;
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
