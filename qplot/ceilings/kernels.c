#include "qplot/ceilings/kernels.h"

#include <string.h>

#include "base/array.h"
#include "base/geometry.h"

#define LIST_MIX(identifier, ...) {__VA_ARGS__},
const struct qplot_traffic_mix qplot_mixes[QPLOT_MIX_COUNT] = {QPLOT_MIXES(LIST_MIX)};

/* Read anew at each use, so that the compiler can neither fold an operation nor merge two chains. */
static const volatile double one = 1;

static inline bool stores_apart(const struct qplot_traffic_mix *mix)
{
    return mix->store == QPLOT_STORE_NEW || mix->store == QPLOT_STORE_STREAMED;
}

unsigned qplot_mix_streams(const struct qplot_traffic_mix *mix)
{
    return mix->loads + stores_apart(mix);
}

unsigned qplot_mix_traffic(const struct qplot_traffic_mix *mix, enum qprof_level level)
{
    if ((mix->store == QPLOT_STORE_STREAMED && level != QPROF_RAM) || (mix->by_line && level == QPROF_L1))
        return 0;
    bool allocates = mix->store == QPLOT_STORE_NEW && level != QPROF_L1;
    return mix->loads + (mix->store != QPLOT_STORE_NONE) + allocates;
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
#define ONES ((type){0} + (lane)one)
#define START(n) type x##n = ONES;
#define FUSED(n) x##n = x##n * factor + term;
#define UNFUSED(n) x##n = (n) % 2 ? x##n * factor : x##n + term;
#define FINISH(n) sum += x##n - term;

double qplot_count_cycles(size_t trips)
{
    size_t x = 0, step = (size_t)one; /* not a constant, whose additions some CPUs fold away */

#define ONE_CYCLE(n)                                                                                         \
    x += step;                                                                                               \
    __asm__ volatile("" : "+r"(x));
    while (trips--) {
        EACH_OF_14(ONE_CYCLE)
    }
    return (double)x;
}

#ifdef __x86_64__

#include <immintrin.h>

#define NAMED(x) avx512_##x
#define TITLE "AVX-512"
#define TARGET __attribute__((target("avx512f,fma")))
#define VECTOR_BYTES 64
#define CHAINS 28
#define STREAM(to, value) _mm512_stream_pd((void *)(to), value)
#include "qplot/ceilings/kernel_set.h"

#define NAMED(x) avx2_##x
#define TITLE "AVX2"
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define CHAINS 14
#define STREAM(to, value) _mm256_stream_pd((double *)(to), value)
#include "qplot/ceilings/kernel_set.h"

#define NAMED(x) avx_##x
#define TITLE "AVX"
#define TARGET __attribute__((target("avx")))
#define VECTOR_BYTES 32
#define CHAINS 14
#define STREAM(to, value) _mm256_stream_pd((double *)(to), value)
#include "qplot/ceilings/kernel_set.h"

#define NAMED(x) sse2_##x
#define TITLE "SSE2"
#define TARGET
#define VECTOR_BYTES 16
#define CHAINS 14
#define STREAM(to, value) _mm_stream_pd((double *)(to), value)
#include "qplot/ceilings/kernel_set.h"

const struct qplot_kernels *qplot_usable_kernels(unsigned index)
{
    const struct qplot_kernels *sets[] = {&avx512_kernels, &avx2_kernels, &avx_kernels, &sse2_kernels};
    unsigned widest = __builtin_cpu_supports("avx512f")                                 ? 0
                      : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 1
                      : __builtin_cpu_supports("avx")                                   ? 2
                                                                                        : 3;
    return widest + index < QPROF_COUNT_OF(sets) ? sets[widest + index] : NULL;
}

#else

/* With no portable non-temporal store, those mixes store plainly and so can only understate a ceiling. */
#define NAMED(x) portable_##x
#define TITLE "portable 128-bit"
#define TARGET
#define VECTOR_BYTES 16
#define CHAINS 14
#define STREAM(to, value) (*(volatile NAMED(doubles) *)(to) = (value))
#include "qplot/ceilings/kernel_set.h"

const struct qplot_kernels *qplot_usable_kernels(unsigned index)
{
    return index ? NULL : &portable_kernels;
}

#endif
