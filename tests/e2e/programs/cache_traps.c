/* Access patterns that fool a cache model which samples sets. Each is a region named after its function.
 *
 * Usage: cache_traps MILLIONS L1_BYTES L2_BYTES L3_BYTES [NAME...]
 * Each pattern makes about MILLIONS million accesses. With names, only those patterns run. */
#include <complex.h>
#include <math.h>
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096 / sizeof(double),
    LINE = 64 / sizeof(double),
    MEGABYTE = (1 << 20) / sizeof(double),
    ARENA = 1024 * MEGABYTE,
};

/* All sizes count doubles. The arena is shared memory, which is real even where it is only read. */
static size_t work, cache[3];
static double *arena;
static volatile double sink;
static uint64_t seed;

#define KERNEL static __attribute__((noinline))
#define REGION(code)                                                                                         \
    do {                                                                                                     \
        QPROF_BEGIN(__func__);                                                                               \
        code;                                                                                                \
        QPROF_END(__func__);                                                                                 \
    } while (0)

static inline size_t pick(uint64_t *state, size_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)((*state >> 32) * bound >> 32);
}

/* Cycle over `count` elements, `stride` apart, until about `accesses` are made. */
KERNEL void walk(const double *a, size_t count, size_t stride, size_t accesses)
{
    double sum = 0;
    for (size_t done = 0; done < accesses; done += count)
        for (size_t i = 0; i < count; i++)
            sum += a[i * stride];
    sink = sum;
}

KERNEL void update(double *a, size_t count, size_t stride, size_t accesses)
{
    for (size_t done = 0; done < accesses; done += count)
        for (size_t i = 0; i < count; i++)
            a[i * stride] += 1;
}

KERNEL void gather(const double *a, size_t count, size_t accesses, uint64_t state)
{
    double sum = 0;
    for (size_t i = 0; i < accesses; i++)
        sum += a[pick(&state, count)];
    sink = sum;
}

/* Long enough for most slices to be asleep at its end. */
static void fill_caches(void)
{
    update(arena + 64 * MEGABYTE + 3 * LINE, 2 * cache[2] / 2, 2, 4000000);
}

static void stride_128(void)
{
    REGION(walk(arena + LINE, cache[2] / 8, 2 * LINE, work));
}

static void stride_1024(void)
{
    REGION(update(arena, cache[2] / 256, 16 * LINE, work));
}

static void stride_4096(void)
{
    REGION(walk(arena + 9 * LINE, 2048, PAGE, work));
}

static void stride_4096_on_a_pilot(void)
{
    REGION(walk(arena + 20 * LINE, 65536, PAGE, work));
}

static void columns(void)
{
    REGION(for (size_t column = 0; column < work / 1024; column++)
               walk(arena + column % 1024, 1024, 1024, 1));
}

static void slow_columns(void)
{
    REGION(for (size_t column = 0; column < 5; column++)
               walk(arena + (18 + column) * LINE, 4096, PAGE, work / 5));
}

static void struct_field(void)
{
    REGION(update(arena + 13, cache[2] / 64, 64, work));
}

KERNEL void stream_with_hot_lines(size_t accesses, size_t run)
{
    for (size_t done = 0; done < accesses; done += run + 24) {
        walk(arena + 32 * MEGABYTE + done % (16 * MEGABYTE), run, 1, 1);
        update(arena + 7 * LINE, 24, 16 * PAGE, 1);
    }
}

static void hot_lines(void)
{
    REGION(stream_with_hot_lines(work, 256));
}

static void hot_lines_come_late(void)
{
    REGION(walk(arena, 16 * MEGABYTE / 8, 1, 3 * work); stream_with_hot_lines(work, 1024));
}

static void just_over_l1(void)
{
    REGION(walk(arena + 5 * LINE, cache[0] + 9 * LINE, 1, work));
}

static void just_over_l2(void)
{
    REGION(update(arena + 25 * LINE, cache[1] + 90 * LINE, 1, work));
}

static void just_over_l3(void)
{
    REGION(walk(arena, cache[2] / LINE * 33 / 32, LINE, work));
}

static void stream_then_stride(void)
{
    REGION(walk(arena, MEGABYTE, 1, work); walk(arena + 33 * LINE, 4096, PAGE, work / 32));
}

static void hits_then_stride(void)
{
    REGION(walk(arena, LINE, 1, work / 2); update(arena + 33 * LINE, 64, PAGE, work / 64));
}

static void stride_then_stream(void)
{
    REGION(walk(arena + 33 * LINE, 4096, PAGE, work / 2); walk(arena, MEGABYTE, 1, work / 2));
}

static void alternating(void)
{
    REGION(for (int i = 0; i < 5; i++) {
        walk(arena, MEGABYTE, 1, work / 5);
        update(arena + (43 + i) * LINE, 64, 4 * PAGE, work / 200);
    });
}

static void gather_in_l1(void)
{
    REGION(gather(arena + 70, cache[0] * 17 / 16, work, 1));
}

static void gather_in_l2(void)
{
    REGION(gather(arena, cache[1] * 65 / 64, work, 2));
}

static void gather_in_ram(void)
{
    REGION(gather(arena, 2 * cache[2], work / 2, 3));
}

static void once_3_kb(void)
{
    fill_caches();
    REGION(walk(arena + 500 * MEGABYTE + 100, 384, 1, 1));
}

static void warm_in_l1(void)
{
    fill_caches();
    update(arena + 333, cache[0] / 2, 1, 1);
    REGION(walk(arena + 333, cache[0] / 2, 1, 1));
}

static void warm_in_l2(void)
{
    fill_caches();
    update(arena + 222, cache[1] / 2, 1, 1);
    REGION(walk(arena + 222, cache[1] / 2, 1, 1));
}

static void warm_in_l3(void)
{
    fill_caches();
    update(arena + 111, cache[2] / 8, 1, 1);
    walk(arena + 40 * MEGABYTE, cache[0] / 2, 1, 3000000);
    REGION(walk(arena + 111, cache[2] / 8, 1, 1));
}

static void warm_scattered(void)
{
    gather(arena + 600 * MEGABYTE, 256 * MEGABYTE, 3000000, 4);
    gather(arena + 200 * MEGABYTE, 256 * MEGABYTE, cache[2] / LINE / 8, 5);
    REGION(gather(arena + 200 * MEGABYTE, 256 * MEGABYTE, cache[2] / LINE / 8, 5));
}

static void short_calls(void)
{
    for (size_t done = 0; done < work; done += 2100) {
        REGION(update(arena + done % (4 * MEGABYTE), 2000, 1, 1));
        QPROF_BEGIN("short_calls_between");
        walk(arena + 9 * MEGABYTE + 50 * LINE, 100, PAGE, 1);
        QPROF_END("short_calls_between");
    }
}

KERNEL void butterflies(double complex *x, size_t count)
{
    for (size_t half = count / 2; half > 0; half /= 2) {
        double complex turn = cexp(-I * M_PI / (double)half);
        double complex twiddle = 1;
        for (size_t k = 0; k < half; k++, twiddle *= turn) {
            for (size_t i = k; i < count; i += 2 * half) {
                double complex a = x[i];
                double complex b = x[i + half];
                x[i] = a + b;
                x[i + half] = (a - b) * twiddle;
            }
        }
    }
}

static void fft(void)
{
    REGION(for (size_t done = 0; done < work; done += 16 << 18)
               butterflies((void *)(arena + 20 * MEGABYTE), 65536));
}

KERNEL void reverse_bits(double *re, double *im, size_t count)
{
    for (size_t i = 1, j = 0; i < count; i++) {
        size_t bit = count / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j ^= bit;
        if (i < j) {
            double x = re[i];
            double y = im[i];
            re[i] = re[j];
            im[i] = im[j];
            re[j] = x;
            im[j] = y;
        }
    }
}

/* Each stage walks the table of twiddles with another stride, so each loads the slices differently. */
KERNEL void stages(double *re, double *im, const double *cosine, const double *sine, size_t count)
{
    for (size_t half = 1; half < count; half *= 2) {
        for (size_t first = 0; first < count; first += 2 * half) {
            for (size_t k = 0, i = first, j = first + half; k < count / 2; k += count / 2 / half, i++, j++) {
                double x = re[j] * cosine[k] - im[j] * sine[k];
                double y = re[j] * sine[k] + im[j] * cosine[k];
                re[j] = re[i] - x;
                im[j] = im[i] - y;
                re[i] += x;
                im[i] += y;
            }
        }
    }
}

static void fft_with_table(void)
{
    size_t count = 1 << 18;
    size_t apart = count + PAGE;
    double *re = arena + 20 * MEGABYTE + 2;
    REGION(for (size_t done = 0; done < 10 * work; done += 100 * count) {
        reverse_bits(re, re + apart, count);
        stages(re, re + apart, re + 2 * apart, re + 3 * apart, count);
    });
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void sort(void)
{
    size_t count = work / 128;
    for (size_t i = 0; i < count; i++)
        arena[i] = (double)pick(&seed, count);
    REGION(qsort(arena, count, sizeof *arena, compare));
}

#define TRAP(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }
static const struct {
    const char *name;
    void (*run)(void);
} traps[] = {
    TRAP(stride_128),
    TRAP(stride_1024),
    TRAP(stride_4096),
    TRAP(stride_4096_on_a_pilot),
    TRAP(columns),
    TRAP(slow_columns),
    TRAP(struct_field),
    TRAP(hot_lines),
    TRAP(hot_lines_come_late),
    TRAP(just_over_l1),
    TRAP(just_over_l2),
    TRAP(just_over_l3),
    TRAP(stream_then_stride),
    TRAP(hits_then_stride),
    TRAP(stride_then_stream),
    TRAP(alternating),
    TRAP(gather_in_l1),
    TRAP(gather_in_l2),
    TRAP(gather_in_ram),
    TRAP(once_3_kb),
    TRAP(warm_in_l1),
    TRAP(warm_in_l2),
    TRAP(warm_in_l3),
    TRAP(warm_scattered),
    TRAP(short_calls),
    TRAP(fft),
    TRAP(fft_with_table),
    TRAP(sort),
};

int main(int argc, char **argv)
{
    /* A fixed address, so that two runs make the same accesses. */
    arena = mmap((void *)0x100000000000, ARENA * sizeof *arena, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (argc < 5 || arena == MAP_FAILED) {
        fputs("usage: cache_traps MILLIONS L1_BYTES L2_BYTES L3_BYTES [NAME...]\n", stderr);
        return 2;
    }
    work = strtoul(argv[1], NULL, 10) * 1000000;
    for (int level = 0; level < 3; level++)
        cache[level] = strtoul(argv[2 + level], NULL, 10) / sizeof(double);
    for (size_t i = 0; i < sizeof traps / sizeof *traps; i++) {
        int wanted = argc == 5;
        for (int word = 5; word < argc; word++)
            wanted |= strcmp(argv[word], traps[i].name) == 0;
        if (wanted)
            traps[i].run();
    }
    return 0;
}
