#include "helpers/model_pair.h"

#include <stdlib.h>

#include "helpers/testing.h"

const struct test_machine test_small = {4, false, {{64, 8, 1}, {512, 8, 1}, {4096, 16, 4}}};
const struct test_machine test_victims = {1, true, {{64, 8, 1}, {1024, 16, 1}, {16384, 11, 1}}};

bool pair_samples_owners;

void pair_set_up(struct model_pair *pair, const struct test_machine *machine, unsigned count, uint64_t seed)
{
    *pair = (struct model_pair){.seed = seed, .count = count};
    for (unsigned i = 0; i < count; i++) {
        struct qprof_model_options options = {
            .sampling = i != EXACT, .samples_owners = pair_samples_owners, .portable = i == PORTABLE};
        assert_int_equal(qprof_model_new(test_geometry(machine), &options, &pair->model[i]), 0);
        assert_int_equal(qprof_core_join(pair->model[i], &pair->core[i]), 0);
    }
    qprof_core_charge_owners(pair->core[SAMPLED], pair->by_owner);
}

void pair_tear_down(struct model_pair *pair)
{
    for (unsigned i = 0; i < pair->count; i++)
        qprof_model_free(pair->model[i]);
}

void pair_begin(struct model_pair *pair, uint64_t region)
{
    pair->l1_bytes = 0;
    for (unsigned i = 0; i < pair->count; i++) {
        qprof_core_read(pair->core[i], pair->start[i]);
        qprof_core_mark(pair->core[i], 2 * region + 1, false);
    }
}

void pair_end(struct model_pair *pair, uint64_t region)
{
    for (unsigned i = 0; i < pair->count; i++) {
        qprof_core_read(pair->core[i], pair->moved[i]);
        qprof_core_mark(pair->core[i], 2 * region + 2, false);
        for (unsigned total = 0; total < QPROF_TRAFFIC_COUNT; total++)
            pair->moved[i][total] -= pair->start[i][total];
    }
}

void pair_affine(struct model_pair *pair, const struct qprof_stream *streams, unsigned count, uint64_t trips,
                 uint32_t owner)
{
    pair->l1_bytes += 8.0 * count * (double)trips;
    for (unsigned i = 0; i < pair->count; i++)
        qprof_core_affine_loop(pair->core[i], &(struct qprof_affine_loop){streams, count, owner, trips});
}

void pair_batch(struct model_pair *pair, const struct qprof_batch *batch)
{
    pair->l1_bytes += 8.0 * (double)batch->count;
    for (unsigned i = 0; i < pair->count; i++)
        qprof_core_batch(pair->core[i], batch);
}

void pair_walk(struct model_pair *pair, uint64_t offset, int64_t stride, uint64_t trips, uint8_t type)
{
    pair_affine(pair, &(struct qprof_stream){BASE + offset, stride, type | 7}, 1, trips, 1);
}

void pair_gather(struct model_pair *pair, uint64_t offset, uint64_t bytes, uint64_t accesses)
{
    static uint64_t address[BATCH + QPROF_BATCH_PADDING];
    static uint8_t kind[BATCH + QPROF_BATCH_PADDING];
    static const uint32_t owner[BATCH + QPROF_BATCH_PADDING] = {2};
    for (uint64_t done = 0; done < accesses; done += BATCH) {
        for (size_t i = 0; i < BATCH; i++) {
            address[i] = BASE + offset + random_below(&pair->seed, bytes);
            kind[i] = (i % 4 ? QPROF_ACCESS_LOAD : i % 64 ? QPROF_ACCESS_UPDATE : QPROF_ACCESS_STREAM) | 7;
        }
        pair_batch(pair, &(struct qprof_batch){address, kind, owner, BATCH});
    }
}

void pair_random_phase(struct model_pair *pair)
{
    static const int64_t strides[] = {8, 8, 8, -8, 24, 64, 200, 256, 4096};
    uint64_t *seed = &pair->seed;
    uint64_t bytes = 16384 + random_below(seed, 16384);
    bytes <<= random_below(seed, 10);
    uint64_t accesses = 20000 << random_below(seed, 7);
    if (random_below(seed, 4) == 0) {
        pair_gather(pair, random_below(seed, MEGABYTE), bytes, accesses / 2);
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
        pair_affine(pair, streams, count, trips, 1);
}

/* As the documentation promises it. */
static double allowed(const struct model_pair *pair, unsigned level)
{
    return 0.02 * (double)pair->moved[EXACT][level] + 512 + 0.001 * pair->l1_bytes;
}

double pair_error(const struct model_pair *pair, unsigned level)
{
    return (double)llabs(pair->moved[SAMPLED][level] - pair->moved[EXACT][level]) / allowed(pair, level);
}

bool pair_is_close(const struct model_pair *pair, unsigned level)
{
    return pair_error(pair, level) <= 1;
}

bool pair_is_doubted(const struct model_pair *pair, unsigned level)
{
    return (double)pair->moved[SAMPLED][QPROF_TRAFFIC_DOUBT_L2 + level] > allowed(pair, level);
}
