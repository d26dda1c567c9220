/* The map from addresses to arrays, against a list of all that was set. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "cache/array_map.h"

enum {
    RANGES = 1500,
    WORD = 8,
};

static struct range {
    uint64_t start, end;
} ranges[RANGES + 1];

static uint64_t below_power_of_two(unsigned most_bits)
{
    return ((uint64_t)lrand48() << 31 | (uint64_t)lrand48()) % (UINT64_C(1) << lrand48() % most_bits);
}

static uint32_t latest_holding(uint32_t count, uint64_t address)
{
    while (count > 0 && (address < ranges[count].start || address >= ranges[count].end))
        count--;
    return count;
}

static void the_latest_range_holds_each_address(void **state)
{
    const uint64_t base = UINT64_C(0x7f1234567000);
    struct qprof_array_map *map = calloc(1, sizeof *map);

    (void)state;
    srand48(17);
    for (uint32_t array = 1; array <= RANGES; array++) {
        uint64_t start = base + WORD * below_power_of_two(30), bytes = WORD * below_power_of_two(30);
        ranges[array] = (struct range){start, start + bytes};
        qprof_array_map_set(map, start, bytes, array);
        const struct range *other = &ranges[1 + lrand48() % array];
        const uint64_t edges[] = {start - 1,    start,          start + bytes - 1, start + bytes,
                                  other->start, other->end - 1, other->end};
        for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
            assert_int_equal(qprof_array_at(map, edges[i]), latest_holding(array, edges[i]));
    }
    free(map);
}

static void memory_that_is_used_again_takes_no_more_room(void **state)
{
    struct qprof_array_map *map = calloc(1, sizeof *map);
    uint32_t used = 0;

    (void)state;
    for (uint64_t round = 0; round < 100; round++) {
        for (uint64_t block = 0; block < 1000; block++)
            qprof_array_map_set(map, block * 4112, 24, 1);
        qprof_array_map_set(map, 0, 8 << 20, 2);
        used = round ? used : map->used;
    }
    assert_int_equal(map->used, used);
    free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_latest_range_holds_each_address),
                                       cmocka_unit_test(memory_that_is_used_again_takes_no_more_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
