/* The loops whose best rates are a machine's ceilings, for each instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "machine/roofs.h"

enum {
    QPLOT_MAX_STREAMS = 4,
    QPLOT_SWEEP_STEP = 2048, /* a sweep's length is a multiple of this */
    QPLOT_CYCLES_A_TRIP = 14,
    QPLOT_PEAK_COUNT = QPROF_CEILING_COUNT - QPROF_PEAK_DP,
};

enum qplot_store {
    QPLOT_STORE_NONE,
    QPLOT_STORE_NEW,      /* to a stream that is not loaded, so each line is first allocated */
    QPLOT_STORE_IN_PLACE, /* to the first stream that is loaded */
    QPLOT_STORE_STREAMED, /* non-temporal */
};

/* Each mix is X(identifier, name, streams loaded, store, whether it touches one vector of each line only). */
#define QPLOT_MIXES(X)                                                                                       \
    X(load, "load", 1, QPLOT_STORE_NONE, false)                                                              \
    X(load4, "load, 4 streams", 4, QPLOT_STORE_NONE, false)                                                  \
    X(store, "store", 0, QPLOT_STORE_NEW, false)                                                             \
    X(copy, "copy", 1, QPLOT_STORE_NEW, false)                                                               \
    X(update, "update", 1, QPLOT_STORE_IN_PLACE, false)                                                      \
    X(daxpy, "daxpy", 2, QPLOT_STORE_IN_PLACE, false)                                                        \
    X(triad, "triad", 2, QPLOT_STORE_NEW, false)                                                             \
    X(triad4, "vector triad", 3, QPLOT_STORE_NEW, false)                                                     \
    X(line_load, "load by line", 1, QPLOT_STORE_NONE, true)                                                  \
    X(line_store, "store by line", 0, QPLOT_STORE_NEW, true)                                                 \
    X(line_copy, "copy by line", 1, QPLOT_STORE_NEW, true)                                                   \
    X(line_update, "update by line", 1, QPLOT_STORE_IN_PLACE, true)                                          \
    X(nt_store, "non-temporal store", 0, QPLOT_STORE_STREAMED, false)                                        \
    X(nt_copy, "non-temporal copy", 1, QPLOT_STORE_STREAMED, false)                                          \
    X(nt_triad, "non-temporal triad", 2, QPLOT_STORE_STREAMED, false)

#define QPLOT_MIX_INDEX(identifier, ...) QPLOT_MIX_##identifier,
enum {
    QPLOT_MIXES(QPLOT_MIX_INDEX) QPLOT_MIX_COUNT
};

struct qplot_traffic_mix {
    const char *name;
    unsigned loads;
    enum qplot_store store;
    bool by_line;
};

extern const struct qplot_traffic_mix qplot_mixes[QPLOT_MIX_COUNT];

unsigned qplot_mix_streams(const struct qplot_traffic_mix *mix);

/* The bytes that a report would count at `level` for each byte of a sweep's length, when the streams are
 * held at that level; 0 if the mix says nothing of it. */
unsigned qplot_mix_traffic(const struct qplot_traffic_mix *mix, enum qprof_level level);

/* Go `repeats` times over `length` bytes of each stream. The streams are `spacing` bytes apart, and begin on
 * cache lines; the one that is stored to is the first. */
typedef void qplot_bandwidth_kernel(char *first, size_t spacing, size_t length, size_t repeats);

struct qplot_peak_kernel {
    /* Returns by how much the operations raised their operands in all, which is the number of additions. */
    double (*run)(size_t trips);
    unsigned flops; /* of a trip */
};

struct qplot_kernels {
    const char *name;       /* "AVX2" */
    unsigned bytes_by_line; /* that a mix by line touches in every QPROF_LINE_BYTES */
    qplot_bandwidth_kernel *sweep[QPLOT_MIX_COUNT];
    struct qplot_peak_kernel peak[QPLOT_PEAK_COUNT]; /* from QPROF_PEAK_DP on */
};

/* The sets that this CPU can run in turn, the widest at 0; NULL past the last. */
const struct qplot_kernels *qplot_usable_kernels(unsigned index);

/* Take QPLOT_CYCLES_A_TRIP core cycles, `trips` times. */
double qplot_count_cycles(size_t trips);
