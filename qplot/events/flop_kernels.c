#include "qplot/events/flop_kernels.h"

#include "base/arch.h"
#include "base/array.h"

enum {
    CHAINS = 4
};

/* A multiplication and an addition are two flops whether or not the compiler fuses them. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the parameters are declarations' parts */
#define STEP(x)                                                                                              \
    x = x * zero + zero;                                                                                     \
    QPROF_OPAQUE(QPROF_IN_VECTOR_REGISTER, x)
#define KERNEL(name, type, attributes)                                                                       \
    attributes static void name(size_t trips)                                                                \
    {                                                                                                        \
        type zero = {0}, a = {0}, b = {0}, c = {0}, d = {0};                                                 \
        QPROF_OPAQUE(QPROF_IN_VECTOR_REGISTER, zero);                                                        \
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
#define WIDER_KERNELS(bits, extensions, supported)                                                           \
    KERNEL(double_##bits, VECTOR(double, (bits) / 8), __attribute__((target(extensions))))                   \
    KERNEL(single_##bits, VECTOR(float, (bits) / 8), __attribute__((target(extensions))))
QPROF_WIDER_VECTORS(WIDER_KERNELS)

#define LIST_WIDER(bits, ...)                                                                                \
    {#bits "-bit doubles", false, (bits) / 8, double_##bits},                                                \
        {#bits "-bit floats", true, (bits) / 8, single_##bits},

/* By rising width. */
static const struct qplot_flop_kernel kernels[] = {{"scalar doubles", false, 8, scalar_double},
                                                   {"scalar floats", true, 4, scalar_single},
                                                   {"128-bit doubles", false, 16, double_128},
                                                   {"128-bit floats", true, 16, single_128},
                                                   QPROF_WIDER_VECTORS(LIST_WIDER)};

static unsigned widest_vector(void)
{
    unsigned bytes = 16;

#define WIDEN(bits, extensions, supported) bytes = (supported) ? (bits) / 8 : bytes;
    QPROF_WIDER_VECTORS(WIDEN)
    return bytes;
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
