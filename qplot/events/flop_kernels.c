#include "qplot/events/flop_kernels.h"

#include "base/array.h"

enum {
    CHAINS = 4
};

/* Hides a value from the compiler, which could otherwise fold, drop or vectorise the operations. */
#if defined(__x86_64__)
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#elif defined(__aarch64__)
#define OPAQUE(value) __asm__ volatile("" : "+w"(value))
#else
#define OPAQUE(value) __asm__ volatile("" : "+m"(value))
#endif

/* A multiplication and an addition are two flops whether or not the compiler fuses them. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the parameters are declarations' parts */
#define STEP(x)                                                                                              \
    x = x * zero + zero;                                                                                     \
    OPAQUE(x)
#define KERNEL(name, type, attributes)                                                                       \
    attributes static void name(size_t trips)                                                                \
    {                                                                                                        \
        type zero = {0}, a = {0}, b = {0}, c = {0}, d = {0};                                                 \
        OPAQUE(zero);                                                                                        \
        for (size_t trip = 0; trip < trips; trip++) {                                                        \
            STEP(a);                                                                                         \
            STEP(b);                                                                                         \
            STEP(c);                                                                                         \
            STEP(d);                                                                                         \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define VECTOR(type, bytes) type __attribute__((vector_size(bytes)))

KERNEL(scalar_double, double, )
KERNEL(scalar_single, float, )
KERNEL(double_128, VECTOR(double, 16), )
KERNEL(single_128, VECTOR(float, 16), )
#ifdef __x86_64__
KERNEL(double_256, VECTOR(double, 32), __attribute__((target("avx,fma"))))
KERNEL(single_256, VECTOR(float, 32), __attribute__((target("avx,fma"))))
KERNEL(double_512, VECTOR(double, 64), __attribute__((target("avx512f"))))
KERNEL(single_512, VECTOR(float, 64), __attribute__((target("avx512f"))))
#endif

/* By rising width. */
static const struct qplot_flop_kernel kernels[] = {
    {"scalar doubles", false, 8, scalar_double}, {"scalar floats", true, 4, scalar_single},
    {"128-bit doubles", false, 16, double_128},  {"128-bit floats", true, 16, single_128},
#ifdef __x86_64__
    {"256-bit doubles", false, 32, double_256},  {"256-bit floats", true, 32, single_256},
    {"512-bit doubles", false, 64, double_512},  {"512-bit floats", true, 64, single_512},
#endif
};

static unsigned widest_vector(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return 64;
    if (__builtin_cpu_supports("fma"))
        return 32;
#endif
    return 16;
}

const struct qplot_flop_kernel *qplot_flop_kernel(size_t index)
{
    return index < QPROF_COUNT_OF(kernels) && kernels[index].bytes <= widest_vector() ? &kernels[index]
                                                                                      : NULL;
}

double qplot_flops_per_trip(const struct qplot_flop_kernel *kernel)
{
    return 2.0 * CHAINS * kernel->bytes / (kernel->single ? sizeof(float) : sizeof(double));
}
