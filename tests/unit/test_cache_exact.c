/* With sampling off, the model must agree to the byte with a naive one. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "helpers/naive_cache.h"
#include "helpers/testing.h"

enum {
    OWNERS = 7,
    LONGEST_BATCH = 700,
    MOST_THREADS = 5,
};

#define BASE UINT64_C(0x7f1234560000)

static const struct test_machine machines[] = {
    {1, false, {{64, 8, 1}, {128, 8, 1}, {256, 20, 1}}},
    {4, true, {{64, 12, 1}, {128, 10, 1}, {192, 11, 4}}}, /* victim L3, odd ways and sets */
    {4, false, {{64, 8, 1}, {192, 16, 2}, {320, 12, 2}}}, /* two L3s, shared L2s */
    {2, false, {{64, 8, 1}, {128, 16, 2}, {0, 0, 0}}},    /* no L3 */
    {2, true, {{128, 2, 1}, {64, 40, 1}, {448, 1, 2}}},   /* very few and very many ways */
    {1, false, {{24, 4, 1}, {100, 3, 1}, {0, 0, 0}}},     /* four slices */
    {1, false, {{7, 8, 1}, {1, 64, 1}, {0, 0, 0}}},       /* a single slice */
    {1, false, {{64, 8, 1}, {0, 0, 0}, {128, 16, 1}}},    /* no L2 */
};

struct thread {
    struct qprof_core *core;
    unsigned place;
    uint32_t owner;
    int64_t expected[OWNERS][QPROF_TRAFFIC_COUNT];
    int64_t by_owner[OWNERS][QPROF_TRAFFIC_COUNT];
};

struct trial {
    uint64_t seed;
    bool owners;
    struct naive_machine *naive;
};

static uint8_t random_kind(uint64_t *seed)
{
    static const uint8_t types[] = {QPROF_ACCESS_LOAD, QPROF_ACCESS_LOAD, QPROF_ACCESS_STORE,
                                    QPROF_ACCESS_UPDATE};
    uint8_t type = random_below(seed, 30) ? types[random_below(seed, 4)] : QPROF_ACCESS_STREAM;
    return type | (random_below(seed, 8) ? (1U << random_below(seed, 7)) - 1 : random_below(seed, 64));
}

/* Near, far, or in the same sets as its fellows. */
static uint64_t random_address(uint64_t *seed)
{
    if (random_below(seed, 3) == 0)
        return BASE + 4096 * random_below(seed, 24) + random_below(seed, 128);
    return BASE +
           (random_below(seed, 1024 << random_below(seed, 11)) & -(UINT64_C(1) << random_below(seed, 6)));
}

static void feed_batch(struct trial *trial, struct thread *thread)
{
    static uint64_t address[LONGEST_BATCH + QPROF_BATCH_PADDING];
    static uint8_t kind[LONGEST_BATCH + QPROF_BATCH_PADDING];
    static uint32_t owner[LONGEST_BATCH + QPROF_BATCH_PADDING];
    size_t count = random_below(&trial->seed, random_below(&trial->seed, 2) ? LONGEST_BATCH : 10);
    for (size_t i = 0; i < count; i++) {
        address[i] =
            i && random_below(&trial->seed, 3) == 0 ? address[i - 1] + 8 : random_address(&trial->seed);
        kind[i] = random_kind(&trial->seed);
        owner[i] =
            trial->owners && random_below(&trial->seed, 4) == 0 ? random_below(&trial->seed, OWNERS) : 0;
        thread->owner = owner[i] ? owner[i] : thread->owner;
        naive_access(trial->naive, thread->place, address[i], kind[i], thread->expected[thread->owner]);
    }
    qprof_core_batch(thread->core, &(struct qprof_batch){address, kind, trial->owners ? owner : NULL, count});
}

static int64_t random_stride(uint64_t *seed, size_t choices)
{
    static const int64_t strides[] = {8,  8,  0,   -8,  4,   1,    16,    24,  -3,
                                      32, 64, -64, 200, 512, 4096, -4104, 8192};
    return strides[random_below(seed, choices < QPROF_COUNT_OF(strides) ? choices : QPROF_COUNT_OF(strides))];
}

static void feed_affine_loop(struct trial *trial, struct thread *thread)
{
    uint64_t *seed = &trial->seed;
    struct qprof_stream streams[QPROF_MAX_STREAMS];
    struct qprof_affine_loop affine = {streams,
                                       1 + random_below(seed, random_below(seed, 4) ? 12 : QPROF_MAX_STREAMS),
                                       trial->owners ? 1 + random_below(seed, OWNERS - 1) : 0, 0};
    affine.trips = random_below(seed, (64 << random_below(seed, 9)) / affine.stream_count + 2);
    size_t choices = 1 + random_below(seed, 20);
    for (unsigned i = 0; i < affine.stream_count; i++) {
        streams[i] =
            (struct qprof_stream){random_address(seed), random_stride(seed, choices), random_kind(seed)};
        if (i && random_below(seed, 3) == 0) {
            streams[i].address = streams[i - 1].address + random_below(seed, 80);
            streams[i].stride = streams[i - 1].stride;
        }
    }
    thread->owner = affine.trips ? affine.owner : thread->owner;
    for (uint64_t trip = 0; trip < affine.trips; trip++)
        for (unsigned i = 0; i < affine.stream_count; i++)
            naive_access(trial->naive, thread->place, streams[i].address + trip * streams[i].stride,
                         streams[i].kind, thread->expected[thread->owner]);
    qprof_core_affine_loop(thread->core, &affine);
}

static void compare(const struct trial *trial, const struct thread *thread)
{
    int64_t traffic[QPROF_TRAFFIC_COUNT];
    qprof_core_read(thread->core, traffic);
    for (unsigned flow = 0; flow < QPROF_TRAFFIC_COUNT; flow++) {
        int64_t expected = 0;
        for (unsigned owner = 0; owner < OWNERS; owner++) {
            expected += thread->expected[owner][flow];
            if (trial->owners && flow < QPROF_FLOWS)
                assert_int_equal(thread->by_owner[owner][flow], thread->expected[owner][flow]);
        }
        if (flow != QPROF_TRAFFIC_FOOTPRINT)
            assert_int_equal(traffic[flow], expected);
    }
}

/* One more thread than cores, so that two share every cache. They take turns. */
static void run_trial(const struct qprof_geometry *geometry, uint64_t seed)
{
    struct trial trial = {seed, seed & 1, naive_new(geometry)};
    struct qprof_model *model;
    assert_int_equal(
        qprof_model_new(geometry, &(struct qprof_model_options){.portable = seed % 4 == 3}, &model), 0);
    struct thread threads[MOST_THREADS] = {0};
    for (unsigned i = 0; i <= geometry->core_count; i++) {
        assert_int_equal(qprof_core_join(model, &threads[i].core), 0);
        threads[i].place = i % geometry->core_count;
        if (trial.owners)
            qprof_core_charge_owners(threads[i].core, threads[i].by_owner);
        qprof_core_pause(threads[i].core);
    }
    for (int turn = 0; turn < 16; turn++) {
        struct thread *thread = &threads[random_below(&trial.seed, geometry->core_count + 1)];
        qprof_core_resume(thread->core);
        for (int piece = 0; piece < 12; piece++)
            (random_below(&trial.seed, 2) ? feed_batch : feed_affine_loop)(&trial, thread);
        compare(&trial, thread);
        qprof_core_pause(thread->core);
    }
    qprof_model_free(model);
    naive_free(trial.naive);
}

static void random_traces_match_the_naive_model(void **state)
{
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(machines); i++)
        for (uint64_t seed = 1; seed <= 4; seed++)
            run_trial(test_geometry(&machines[i]), 100 * i + seed);
}

static void long_lines_match_the_naive_model(void **state)
{
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(machines); i++) {
        struct qprof_geometry *geometry = test_geometry(&machines[i]);
        geometry->doublings.line = 1 + i % 2;
        for (unsigned core = 0; core < geometry->core_count; core++)
            for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
                geometry->cache[core][level].bytes <<= geometry->doublings.line;
        run_trial(geometry, i);
        run_trial(geometry, 101 + i);
    }
}

static void hybrid_cores_match_the_naive_model(void **state)
{
    (void)state;
    struct qprof_geometry *geometry = test_geometry(&machines[1]);
    for (unsigned core = 2; core < 4; core++) {
        geometry->cache[core][0] = (struct qprof_cache_shape){32768, 8, core};
        geometry->cache[core][1] = (struct qprof_cache_shape){131072, 16, 2};
    }
    run_trial(geometry, 1);
    run_trial(geometry, 2);
}

/* Three arrays that together only just fit in L3, each placed relative to one anchor. */
static int64_t ram_traffic_at(const uint64_t anchor[3])
{
    static const struct test_machine machine = {1, false, {{64, 8, 1}, {512, 8, 1}, {4096, 16, 1}}};
    struct qprof_model *model;
    struct qprof_core *core;
    assert_int_equal(qprof_model_new(test_geometry(&machine), &(struct qprof_model_options){0}, &model), 0);
    qprof_model_anchor(model, anchor[0], anchor[1], anchor[2]);
    assert_int_equal(qprof_core_join(model, &core), 0);
    const struct qprof_stream streams[] = {{anchor[0], 64, 7}, {anchor[1], 64, 7}, {anchor[2] - 64, -64, 7}};
    for (int pass = 0; pass < 3; pass++)
        qprof_core_affine_loop(core, &(struct qprof_affine_loop){streams, 3, 0, 20480});
    int64_t traffic[QPROF_TRAFFIC_COUNT];
    qprof_core_read(core, traffic);
    qprof_model_free(model);
    return traffic[QPROF_TRAFFIC_RAM];
}

static void address_randomisation_does_not_move_l3s_edge(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int64_t first = 0;
    for (int run = 0; run < 8; run++) {
        uint64_t image = UINT64_C(0x550000000000) + (random_below(&seed, 1 << 28) << 12);
        uint64_t heap = image + ((512 + random_below(&seed, 1 << 18)) << 12);
        uint64_t mappings = UINT64_C(0x7f0000000000) + (random_below(&seed, 1 << 24) << 12);
        int64_t bytes = ram_traffic_at((const uint64_t[]){image, heap, mappings});
        first = run ? first : bytes;
        assert_int_equal(bytes, first);
    }
    assert_in_range(first, 3 * 20480 * 64 + 1, 9 * 20480 * 64 - 1);
}

static void impossible_geometries_are_refused(void **state)
{
    (void)state;
    static const struct qprof_cache_shape shapes[] = {
        {0, 8, 0}, {32768, 0, 0}, {64, 8, 0}, {UINT64_MAX, 8, 0}};
    struct qprof_model *model;
    for (size_t i = 0; i < QPROF_COUNT_OF(shapes); i++) {
        struct qprof_geometry *geometry = test_geometry(&test_haswell);
        geometry->cache[3][0] = shapes[i];
        assert_int_equal(qprof_model_new(geometry, &(struct qprof_model_options){0}, &model), -EINVAL);
        assert_null(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_traces_match_the_naive_model),
        cmocka_unit_test(long_lines_match_the_naive_model),
        cmocka_unit_test(hybrid_cores_match_the_naive_model),
        cmocka_unit_test(address_randomisation_does_not_move_l3s_edge),
        cmocka_unit_test(impossible_geometries_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
