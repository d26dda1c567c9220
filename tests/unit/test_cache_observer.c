/* The exact model by itself, and what it shows to an observer. */
#include <stdlib.h>

#include "cache/exact/exact.h"
#include "cache/exact/layout.h"
#include "helpers/naive_cache.h"
#include "helpers/testing.h"

/* A weak reference takes nothing out of an archive, so this is NULL unless the model needs the sampler. */
extern void qprof_sampler_batch(void) __attribute__((weak));

enum {
    ARRAYS = 3,
    ARRAY_BYTES = 1 << 20,
    KINDS = QPROF_MISS_NO_TRAFFIC + 1,
    TRIPS = 512,
    OWNER = 5,
};

/* 32 KiB, 64 KiB and 256 KiB. */
static const struct test_machine machine = {1, false, {{64, 8, 1}, {128, 8, 1}, {256, 16, 1}}};
static const uint64_t base = UINT64_C(0x123400000);

struct seen {
    int64_t bytes[QPROF_CACHE_LEVELS][ARRAYS][KINDS], streamed[ARRAYS];
    uint64_t next_fetch[QPROF_CACHE_LEVELS];
};

static size_t array_at(uint64_t address)
{
    assert_in_range(address, base, base + (uint64_t)ARRAYS * ARRAY_BYTES - 1);
    return (address - base) / ARRAY_BYTES;
}

static void see_misses(void *data, const struct qprof_misses *misses)
{
    struct seen *seen = data;
    assert_int_equal(misses->flow, misses->level);
    assert_false(misses->partial);
    for (size_t i = 0; i < misses->count; i++) {
        struct qprof_miss miss = qprof_miss_at(misses, i);
        seen->bytes[misses->level][array_at(miss.address)][miss.kind] += miss.bytes;
        assert_int_equal(miss.owner, OWNER);
        if (miss.kind == QPROF_MISS_FETCH)
            assert_int_equal(miss.address, base + QPROF_LINE_BYTES * seen->next_fetch[misses->level]++);
    }
}

static void see_streamed(void *data, uint64_t address, int64_t bytes, uint32_t owner)
{
    struct seen *seen = data;
    seen->streamed[array_at(address)] += bytes;
    assert_int_equal(owner, OWNER);
}

/* One array is read, one is written, and one gets non-temporal stores. */
static void run(bool vectors, struct seen *seen, int64_t total[QPROF_FLOWS])
{
    static struct qprof_exact exact;
    struct qprof_layout *layout = calloc(1, sizeof *layout);
    assert_non_null(layout);
    assert_int_equal(qprof_layout_init(layout, test_geometry(&machine), 0, 1), 0);
    assert_int_equal(qprof_layout_open(layout, 0), 0);
    qprof_exact_init(&exact, layout->of_core[0], layout->slice_bits, vectors);
    struct qprof_observer observer = {
        .see_misses = see_misses, .see_streamed = see_streamed, .data = seen, .needs_owners = true};
    qprof_exact_observe(&exact, &observer);
    for (uint64_t at = base; at < base + ARRAY_BYTES; at += TRIPS * sizeof(double)) {
        const struct qprof_stream streams[] = {{at, 8, QPROF_ACCESS_LOAD | 7},
                                               {at + ARRAY_BYTES, 8, QPROF_ACCESS_STORE | 7},
                                               {at + 2 * ARRAY_BYTES, 8, QPROF_ACCESS_STREAM | 7}};
        qprof_exact_affine_loop(&exact, &(struct qprof_affine_loop){streams, ARRAYS, OWNER, TRIPS});
    }
    qprof_exact_settle(&exact);
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        total[flow] = exact.total[flow];
    qprof_hierarchy_destroy(&exact.hierarchy);
    qprof_layout_destroy(layout);
    free(layout);
}

static void each_miss_has_its_address_level_kind_and_owner(void **state)
{
    (void)state;
    for (int vectors = 0; vectors < 2; vectors++) {
        struct seen seen = {0};
        int64_t total[QPROF_FLOWS];
        run(vectors, &seen, total);
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
            int64_t written = seen.bytes[level][1][QPROF_MISS_WRITEBACK];
            assert_int_equal(seen.bytes[level][0][QPROF_MISS_FETCH], ARRAY_BYTES);
            assert_int_equal(seen.bytes[level][1][QPROF_MISS_ALLOCATE], ARRAY_BYTES);
            assert_in_range(written, ARRAY_BYTES - 352 * 1024,
                            ARRAY_BYTES - 16 * 1024); /* the rest is cached */
            assert_int_equal(total[level], (level == QPROF_TRAFFIC_RAM ? 3 : 2) * ARRAY_BYTES + written);
        }
        assert_int_equal(seen.streamed[2], ARRAY_BYTES);
        assert_int_equal(total[QPROF_TRAFFIC_ALLOCATE], ARRAY_BYTES);
        assert_int_equal(total[QPROF_TRAFFIC_RAM_WRITE], total[QPROF_TRAFFIC_RAM] - 2 * ARRAY_BYTES);
    }
}

static void the_sampler_is_not_linked(void **state)
{
    (void)state;
    assert_true(qprof_sampler_batch == NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_miss_has_its_address_level_kind_and_owner),
        cmocka_unit_test(the_sampler_is_not_linked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
