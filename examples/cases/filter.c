/* The test at the heart of MFDn's matrix construction, after Cook et al.
 *
 * A basis state is a list of occupied orbitals, and two states give a matrix entry only if they differ in
 * at most two. The first version compares every pair of lists. The second keeps the lowest 64 orbitals as
 * bits, and rejects nearly every pair with an XOR and a popcount. Neither has any flops, so a roofline
 * cannot place them: see how qplot shows that, and compare their instructions and bytes.
 *
 * usage: filter [STATES] */
#include "case.h"

enum {
    PARTICLES = 8,
    ORBITALS = 72,
    MOST_DIFFERENCES = 4, /* two orbitals left, and two entered */
};

struct state {
    uint16_t occupied[PARTICLES]; /* in rising order */
};

static inline int interact(const struct state *a, const struct state *b)
{
    int shared = 0;

    for (int i = 0, j = 0; i < PARTICLES && j < PARTICLES;) {
        int left = a->occupied[i], right = b->occupied[j];
        shared += left == right;
        i += left <= right;
        j += right <= left;
    }
    return 2 * (PARTICLES - shared) <= MOST_DIFFERENCES;
}

KERNEL long by_lists(const struct state *states, long count)
{
    long entries = 0;

    for (long a = 0; a < count; a++)
        for (long b = 0; b < count; b++)
            entries += interact(&states[a], &states[b]);
    return entries;
}

KERNEL long by_bits(const struct state *states, const uint64_t *bits, long count)
{
    long entries = 0;

    for (long a = 0; a < count; a++)
        for (long b = 0; b < count; b++)
            if (__builtin_popcountll(bits[a] ^ bits[b]) <= MOST_DIFFERENCES)
                entries += interact(&states[a], &states[b]);
    return entries;
}

int main(int argc, char **argv)
{
    long count = argument(argc, argv, 1, 1500);
    struct state *states = allocate(count, sizeof *states);
    uint64_t *bits = allocate(count, sizeof *bits), seed = 1;

    for (long s = 0; s < count; s++)
        for (int p = 0; p < PARTICLES; p++) { /* one of the lowest three orbitals in each shell of nine */
            unsigned orbital = p * (ORBITALS / PARTICLES) + random_below(&seed, 3);
            states[s].occupied[p] = orbital;
            bits[s] |= orbital < 64 ? (uint64_t)1 << orbital : 0;
        }

    QPROF_BEGIN("lists");
    long before = by_lists(states, count);
    QPROF_ITERATIONS(count * count);
    QPROF_END("lists");

    QPROF_BEGIN("popcount filter");
    long after = by_bits(states, bits, count);
    QPROF_ITERATIONS(count * count);
    QPROF_END("popcount filter");

    check("popcount filter", before == after && after > 0);
    free(states);
    free(bits);
    return 0;
}
