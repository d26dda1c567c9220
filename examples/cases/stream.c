/* The four kernels of John McCalpin's STREAM, with ordinary stores and then with non-temporal ones.
 *
 * STREAM counts 16 bytes an element for copy and scale, and 24 for add and triad; QPROF_MODEL declares
 * that. Memory moves 24 and 32, because an ordinary store first reads the line that it will overwrite.
 * The streamed versions do not, and meet the model.
 *
 * usage: stream [ELEMENTS] */
#include "case.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

typedef double two __attribute__((vector_size(16), may_alias));

static inline void stream_store(two *to, two value)
{
#ifdef __x86_64__
    _mm_stream_pd((double *)to, value);
#elif defined(__aarch64__)
    __asm__("stnp %d2, %d3, [%1]" : "=m"(*to) : "r"(to), "w"(value[0]), "w"(value[1]));
#else
    *to = value;
#endif
}

/* Defines a kernel with ordinary stores, and its twin with streamed ones. */
#define KERNELS(name, formula)                                                                               \
    KERNEL void name(double *a, const double *b, const double *c, long n)                                    \
    {                                                                                                        \
        (void)c;                                                                                             \
        _Pragma("omp parallel for simd") for (long i = 0; i < n; i++) a[i] = (formula);                      \
    }                                                                                                        \
    KERNEL void name##_streamed(two *a, const two *b, const two *c, long n)                                  \
    {                                                                                                        \
        (void)c;                                                                                             \
        _Pragma("omp parallel for") for (long i = 0; i < n / 2; i++) stream_store(&a[i], formula);           \
    }

KERNELS(copy, b[i])
KERNELS(scale, 3.0 * b[i])
KERNELS(add, b[i] + c[i])
KERNELS(triad, b[i] + 3.0 * c[i])

static const struct kernel {
    const char *name, *streamed_name;
    void (*ordinary)(double *, const double *, const double *, long);
    void (*streamed)(two *, const two *, const two *, long);
    long flops, bytes;
} kernels[] = {
    {"copy", "copy streamed", copy, copy_streamed, 0, 16},
    {"scale", "scale streamed", scale, scale_streamed, 1, 16},
    {"add", "add streamed", add, add_streamed, 1, 24},
    {"triad", "triad streamed", triad, triad_streamed, 2, 24},
};

int main(int argc, char **argv)
{
    long n = (argument(argc, argv, 1, 16000000) + 1) / 2 * 2;
    double *before = allocate(n, sizeof *before), *after = allocate(n, sizeof *after);
    double *b = allocate(n, sizeof *b), *c = allocate(n, sizeof *c);

    for (long i = 0; i < n; i++) {
        b[i] = (double)i;
        c[i] = (double)(n - i);
    }
    /* As in STREAM, a first call goes unmeasured. The second then finds as many dirty lines as it leaves. */
    for (const struct kernel *kernel = kernels; kernel < kernels + 4; kernel++) {
        kernel->ordinary(before, b, c, n);
        QPROF_BEGIN(kernel->name);
        kernel->ordinary(before, b, c, n);
        QPROF_ITERATIONS(n);
        QPROF_MODEL(kernel->flops * n, kernel->bytes * n);
        QPROF_END(kernel->name);

        kernel->streamed((two *)after, (const two *)b, (const two *)c, n);
        QPROF_BEGIN(kernel->streamed_name);
        kernel->streamed((two *)after, (const two *)b, (const two *)c, n);
        QPROF_ITERATIONS(n);
        QPROF_MODEL(kernel->flops * n, kernel->bytes * n);
        QPROF_END(kernel->streamed_name);
        check(kernel->streamed_name, !memcmp(before, after, n * sizeof *after));
    }
    free(before);
    free(after);
    free(b);
    free(c);
    return 0;
}
