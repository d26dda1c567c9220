/* The same sum of products in scalars, in 128-bit vectors and, where the CPU has them, in 256-bit FMAs. */
#include <immintrin.h>
#include <qprof.h>

enum {
    COUNT = 1024,
    ROUNDS = 4000
};

static _Alignas(32) volatile double values[COUNT];

__attribute__((target("avx,fma"))) static void fused(void)
{
    for (int i = 0; i < COUNT * ROUNDS; i += 4) {
        volatile __m256d *at = (volatile __m256d *)&values[i % COUNT];
        *at = _mm256_fmadd_pd(*at, _mm256_set1_pd(0.5), _mm256_set1_pd(1));
    }
}

int main(void)
{
    QPROF_BEGIN("one");
    for (int i = 0; i < COUNT * ROUNDS; i++)
        values[i % COUNT] = values[i % COUNT] * 0.5 + 1;
    QPROF_END("one");
    QPROF_BEGIN("two");
    for (int i = 0; i < COUNT * ROUNDS; i += 2) {
        volatile __m128d *at = (volatile __m128d *)&values[i % COUNT];
        *at = *at * 0.5 + 1;
    }
    QPROF_END("two");
    if (__builtin_cpu_supports("fma")) {
        QPROF_BEGIN("four");
        fused();
        QPROF_END("four");
    }
    return 0;
}
