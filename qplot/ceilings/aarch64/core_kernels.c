/* Chains of one instruction, for its latency, and independent ones, for its rate. */
#include "machine/aarch64/sve.h"
#include "qplot/ceilings/aarch64/assembly.h"
#include "qplot/ceilings/cost_kernels.h"

/* Near 1, so that no chain overflows, and with long fractions, as dividers finish round numbers early. */
static const double operand_d = 1.0000000123456789;
static const float operand_s = 1.0000123F;

#define EACH_REGISTER(text) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" text "\n.endr\n"
#define NEON_d "2d"
#define NEON_s "4s"
#define FILL_neon(s) "ld1r {v12." NEON_##s "}, [%1]\n" EACH_REGISTER("mov v\\r\\().16b, v12.16b")
#define LOAD_d "ld1rd"
#define LOAD_s "ld1rw"
#define FILL_sve(s)                                                                                          \
    WITH_SVE "ptrue p0.b\n" LOAD_##s " z12." #s ", p0/z, [%1]\n" EACH_REGISTER("mov z\\r\\().d, z12.d")

/* `text` is assembled eight times for each \r from 0 to 11. Every vector register begins as the operand. */
#define KERNEL(name, set, s, text)                                                                           \
    static void name(size_t trips)                                                                           \
    {                                                                                                        \
        double slot = 1;                                                                                     \
        __asm__ volatile(FILL_##set(s) REPEAT(".rept 8\n" EACH_REGISTER(text) ".endr\n")                     \
                         : "+&r"(trips)                                                                      \
                         : "r"(&operand_##s), "r"(&slot), "r"(0x7654321L), "r"(1000003L)                     \
                         : "x9", FIRST_13_VECTORS, "cc", "memory");                                          \
    }

KERNEL(add_chain, neon, d, "fadd d0, d0, d12")
KERNEL(multiply_chain, neon, d, "fmul d0, d0, d12")
KERNEL(fma_chain, neon, d, "fmadd d0, d0, d12, d12")
KERNEL(forwarding_chain, neon, d, "str d0, [%2]\n ldr d0, [%2]")
KERNEL(fma_sve, sve, d, "fmla z\\r\\().d, p0/m, z12.d, z12.d")
/* Two kinds take turns, as the integer and vector sides may each be narrower. */
KERNEL(zeroing, neon, d, ".if \\r & 1\n mov x9, #0\n .else\n movi v\\r\\().2d, #0\n .endif")
/* Of 64-bit operands with values such as indices have. The chain has one more cycle, for the `orr`. */
KERNEL(integer_chain, neon, d, "orr x9, x9, %3\n udiv x9, x9, %4")
KERNEL(integer_divide, neon, d, "udiv x9, %3, %4")

#define DIVIDE(name, s)                                                                                      \
    KERNEL(name##_chain, neon, s, "fdiv " #s "0, " #s "0, " #s "12")                                         \
    KERNEL(name##_neon, neon, s, "fdiv v\\r\\()." NEON_##s ", v12." NEON_##s ", v12." NEON_##s)              \
    KERNEL(name##_sve, sve, s, "fdiv z\\r\\()." #s ", p0/m, z\\r\\()." #s ", z12." #s)
#define ROOT(name, s)                                                                                        \
    KERNEL(name##_chain, neon, s, "fsqrt " #s "0, " #s "0")                                                  \
    KERNEL(name##_neon, neon, s, "fsqrt v\\r\\()." NEON_##s ", v12." NEON_##s)                               \
    KERNEL(name##_sve, sve, s, "fsqrt z\\r\\()." #s ", p0/m, z12." #s)

DIVIDE(divide_sp, s)
DIVIDE(divide_dp, d)
ROOT(sqrt_sp, s)
ROOT(sqrt_dp, d)

#define EACH_WIDTH(name)                                                                                     \
    {name##_chain, 0}, {name##_neon, 0}, {name##_sve, 32},                                                   \
    {                                                                                                        \
        name##_sve, 64                                                                                       \
    }

static const struct {
    qplot_core_kernel *run;
    unsigned sve_bytes; /* that it needs, or 0 */
} kernels[QPROF_COST_COUNT] = {
    [QPROF_COST_ISSUE_WIDTH] = {zeroing, 0},
    [QPROF_COST_ADD_LATENCY] = {add_chain, 0},
    [QPROF_COST_MULTIPLY_LATENCY] = {multiply_chain, 0},
    [QPROF_COST_FMA_LATENCY] = {fma_chain, 0},
    [QPROF_COST_FORWARDING_LATENCY] = {forwarding_chain, 0},
    [QPROF_COST_FMA_256] = {fma_sve, 32},
    [QPROF_COST_FMA_512] = {fma_sve, 64},
    [QPROF_COST_INTEGER_DIVIDE_LATENCY] = {integer_chain, 0},
    [QPROF_COST_INTEGER_DIVIDE] = {integer_divide, 0},
    [QPROF_COST_DIVIDE_SP] = EACH_WIDTH(divide_sp),
    [QPROF_COST_DIVIDE_DP] = EACH_WIDTH(divide_dp),
    [QPROF_COST_SQRT_SP] = EACH_WIDTH(sqrt_sp),
    [QPROF_COST_SQRT_DP] = EACH_WIDTH(sqrt_dp),
};

qplot_core_kernel *qplot_core_kernel_for(enum qprof_cost cost)
{
    return !kernels[cost].sve_bytes || kernels[cost].sve_bytes == qprof_sve_bytes() ? kernels[cost].run
                                                                                    : NULL;
}
