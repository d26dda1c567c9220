/* An exact and a sampling cache model that get the same accesses, each of 8 bytes. */
#ifndef TESTS_HELPERS_MODEL_PAIR_H
#define TESTS_HELPERS_MODEL_PAIR_H

#include "helpers/naive_cache.h"

enum {
    PAIR_OWNERS = 4,
    BATCH = 2048,
    MEGABYTE = 1 << 20,
};

/* Offsets count from here. */
#define BASE UINT64_C(0x7f1200000000)

enum {
    EXACT,
    SAMPLED,
    PORTABLE, /* a third, if asked for: sampled without vectors */
    MODELS
};

struct model_pair {
    uint64_t seed;
    unsigned count; /* of models */
    struct qprof_model *model[MODELS];
    struct qprof_core *core[MODELS];
    int64_t by_owner[PAIR_OWNERS][QPROF_TRAFFIC_COUNT]; /* SAMPLED's */
    int64_t start[MODELS][QPROF_TRAFFIC_COUNT], moved[MODELS][QPROF_TRAFFIC_COUNT];
    double l1_bytes;
};

extern const struct test_machine test_small;   /* 32 KiB, 256 KiB and 4 MiB */
extern const struct test_machine test_victims; /* 32 KiB, 1 MiB and a victim L3 of 11 MiB */

extern bool pair_samples_owners; /* for pairs that are set up from now on */

void pair_set_up(struct model_pair *pair, const struct test_machine *machine, unsigned count, uint64_t seed);
void pair_tear_down(struct model_pair *pair);

/* The end of a region leaves its traffic in `moved`. */
void pair_begin(struct model_pair *pair, uint64_t region);
void pair_end(struct model_pair *pair, uint64_t region);

void pair_affine(struct model_pair *pair, const struct qprof_stream *streams, unsigned count, uint64_t trips,
                 uint32_t owner);
void pair_batch(struct model_pair *pair, const struct qprof_batch *batch);
void pair_walk(struct model_pair *pair, uint64_t offset, int64_t stride, uint64_t trips, uint8_t type);
void pair_gather(struct model_pair *pair, uint64_t offset, uint64_t bytes, uint64_t accesses);

/* A gather, or up to four streams, with a random stride, place, size and length. */
void pair_random_phase(struct model_pair *pair);

/* Of the last region. An error of 1 is the tolerance; a level that is doubted is marked `estimated`. */
double pair_error(const struct model_pair *pair, unsigned level);
bool pair_is_close(const struct model_pair *pair, unsigned level);
bool pair_is_doubted(const struct model_pair *pair, unsigned level);

#endif
