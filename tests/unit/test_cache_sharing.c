/* Threads and ranks that share caches. */
#include <pthread.h>
#include <unistd.h>

#include "helpers/naive_cache.h"
#include "helpers/testing.h"

enum {
    THREADS = 4,
    MEGABYTE = 1 << 20,
};

#define BASE UINT64_C(0x7f1200000000)

/* An L3 of 4 MiB. */
static const struct test_machine machine = {THREADS, false, {{64, 8, 1}, {256, 8, 1}, {4096, 16, THREADS}}};

static struct qprof_model *new_model(struct qprof_model_options options)
{
    struct qprof_model *model;
    assert_int_equal(qprof_model_new(test_geometry(&machine), &options, &model), 0);
    return model;
}

static struct qprof_core *join(struct qprof_model *model)
{
    struct qprof_core *core;
    assert_int_equal(qprof_core_join(model, &core), 0);
    return core;
}

/* Returns the bytes moved at the level. */
static int64_t load(struct qprof_core *core, uint64_t offset, uint64_t bytes, enum qprof_traffic level)
{
    int64_t before[QPROF_TRAFFIC_COUNT];
    int64_t after[QPROF_TRAFFIC_COUNT];
    qprof_core_read(core, before);
    qprof_core_affine_loop(
        core, &(struct qprof_affine_loop){&(struct qprof_stream){BASE + offset, 64, 7}, 1, 0, bytes / 64});
    qprof_core_read(core, after);
    return after[level] - before[level];
}

struct reader {
    pthread_t thread;
    struct qprof_core *core;
    uint64_t offset, bytes;
    int passes;
    bool late; /* it has been woken, but takes a while to run */
    int64_t from_ram;
};

static void *run_reader(void *argument)
{
    struct reader *reader = argument;
    if (reader->late) {
        usleep(30000);
        qprof_core_poll(reader->core);
        qprof_core_count_wakes(reader->core, -1);
    }
    qprof_core_resume(reader->core);
    for (int pass = 0; pass < reader->passes; pass++)
        reader->from_ram += load(reader->core, reader->offset, reader->bytes, QPROF_TRAFFIC_RAM);
    qprof_core_leave(reader->core);
    return NULL;
}

/* The first thread wakes the others, as at a barrier. Returns all their RAM traffic. */
static int64_t read_together(bool sampling, uint64_t spacing, uint64_t bytes, int passes)
{
    struct qprof_model *model = new_model((struct qprof_model_options){.sampling = sampling});
    struct reader readers[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        readers[i] = (struct reader){
            .core = join(model), .offset = i * spacing, .bytes = bytes, .passes = passes, .late = i > 0};
        qprof_core_pause(readers[i].core);
    }
    qprof_core_count_wakes(readers[0].core, THREADS - 1);
    for (unsigned i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&readers[i].thread, NULL, run_reader, &readers[i]), 0);
    int64_t from_ram = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(readers[i].thread, NULL);
        from_ram += readers[i].from_ram;
    }
    qprof_model_free(model);
    return from_ram;
}

static void data_that_all_threads_read_is_fetched_once(void **state)
{
    (void)state;
    for (int sampling = 0; sampling <= 1; sampling++)
        assert_near(read_together(sampling, 0, 32 * MEGABYTE, 1), 32 * MEGABYTE, 0.03);
}

static void arrays_that_would_each_fit_push_one_another_out(void **state)
{
    (void)state;
    for (int sampling = 0; sampling <= 1; sampling++)
        assert_near(read_together(sampling, 2 * MEGABYTE, 2 * MEGABYTE, 8), THREADS * 8 * 2 * MEGABYTE, 0.03);
}

static void threads_that_never_come_hold_nobody_up_for_good(void **state)
{
    (void)state;
    struct qprof_model *model = new_model((struct qprof_model_options){0});
    struct qprof_core *core = join(model);
    join(model);                     /* blocks unannounced */
    qprof_core_poll(join(model));    /* stops polling */
    qprof_core_count_wakes(core, 1); /* never arrives */
    qprof_core_resume(core);
    alarm(60);
    assert_int_equal(load(core, 0, 64 * MEGABYTE, QPROF_TRAFFIC_RAM), 64 * MEGABYTE);
    alarm(0);
    qprof_model_free(model);
}

static void a_later_thread_finds_what_an_ended_one_left(void **state)
{
    (void)state;
    struct qprof_model *model = new_model((struct qprof_model_options){.sampling = true});
    struct qprof_core *first = join(model);
    qprof_core_pause(first);
    struct qprof_core *second = join(model);
    load(second, 0, 16384, QPROF_TRAFFIC_L2);
    qprof_core_leave(second);
    assert_int_equal(load(join(model), 0, 16384, QPROF_TRAFFIC_L2), 0);
    assert_int_equal(load(first, 0, 16384, QPROF_TRAFFIC_L3), 16384);
    qprof_model_free(model);
}

static void a_rank_gets_its_share_of_l3_and_all_of_its_own_l2(void **state)
{
    (void)state;
    /* Twice as many ranks as cores take turns, so each still has a quarter. */
    for (unsigned ranks = 1; ranks <= 2 * THREADS; ranks *= 2) {
        struct qprof_model *model =
            new_model((struct qprof_model_options){.node_rank = ranks - 1, .node_ranks = ranks});
        struct qprof_core *core = join(model);
        int64_t share = 4 * MEGABYTE / (ranks < THREADS ? ranks : THREADS);
        const int64_t sizes[] = {131072, share / 2, 2 * share};
        for (unsigned i = 0; i < 3; i++) {
            load(core, 0, sizes[i], QPROF_TRAFFIC_RAM);
            load(core, 0, sizes[i], QPROF_TRAFFIC_RAM);
            assert_int_equal(load(core, 0, sizes[i], i == 0 ? QPROF_TRAFFIC_L3 : QPROF_TRAFFIC_RAM),
                             i == 2 ? sizes[i] : 0);
        }
        qprof_model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_that_all_threads_read_is_fetched_once),
        cmocka_unit_test(arrays_that_would_each_fit_push_one_another_out),
        cmocka_unit_test(threads_that_never_come_hold_nobody_up_for_good),
        cmocka_unit_test(a_later_thread_finds_what_an_ended_one_left),
        cmocka_unit_test(a_rank_gets_its_share_of_l3_and_all_of_its_own_l2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
