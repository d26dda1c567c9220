/* The cache model's definition, written for plainness alone, and machines to try it on. */
#ifndef TESTS_HELPERS_NAIVE_CACHE_H
#define TESTS_HELPERS_NAIVE_CACHE_H

#include "cache/model.h"

struct naive_machine;

struct naive_machine *naive_new(const struct qprof_geometry *geometry);
void naive_free(struct naive_machine *machine);

/* Add the bytes that one access moves to `traffic`. */
void naive_access(struct naive_machine *machine, unsigned core, uint64_t address, uint8_t kind,
                  int64_t traffic[QPROF_TRAFFIC_COUNT]);

struct test_machine {
    unsigned cores;
    bool victim_l3;
    struct {
        uint32_t sets, ways, cores_sharing;
    } level[QPROF_CACHE_LEVELS];
};

extern const struct test_machine test_haswell;

/* The result lasts until the next call. */
struct qprof_geometry *test_geometry(const struct test_machine *machine);

#endif
