#include <immintrin.h>

#include "base/array.h"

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
