/* Why accesses miss, from patterns whose answers follow from the shapes of the caches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cache/pattern/recency.h"
#include "cache/pattern/watch.h"

enum {
    LOAD = QPROF_ACCESS_LOAD | 7,
    STORE = QPROF_ACCESS_STORE | 7,
    PAGE = 4096,
};

static const uint64_t base = UINT64_C(1) << 40;
static const struct qprof_cache_shape caches[] = {{32 << 10, 8, 0}, {512 << 10, 8, 0}, {16 << 20, 16, 0}};

static struct qprof_doublings doublings;
static int64_t seen[QPROF_MISSES_COUNT];
static struct qprof_sharing sharing;
static struct qprof_watch watches[2];

static void take(uint32_t owner, uint32_t region, const int64_t counts[QPROF_MISSES_COUNT])
{
    assert_int_equal(owner, 1);
    assert_int_equal(region, 0);
    for (unsigned i = 0; i < QPROF_MISSES_COUNT; i++)
        seen[i] = qprof_merge_miss_count(i, seen[i], counts[i]);
}

static void start(void)
{
    memset(seen, 0, sizeof seen);
    memset(&sharing, 0, sizeof sharing);
    for (int i = 0; i < 2; i++) {
        qprof_window_free(watches[i].window);
        watches[i] = (struct qprof_watch){.sink = take};
        qprof_watch_init(&watches[i], &sharing, caches, doublings);
    }
}

static void walk(int thread, uint64_t address, int64_t stride, uint8_t kind, uint64_t trips)
{
    struct qprof_stream stream = {address, stride, kind};

    qprof_watch_affine_loop(&watches[thread], &(struct qprof_affine_loop){&stream, 1, 1, trips});
}

static void walk_columns(int64_t pitch, uint64_t rows)
{
    start();
    for (uint64_t column = 0; column < 200000 / rows; column++)
        walk(0, base + column % 512 * 8, pitch, LOAD, rows);
}

static void load_at_random(uint64_t pages)
{
    static const uint8_t kind = LOAD;
    static const uint32_t owner = 1;
    uint64_t random = 1;

    start();
    for (int i = 0; i < 200000; i++) {
        random = random * 6364136223846793005 + 1;
        uint64_t address = base + (random >> 24) % (pages * PAGE / 8) * 8;
        qprof_watch_batch(&watches[0], &(struct qprof_batch){&address, &kind, &owner, 1});
    }
}

static void assert_share(enum qprof_miss_count part, enum qprof_miss_count whole, double expected)
{
    assert_true(seen[whole] > 100);
    assert_float_equal((double)seen[part] / (double)seen[whole], expected, 0.03);
}

static void recency_is_lru(void **state)
{
    static struct qprof_recency recency;
    uint64_t stack[64] = {0}, random = 1;
    unsigned missed;

    (void)state;
    qprof_recency_start(&recency, 5, 20);
    for (int i = 0; i < 20000; i++) {
        random = random * 6364136223846793005 + 1;
        uint64_t key = 1 + (random >> 33) % (1 + i % 40);
        unsigned depth = 0;
        while (depth < 63 && stack[depth] != key)
            depth++;
        memmove(stack + 1, stack, depth * sizeof *stack);
        stack[0] = key;
        qprof_recency_use(&recency, key, &missed);
        assert_int_equal(missed, (depth >= 5) + (depth >= 20));
    }
}

static void a_stream_is_sequential_and_uses_whole_lines(void **state)
{
    (void)state;
    start();
    walk(0, base, 8, LOAD, 1000000);
    assert_share(QPROF_MISSES_SEQUENTIAL, QPROF_MISSES_L1, 1);
    assert_share(QPROF_MISSES_USED_BYTES, QPROF_MISSES_EVICTED, 64);
    assert_int_equal(seen[QPROF_MISSES_L1_CONFLICTS] + seen[QPROF_MISSES_TLB2], 0);

    /* It may come to each page with the end of an access. */
    start();
    walk(0, base + 16, 32, QPROF_ACCESS_LOAD | 31, 1000000);
    assert_share(QPROF_MISSES_SEQUENTIAL, QPROF_MISSES_L1, 1);
    assert_int_equal(seen[QPROF_MISSES_TLB1], 0);
}

static void conflicts_are_told_from_capacity_at_each_level(void **state)
{
    (void)state;
    /* Of eight visits to a line, the first would miss in any cache. */
    walk_columns(PAGE, 64);
    assert_share(QPROF_MISSES_L1_CONFLICTS, QPROF_MISSES_L1, 7.0 / 8);
    assert_int_equal(qprof_example_value(seen[QPROF_MISSES_CONFLICT_STRIDE]), PAGE);

    walk_columns(PAGE, 1024);
    assert_share(QPROF_MISSES_L1_CONFLICTS, QPROF_MISSES_L1, 0);
    assert_share(QPROF_MISSES_L2_CONFLICTS, QPROF_MISSES_L1, 7.0 / 8);
    assert_int_equal(seen[QPROF_MISSES_L3_CONFLICTS], 0);

    walk_columns(PAGE, 5000);
    assert_true(seen[QPROF_MISSES_L3_CONFLICTS] > seen[QPROF_MISSES_L1] / 2);

    walk_columns(PAGE + 64, 1024);
    assert_int_equal(seen[QPROF_MISSES_L1_CONFLICTS] + seen[QPROF_MISSES_L2_CONFLICTS], 0);
    assert_share(QPROF_MISSES_STRIDED, QPROF_MISSES_L1, 1);
    assert_share(QPROF_MISSES_REST_OF_LINE, QPROF_MISSES_L1, 7.0 / 8);
    assert_share(QPROF_MISSES_USED_BYTES, QPROF_MISSES_EVICTED, 8);
}

static void scattered_loads_miss_the_tlb_once_they_outgrow_it(void **state)
{
    (void)state;
    load_at_random(1000);
    assert_share(QPROF_MISSES_SEQUENTIAL, QPROF_MISSES_L1, 0);
    assert_share(QPROF_MISSES_STRIDED, QPROF_MISSES_L1, 0);
    assert_share(QPROF_MISSES_TLB1, QPROF_MISSES_L1, 0.91);
    assert_share(QPROF_MISSES_TLB2, QPROF_MISSES_L1, 0);
    load_at_random(12288);
    assert_share(QPROF_MISSES_TLB2, QPROF_MISSES_L1, 0.75);
}

/* One thread runs wholly before the other, and both are charged. */
static void store_in_turn(uint64_t apart)
{
    start();
    walk(0, base, 0, STORE, 100000);
    walk(1, base + apart, 0, STORE, 100000);
}

static void false_sharing_is_told_from_true_and_from_none(void **state)
{
    (void)state;
    store_in_turn(8);
    assert_share(QPROF_MISSES_FALSE_SHARING, QPROF_MISSES_SAMPLED_BYTES, 1.0 / 8);
    assert_int_equal(seen[QPROF_MISSES_TRUE_SHARING], 0);
    assert_int_equal(qprof_example_value(seen[QPROF_MISSES_SHARED_ADDRESS]) / 64, base / 64);
    assert_int_equal(qprof_example_value(seen[QPROF_MISSES_SHARED_WRITERS]), 2);
    store_in_turn(0);
    assert_share(QPROF_MISSES_TRUE_SHARING, QPROF_MISSES_SAMPLED_BYTES, 1.0 / 8);
    assert_int_equal(seen[QPROF_MISSES_FALSE_SHARING], 0);
    store_in_turn(64);
    assert_int_equal(seen[QPROF_MISSES_FALSE_SHARING] + seen[QPROF_MISSES_TRUE_SHARING], 0);
}

static void longer_lines_and_pages_change_what_is_shared_used_and_missed(void **state)
{
    (void)state;
    doublings = (struct qprof_doublings){.line = 2, .page = 4};
    store_in_turn(200);
    assert_share(QPROF_MISSES_FALSE_SHARING, QPROF_MISSES_SAMPLED_BYTES, 1.0 / 8);
    assert_int_equal(qprof_example_value(seen[QPROF_MISSES_SHARED_ADDRESS]) / 256, base / 256);
    store_in_turn(256);
    assert_int_equal(seen[QPROF_MISSES_FALSE_SHARING], 0);

    start();
    walk(0, base, 64, LOAD, 200000);
    assert_share(QPROF_MISSES_SEQUENTIAL, QPROF_MISSES_L1, 1);
    assert_share(QPROF_MISSES_USED_BYTES, QPROF_MISSES_EVICTED, 64.0 / 8);

    load_at_random(16 * QPROF_TLB1_ENTRIES);
    assert_true(seen[QPROF_MISSES_L1] > 1000);
    assert_int_equal(seen[QPROF_MISSES_TLB1], 0);
    doublings = (struct qprof_doublings){0};
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recency_is_lru),
        cmocka_unit_test(a_stream_is_sequential_and_uses_whole_lines),
        cmocka_unit_test(conflicts_are_told_from_capacity_at_each_level),
        cmocka_unit_test(scattered_loads_miss_the_tlb_once_they_outgrow_it),
        cmocka_unit_test(false_sharing_is_told_from_true_and_from_none),
        cmocka_unit_test(longer_lines_and_pages_change_what_is_shared_used_and_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
