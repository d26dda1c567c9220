/* MFDn's symmetric sparse matrix times a block of vectors, after Cook et al.
 *
 * Half of the matrix is stored, in blocks, as two 16-bit indices and a float for each entry. Each version
 * multiplies the same eight vectors, m at a time, and so reads the matrix 8 / m times. An entry costs 8 bytes
 * and gives 4 m flops: watch the intensity at RAM grow with m, while that at L1 hardly moves.
 *
 * usage: spmm [ENTRIES_PER_BLOCK] */
#include "case.h"

enum {
    VECTORS = 8,
    BLOCK = 128, /* rows and columns of a block */
    BLOCKS = 64, /* along a side; those below the diagonal are stored */
    ROWS = BLOCK * BLOCKS,
};

struct entry {
    uint16_t row, column;
    float value;
};

/* x and y hold m vectors each, with a row's m numbers side by side. */
__attribute__((always_inline)) static inline void multiply(const struct entry *entry, long per_block,
                                                           const float *restrict x, float *restrict y, int m)
{
    for (long down = 1; down < BLOCKS; down++)
        for (long across = 0; across < down; across++)
            for (const struct entry *end = entry + per_block; entry < end; entry++) {
                long row = (down * BLOCK + entry->row) * m, column = (across * BLOCK + entry->column) * m;
                float value = entry->value;
#pragma omp simd
                for (int v = 0; v < m; v++) {
                    y[row + v] += value * x[column + v];
                    y[column + v] += value * x[row + v];
                }
            }
}

/* With m a constant, the compiler turns the innermost loop into single vector instructions. */
#define VERSION(m)                                                                                           \
    KERNEL void multiply_##m(const struct entry *entries, long per_block, const float *x, float *y)          \
    {                                                                                                        \
        multiply(entries, per_block, x, y, m);                                                               \
    }
VERSION(1)
VERSION(4)
VERSION(8)

static const struct version {
    const char *name;
    int m;
    void (*multiply)(const struct entry *, long, const float *, float *);
} versions[] = {{"m = 1", 1, multiply_1}, {"m = 4", 4, multiply_4}, {"m = 8", 8, multiply_8}};

/* Where row r of vector v is, when the vectors are kept in groups of m. */
static long place(long r, int v, int m)
{
    return (v / m * ROWS + r) * m + v % m;
}

static _Alignas(64) float x[ROWS * VECTORS], y[ROWS * VECTORS], first[ROWS * VECTORS];

int main(int argc, char **argv)
{
    long per_block = argument(argc, argv, 1, 4000), count = per_block * BLOCKS * (BLOCKS - 1) / 2;
    struct entry *entries = allocate(count, sizeof *entries);
    uint64_t seed = 1;

    for (long e = 0; e < count; e++) { /* small whole numbers, so that no sum is rounded */
        uint32_t bits = random_below(&seed, BLOCK * BLOCK * 4);
        entries[e] = (struct entry){bits % BLOCK, bits / BLOCK % BLOCK, (float)(int)(bits / BLOCK / BLOCK)};
    }
    for (const struct version *version = versions; version < versions + 3; version++) {
        int m = version->m, same = 1;
        memset(y, 0, sizeof y);
        for (long i = 0; i < ROWS * VECTORS; i++)
            x[place(i % ROWS, i / ROWS, m)] = (float)(i % 7);

        for (long v = 0; v < VECTORS; v += m) {
            QPROF_BEGIN(version->name);
            version->multiply(entries, per_block, &x[v * ROWS], &y[v * ROWS]);
            QPROF_ITERATIONS(count);
            QPROF_MODEL(4 * m * count, sizeof *entries * count);
            QPROF_END(version->name);
        }

        if (m == 1)
            memcpy(first, y, sizeof y);
        for (long i = 0; i < ROWS * VECTORS; i++)
            same &= y[place(i % ROWS, i / ROWS, m)] == first[i];
        if (m > 1)
            check(version->name, same);
    }
    free(entries);
    return 0;
}
