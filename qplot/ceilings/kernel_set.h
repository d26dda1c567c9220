/* One set of kernels. An architecture's kernel_sets.c includes this once for each instruction set, with:
 *   NAMED(x)           a name that is unique to the set
 *   TITLE              the set's name for people
 *   TARGET             the attribute that lets a function use the set
 *   VECTOR_BYTES
 *   CHAINS             14 or 28 independent operations in flight: as many as the registers hold
 *   STREAM(to, value)  a non-temporal store
 * Before the first, it may define FUSED(n), one step of a chain of FMAs. */
#ifndef QPLOT_CEILINGS_KERNEL_SET_H
#define QPLOT_CEILINGS_KERNEL_SET_H

#include <string.h>

#include "base/geometry.h"
#include "qplot/ceilings/kernels.h"

/* Read anew at each use, so that the compiler can neither fold an operation nor merge two chains. */
static const volatile double qplot_one = 1;

static inline bool qplot_stores_apart(const struct qplot_traffic_mix *mix)
{
    return mix->store == QPLOT_STORE_NEW || mix->store == QPLOT_STORE_STREAMED;
}

/* Spelt out, since compilers do not unroll every short loop, even when asked to. */
#define EACH_STREAM(X) X(0) X(1) X(2) X(3)

/* The chains are variables of their own, since compilers leave an array in memory when it suits them.
 * Without FMA half of them add and half multiply, as some CPUs have separate units for each. */
#define EACH_OF_14(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
#define EACH_OF_28(X)                                                                                        \
    EACH_OF_14(X) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27)
#define EACH_OF_EXPANDED(count, X) EACH_OF_##count(X)
#define EACH_OF(count, X) EACH_OF_EXPANDED(count, X)
#define ONES ((type){0} + (lane)qplot_one)
#define START(n) type x##n = ONES;
#ifndef FUSED
#define FUSED(n) x##n = x##n * factor + term;
#endif
#define UNFUSED(n) x##n = (n) % 2 ? x##n * factor : x##n + term;
#define FINISH(n) sum += x##n - term;

#endif

#ifdef NAMED
typedef double NAMED(doubles) __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef float NAMED(floats) __attribute__((vector_size(VECTOR_BYTES)));

#define LOAD(n)                                                                                              \
    if ((n) < mix.loads)                                                                                     \
        value = *(volatile NAMED(doubles) *)((char *)to + (first_loaded + (n)) * spacing);

/* A mix is its loads and stores alone, kept by `volatile`: arithmetic could only slow it down. */
TARGET __attribute__((always_inline)) static inline void
NAMED(sweep)(char *first, size_t spacing, size_t length, size_t repeats, struct qplot_traffic_mix mix)
{
    const size_t step = mix.by_line ? QPROF_LINE_BYTES : VECTOR_BYTES;
    const unsigned first_loaded = qplot_stores_apart(&mix);
    NAMED(doubles) value = (NAMED(doubles)){0} + qplot_one;

    while (repeats--) {
        for (char *at = first; at < first + length; at += 8 * step) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++) {
                NAMED(doubles) *to = (NAMED(doubles) *)(at + i * step);
                EACH_STREAM(LOAD)
                if (mix.store == QPLOT_STORE_STREAMED)
                    STREAM(to, value);
                else if (mix.store != QPLOT_STORE_NONE)
                    *(volatile NAMED(doubles) *)to = value;
            }
        }
    }
}

#define DEFINE_SWEEP(identifier, ...)                                                                        \
    TARGET static void NAMED(identifier)(char *first, size_t spacing, size_t length, size_t repeats)         \
    {                                                                                                        \
        NAMED(sweep)(first, spacing, length, repeats, (struct qplot_traffic_mix){__VA_ARGS__});              \
    }
QPLOT_MIXES(DEFINE_SWEEP)

#define DEFINE_PEAK(identifier, number, element, step)                                                       \
    TARGET static double NAMED(identifier)(size_t trips)                                                     \
    {                                                                                                        \
        typedef number type;                                                                                 \
        typedef element lane;                                                                                \
        type factor = ONES, term = ONES, sum = {0};                                                          \
        EACH_OF(CHAINS, START)                                                                               \
        while (trips--) {                                                                                    \
            EACH_OF(CHAINS, step)                                                                            \
        }                                                                                                    \
        EACH_OF(CHAINS, FINISH)                                                                              \
        double total = 0;                                                                                    \
        for (const char *at = (const char *)&sum; at < (const char *)(&sum + 1); at += sizeof(lane)) {       \
            lane value;                                                                                      \
            memcpy(&value, at, sizeof value);                                                                \
            total += value;                                                                                  \
        }                                                                                                    \
        return total;                                                                                        \
    }
DEFINE_PEAK(dp_fused, NAMED(doubles), double, FUSED)
DEFINE_PEAK(dp_vector, NAMED(doubles), double, UNFUSED)
DEFINE_PEAK(dp_scalar, double, double, UNFUSED)
DEFINE_PEAK(sp_fused, NAMED(floats), float, FUSED)
DEFINE_PEAK(sp_vector, NAMED(floats), float, UNFUSED)
DEFINE_PEAK(sp_scalar, float, float, UNFUSED)

#define LIST_SWEEP(identifier, ...) NAMED(identifier),
static const struct qplot_kernels NAMED(kernels) = {
    .name = TITLE,
    .bytes_by_line = VECTOR_BYTES,
    .sweep = {QPLOT_MIXES(LIST_SWEEP)},
    .peak =
        {
            {NAMED(dp_fused), CHAINS *VECTOR_BYTES / 8 * 2},
            {NAMED(dp_vector), CHAINS *VECTOR_BYTES / 8},
            {NAMED(dp_scalar), CHAINS},
            {NAMED(sp_fused), CHAINS *VECTOR_BYTES / 4 * 2},
            {NAMED(sp_vector), CHAINS *VECTOR_BYTES / 4},
            {NAMED(sp_scalar), CHAINS},
        },
};

#undef NAMED
#undef TITLE
#undef TARGET
#undef VECTOR_BYTES
#undef CHAINS
#undef STREAM
#endif
