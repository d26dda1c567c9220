/* Sampling against the exact model on seeded random programs, and the model's other estimates. */
#include <math.h>
#include <stdlib.h>

#include "helpers/naive_cache.h"
#include "helpers/testing.h"

enum {
    OWNERS = 4,
    BATCH = 2048,
    MEGABYTE = 1 << 20,
};

#define BASE UINT64_C(0x7f1200000000)

static const struct test_machine small = {4, false, {{64, 8, 1}, {512, 8, 1}, {4096, 16, 4}}};

/* Every access goes to each of these. */
enum {
    EXACT,
    SAMPLED,
    PORTABLE,
    MODELS
};

struct bench {
    uint64_t seed;
    unsigned count; /* of models */
    struct qprof_model *model[MODELS];
    struct qprof_core *core[MODELS];
    int64_t by_owner[OWNERS][QPROF_FLOWS]; /* SAMPLED's */
    int64_t start[MODELS][QPROF_TRAFFIC_COUNT], moved[MODELS][QPROF_TRAFFIC_COUNT];
    double l1_bytes;
};

static void set_up(struct bench *bench, unsigned count, uint64_t seed)
{
    *bench = (struct bench){.seed = seed, .count = count};
    for (unsigned i = 0; i < count; i++) {
        struct qprof_model_options options = {.sampling = i != EXACT, .portable = i == PORTABLE};
        assert_int_equal(qprof_model_new(test_geometry(&small), &options, &bench->model[i]), 0);
        assert_int_equal(qprof_core_join(bench->model[i], &bench->core[i]), 0);
    }
    qprof_core_charge_owners(bench->core[SAMPLED], bench->by_owner);
}

static void tear_down(struct bench *bench)
{
    for (unsigned i = 0; i < bench->count; i++)
        qprof_model_free(bench->model[i]);
}

static void begin(struct bench *bench, uint64_t region)
{
    bench->l1_bytes = 0;
    for (unsigned i = 0; i < bench->count; i++) {
        qprof_core_read(bench->core[i], bench->start[i]);
        qprof_core_mark(bench->core[i], 2 * region + 1, false);
    }
}

static void end(struct bench *bench, uint64_t region)
{
    for (unsigned i = 0; i < bench->count; i++) {
        qprof_core_read(bench->core[i], bench->moved[i]);
        qprof_core_mark(bench->core[i], 2 * region + 2, false);
        for (unsigned total = 0; total < QPROF_TRAFFIC_COUNT; total++)
            bench->moved[i][total] -= bench->start[i][total];
    }
}

static void affine(struct bench *bench, const struct qprof_stream *streams, unsigned count, uint64_t trips,
                   uint32_t owner)
{
    bench->l1_bytes += 8.0 * count * (double)trips;
    for (unsigned i = 0; i < bench->count; i++)
        qprof_core_affine_loop(bench->core[i], &(struct qprof_affine_loop){streams, count, owner, trips});
}

static void walk(struct bench *bench, uint64_t offset, int64_t stride, uint64_t trips, uint8_t type)
{
    affine(bench, &(struct qprof_stream){BASE + offset, stride, type | 7}, 1, trips, 1);
}

static void gather(struct bench *bench, uint64_t offset, uint64_t bytes, uint64_t accesses)
{
    static uint64_t address[BATCH + QPROF_BATCH_PADDING];
    static uint8_t kind[BATCH + QPROF_BATCH_PADDING];
    static const uint32_t owner[BATCH + QPROF_BATCH_PADDING] = {2};
    for (uint64_t done = 0; done < accesses; done += BATCH) {
        for (size_t i = 0; i < BATCH; i++) {
            address[i] = BASE + offset + random_below(&bench->seed, bytes);
            kind[i] = (i % 4 ? QPROF_ACCESS_LOAD : i % 64 ? QPROF_ACCESS_UPDATE : QPROF_ACCESS_STREAM) | 7;
        }
        bench->l1_bytes += 8 * BATCH;
        for (unsigned i = 0; i < bench->count; i++)
            qprof_core_batch(bench->core[i], &(struct qprof_batch){address, kind, owner, BATCH});
    }
}

static void random_phase(struct bench *bench)
{
    static const int64_t strides[] = {8, 8, 8, -8, 24, 64, 200, 256, 4096};
    uint64_t *seed = &bench->seed;
    uint64_t bytes = 16384 + random_below(seed, 16384);
    bytes <<= random_below(seed, 10);
    uint64_t accesses = 20000 << random_below(seed, 7);
    if (random_below(seed, 4) == 0) {
        gather(bench, random_below(seed, MEGABYTE), bytes, accesses / 2);
        return;
    }
    struct qprof_stream streams[4];
    unsigned count = 1 + random_next(seed) % 4;
    int64_t stride = strides[random_below(seed, sizeof strides / sizeof *strides)];
    for (unsigned i = 0; i < count; i++)
        streams[i] = (struct qprof_stream){BASE + 8 * random_below(seed, 4 * MEGABYTE), stride,
                                           (i == 1 ? QPROF_ACCESS_STORE : QPROF_ACCESS_LOAD) | 7};
    uint64_t trips = 1 + bytes / count / llabs(stride);
    for (uint64_t done = 0; done < accesses; done += trips * count)
        affine(bench, streams, count, trips, 1);
}

static double allowed(const struct bench *bench, unsigned level)
{
    return 0.02 * (double)bench->moved[EXACT][level] + 512 + 0.001 * bench->l1_bytes;
}

static bool is_close_or_doubted(const struct bench *bench, unsigned level)
{
    double error = fabs((double)(bench->moved[SAMPLED][level] - bench->moved[EXACT][level]));
    return error <= allowed(bench, level) ||
           (double)bench->moved[SAMPLED][QPROF_TRAFFIC_DOUBT_L2 + level] > allowed(bench, level);
}

static void assert_close(const struct bench *bench)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        assert_true(fabs((double)(bench->moved[SAMPLED][level] - bench->moved[EXACT][level])) <=
                    allowed(bench, level));
}

static void assert_close_or_doubted(const struct bench *bench)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        assert_true(is_close_or_doubted(bench, level));
}

static void assert_exact_and_not_doubted(const struct bench *bench)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        assert_int_equal(bench->moved[SAMPLED][level], bench->moved[EXACT][level]);
        assert_int_equal(bench->moved[SAMPLED][QPROF_TRAFFIC_DOUBT_L2 + level], 0);
    }
}

static void random_programs_keep_to_the_tolerance(void **state)
{
    (void)state;
    unsigned estimated = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct bench bench;
        set_up(&bench, SAMPLED + 1, seed);
        for (uint64_t region = 0; region < 4; region++) {
            begin(&bench, region);
            for (uint64_t phases = 1 + random_below(&bench.seed, 4); phases > 0; phases--)
                random_phase(&bench);
            end(&bench, region);
            assert_close_or_doubted(&bench);
            estimated += bench.moved[SAMPLED][QPROF_TRAFFIC_L2] != bench.moved[EXACT][QPROF_TRAFFIC_L2];
        }
        tear_down(&bench);
    }
    assert_true(estimated > 0);
}

/* Arrays that start anywhere in a page leave L1 in an order that the pilots cannot tell. */
static void short_regions_after_streams_are_right_in_l1_and_not_doubted(void **state)
{
    (void)state;
    for (uint64_t trips = 500; trips < 40000; trips = 4 * trips + 37) {
        struct bench bench;
        set_up(&bench, SAMPLED + 1, 1);
        struct qprof_stream streams[3];
        for (unsigned i = 0; i < 3; i++)
            streams[i] = (struct qprof_stream){BASE + i * (8 * trips + 16), 8,
                                               (i ? QPROF_ACCESS_LOAD : QPROF_ACCESS_STORE) | 7};
        for (uint64_t done = 0; done < 600000; done += trips)
            affine(&bench, streams, 3, trips, 1);
        for (uint64_t region = 0; region < 2; region++) {
            begin(&bench, region);
            walk(&bench, 0, 8, region ? trips : 384, QPROF_ACCESS_LOAD);
            end(&bench, region);
            assert_int_equal(bench.moved[SAMPLED][QPROF_TRAFFIC_L2], bench.moved[EXACT][QPROF_TRAFFIC_L2]);
            assert_int_equal(bench.moved[SAMPLED][QPROF_TRAFFIC_DOUBT_L2], 0);
        }
        tear_down(&bench);
    }
}

static void short_regions_after_a_gather_are_right_or_doubted(void **state)
{
    (void)state;
    for (uint64_t bytes = 65536; bytes <= 16 * MEGABYTE; bytes *= 16) {
        struct bench bench;
        set_up(&bench, SAMPLED + 1, 1);
        gather(&bench, 0, bytes, 2000000);
        for (uint64_t region = 0; region < 8; region++) {
            begin(&bench, region);
            walk(&bench, region * 5000, 8, 384, QPROF_ACCESS_LOAD);
            end(&bench, region);
            assert_close_or_doubted(&bench);
        }
        tear_down(&bench);
    }
}

/* The last scattered accesses are played again, so nothing about them is guessed. */
static void scattered_data_left_warm_is_found_where_it_is(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, SAMPLED + 1, 1);
    gather(&bench, 0, 64 * MEGABYTE, 3000000);
    uint64_t seed = bench.seed;
    gather(&bench, 64 * MEGABYTE, 64 * MEGABYTE, 8 * BATCH);
    bench.seed = seed;
    begin(&bench, 0);
    gather(&bench, 64 * MEGABYTE, 64 * MEGABYTE, 8 * BATCH);
    end(&bench, 0);
    assert_true(bench.start[SAMPLED][QPROF_TRAFFIC_RAM] != bench.start[EXACT][QPROF_TRAFFIC_RAM]);
    assert_close(&bench);
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        assert_true((double)bench.moved[SAMPLED][QPROF_TRAFFIC_DOUBT_L2 + level] <= allowed(&bench, level));
    tear_down(&bench);
}

/* The field's lines are in one pilot of the four, and stay dirty there while the slices around it sleep. */
static void a_field_written_long_ago_does_not_make_its_neighbours_dirty(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, SAMPLED + 1, 1);
    walk(&bench, 64, 512, 3 * MEGABYTE / 512, QPROF_ACCESS_UPDATE);
    for (int pass = 0; pass < 100; pass++)
        walk(&bench, 0, 64, 3 * MEGABYTE / 64, QPROF_ACCESS_LOAD);
    begin(&bench, 0);
    walk(&bench, 16 * MEGABYTE, 64, 8 * MEGABYTE / 64, QPROF_ACCESS_LOAD);
    end(&bench, 0);
    assert_near(bench.moved[SAMPLED][QPROF_TRAFFIC_RAM], bench.moved[EXACT][QPROF_TRAFFIC_RAM], 0.02);
    tear_down(&bench);
}

/* The pilots see a page that the slices between them may have no line of. Then all of the array is read. */
static void one_field_of_a_struct_is_sampled_and_leaves_the_other_lines_cold(void **state)
{
    (void)state;
    static const struct {
        int64_t stride;
        uint64_t bytes;
    } arrays[] = {{128, 2 * MEGABYTE}, {192, 6 * MEGABYTE}, {256, 24 * MEGABYTE}};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        struct bench bench;
        set_up(&bench, SAMPLED + 1, 1);
        uint64_t trips = arrays[i].bytes / arrays[i].stride - 5;
        begin(&bench, 0);
        for (uint64_t done = 0; done < 5000000; done += trips)
            walk(&bench, 0, arrays[i].stride, trips, QPROF_ACCESS_UPDATE);
        end(&bench, 0);
        assert_true(bench.moved[SAMPLED][QPROF_TRAFFIC_L2] != bench.moved[EXACT][QPROF_TRAFFIC_L2]);
        assert_close(&bench);
        begin(&bench, 1);
        walk(&bench, 0, 64, 2 * MEGABYTE / 64, QPROF_ACCESS_LOAD);
        end(&bench, 1);
        assert_close_or_doubted(&bench);
        tear_down(&bench);
    }
}

static void results_hold_without_vectors_and_owners_add_up(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, MODELS, 1);
    begin(&bench, 0);
    walk(&bench, 4, 24, 1500000, QPROF_ACCESS_STORE);
    gather(&bench, 0, 8 * MEGABYTE, 1000000);
    end(&bench, 0);
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++) {
        assert_near(bench.moved[SAMPLED][flow], bench.moved[EXACT][flow], 0.02);
        assert_near(bench.moved[PORTABLE][flow], bench.moved[EXACT][flow], 0.02);
        assert_int_equal(bench.by_owner[1][flow] + bench.by_owner[2][flow], bench.moved[SAMPLED][flow]);
    }
    assert_near(bench.by_owner[1][QPROF_TRAFFIC_L2], 2 * 24 * 1500000, 0.01);
    tear_down(&bench);
}

static void the_footprint_tells_reuse_from_streaming(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, SAMPLED + 1, 1);
    for (uint64_t bytes = 65536; bytes <= 64 * MEGABYTE; bytes *= 32) {
        begin(&bench, bytes);
        for (int pass = 0; pass < 3; pass++)
            walk(&bench, bytes, 64, bytes / 64, QPROF_ACCESS_UPDATE);
        end(&bench, bytes);
        for (unsigned i = 0; i < bench.count; i++)
            assert_near(bench.moved[i][QPROF_TRAFFIC_FOOTPRINT], bytes, 0.12);
    }
    tear_down(&bench);
}

/* A few lines start to clash, in slices that are no pilots. */
static void a_slight_change_is_followed_or_doubted(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, SAMPLED + 1, 1);
    begin(&bench, 0);
    for (int step = 0; step < 6000; step++) {
        walk(&bench, 0, 8, 2048, QPROF_ACCESS_LOAD);
        if (step >= 3000)
            walk(&bench, MEGABYTE + step % 16 * 64 + 24 * 64, 4096, 5, QPROF_ACCESS_UPDATE);
    }
    end(&bench, 0);
    assert_true(is_close_or_doubted(&bench, QPROF_TRAFFIC_L2));
    tear_down(&bench);
}

static void more_regions_than_are_remembered_stay_right(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, SAMPLED + 1, 1);
    for (uint64_t region = 0; region < 2000; region++) {
        begin(&bench, region % 700);
        walk(&bench, region * 4000, 8, 500, QPROF_ACCESS_STORE);
        end(&bench, region % 700);
        assert_exact_and_not_doubted(&bench);
    }
    tear_down(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_keep_to_the_tolerance),
        cmocka_unit_test(short_regions_after_streams_are_right_in_l1_and_not_doubted),
        cmocka_unit_test(short_regions_after_a_gather_are_right_or_doubted),
        cmocka_unit_test(scattered_data_left_warm_is_found_where_it_is),
        cmocka_unit_test(a_field_written_long_ago_does_not_make_its_neighbours_dirty),
        cmocka_unit_test(one_field_of_a_struct_is_sampled_and_leaves_the_other_lines_cold),
        cmocka_unit_test(results_hold_without_vectors_and_owners_add_up),
        cmocka_unit_test(the_footprint_tells_reuse_from_streaming),
        cmocka_unit_test(a_slight_change_is_followed_or_doubted),
        cmocka_unit_test(more_regions_than_are_remembered_stay_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
