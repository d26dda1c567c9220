/* Counting keys in a hash table of 4 MB with linear probing. */
#define ROUNDS 8
#include "workload.h"

enum {
    SLOT_BITS = 19,
    KEYS = 300000,
    LOOKUPS = 2000000
};
static struct slot {
    uint32_t key, count;
} * table;

static void set_up(void)
{
    table = allocate(1 << SLOT_BITS, sizeof *table);
}

static double run_once(void)
{
    uint32_t total = 0;

    for (int i = 0; i < LOOKUPS; i++) {
        uint32_t key = 1 + next_random() % KEYS;
        uint32_t at = ((key * 0x9e3779b1U) ^ (key * 0x85ebca6bU >> 7)) * 0xc2b2ae35U >> (32 - SLOT_BITS);
        while (table[at].key != key && table[at].key != 0)
            at = (at + 1) % (1 << SLOT_BITS);
        table[at].key = key;
        total += ++table[at].count;
    }
    return total;
}
