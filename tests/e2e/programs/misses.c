/* A region for each reason to miss, and some that look alike and have none. */
#include <omp.h>
#include <qprof.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline, weak))
#define REGION(name, rounds, call)                                                                           \
    do {                                                                                                     \
        QPROF_BEGIN(name);                                                                                   \
        for (int round = 0; round < (rounds); round++)                                                       \
            sink += (call);                                                                                  \
        QPROF_END(name);                                                                                     \
    } while (0)

enum {
    WORDS = 8 << 20,
    HUGE_PAGE = 2 << 20,
};

static volatile long sink;
static long grid[512 * 520];
static _Alignas(128) volatile long counters[32];

static long *allocate(int advice)
{
    long *words = aligned_alloc(HUGE_PAGE, WORDS * sizeof *words);

    madvise(words, WORDS * sizeof *words, advice);
    return memset(words, 1, WORDS * sizeof *words);
}

KERNEL long by_columns(const long *matrix, long rows, long columns, long pitch)
{
    long sum = 0;

    for (long column = 0; column < columns; column++)
        for (long row = 0; row < rows; row++)
            sum ^= matrix[row * pitch + column];
    return sum;
}

KERNEL long by_depth(const long *cube, long side, long depth)
{
    long sum = 0;

    for (long k = 0; k < depth; k++)
        for (long i = 0; i < side; i++)
            for (long j = 0; j < side; j++)
                sum ^= cube[(i * side + j) * 136 + k];
    return sum;
}

KERNEL long sweep(const long *words, long count, long step)
{
    long sum = 0;

    for (long i = 0; i < count; i += step)
        sum ^= words[i];
    return sum;
}

KERNEL long chase(const long *next, long steps)
{
    long at = 0;

    while (steps--)
        at = next[at];
    return at;
}

KERNEL long search(const long *words, long rounds, int prefetches)
{
    long sum = 0;

    for (unsigned long key = 1; rounds--; key = key * 6364136223846793005 + 1) {
        long low = 0;
        for (long size = WORDS - 1000; size > 1; size -= size / 2) {
            if (words[low + size / 2] <= (long)(key >> 41)) {
                low += size / 2;
                __asm__ volatile(""); /* keeps the branch */
            }
            if (prefetches)
                __builtin_prefetch(&words[low + size / 4]);
        }
        sum += low;
    }
    return sum;
}

/* A generator with a full period visits every line. */
static void link_lines(long *next)
{
    for (long line = 0; line < WORDS / 8; line++)
        next[8 * line] = (line * 1664525 + 1013904223) % (WORDS / 8) * 8;
}

KERNEL long count(long apart)
{
#pragma omp parallel num_threads(2)
    {
        volatile long *counter = &counters[omp_get_thread_num() * apart];
        for (long i = 0; i < 300000; i++)
            *counter += i;
    }
    return 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        REGION("beside", 1, count(1));
        REGION("together", 1, count(0));
        REGION("apart", 1, count(16));
        return 0;
    }
    long *small = allocate(MADV_NOHUGEPAGE), *huge = allocate(MADV_HUGEPAGE);

    memset(grid, 1, sizeof grid);
    REGION("aligned", 10, by_columns(grid, 256, 512, 512));
    REGION("padded", 10, by_columns(grid, 256, 512, 520));
    REGION("columns", 1, by_columns(small, 8000, 500, 1000));
    REGION("face", 8, by_depth(small, 240, 1));
    REGION("depth", 1, by_depth(small, 240, 16));
    REGION("field", 2, sweep(small, WORDS, 8));
    link_lines(small);
    link_lines(huge);
    REGION("small pages", 1, chase(small, 200000));
    REGION("huge pages", 1, chase(huge, 200000));
    for (long i = 0; i < WORDS; i++)
        huge[i] = i;
    REGION("search", 1, search(huge, 50000, 0));
    REGION("prefetched search", 1, search(huge, 50000, 1));
    free(small);
    free(huge);
    return 0;
}
