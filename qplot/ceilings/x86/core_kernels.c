/* Chains of one instruction, for its latency, and independent ones, for its rate. */
#include "qplot/ceilings/cost_kernels.h"

/* Near 1, so that no chain overflows, and with long fractions, as some dividers finish round numbers early.
 */
static const double operand_dp = 1.0000000123456789;
static const float operand_sp = 1.0000123F;

#define EACH_REGISTER(text) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" text "\n.endr\n"
#define FILL(precision, width)                                                                               \
    FILL_##precision " %2, %%" width "12\n" EACH_REGISTER("vmovaps %%" width "12, %%" width "\\r")
#define LOOP(text) ".p2align 6\n1: .rept 8\n" EACH_REGISTER(text) ".endr\ndec %0\njnz 1b\n"

/* `text` is assembled eight times for each \r from 0 to 11. Every vector register begins as the operand. */
#define KERNEL(name, precision, width, text)                                                                 \
    static void name(size_t trips)                                                                           \
    {                                                                                                        \
        double slot = 1;                                                                                     \
        __asm__ volatile(FILL(precision, width) LOOP(text) "vzeroupper"                                      \
                         : "+r"(trips), "+m"(slot)                                                           \
                         : "m"(operand_##precision), "r"(1000003L)                                           \
                         : "rax", "rdx", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",     \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "cc");                                 \
    }
#define FILL_dp "vbroadcastsd"
#define FILL_sp "vbroadcastss"

KERNEL(add_chain, dp, "ymm", "vaddsd %%xmm12, %%xmm0, %%xmm0")
KERNEL(multiply_chain, dp, "ymm", "vmulsd %%xmm12, %%xmm0, %%xmm0")
KERNEL(fma_chain, dp, "ymm", "vfmadd231sd %%xmm12, %%xmm12, %%xmm0")
KERNEL(forwarding_chain, dp, "ymm", "vmovsd %%xmm0, %1; vmovsd %1, %%xmm0")
KERNEL(fma_256, dp, "ymm", "vfmadd231pd %%ymm12, %%ymm12, %%ymm\\r")
KERNEL(fma_512, dp, "zmm", "vfmadd231pd %%zmm12, %%zmm12, %%zmm\\r")
/* Zeroing needs no port. Two kinds take turns, as the integer and vector sides may each be narrower. */
KERNEL(zeroing, dp, "ymm",
       ".if \\r & 1\nxor %%eax, %%eax\n.else\nvxorps %%xmm\\r, %%xmm\\r, %%xmm\\r\n.endif")
/* Of 64-bit operands with values such as indices have. The chain has one more cycle, for the `or`. */
KERNEL(integer_chain, dp, "ymm", "or $0x7654321, %%eax; xor %%edx, %%edx; div %3")
KERNEL(integer_divide, dp, "ymm", "mov $0x7654321, %%eax; xor %%edx, %%edx; div %3")

#define DIVISION(name, precision, scalar, packed, first)                                                     \
    KERNEL(name##_chain, precision, "ymm", scalar ", %%xmm0, %%xmm0")                                        \
    KERNEL(name##_128, precision, "ymm", packed first("xmm") " %%xmm12, %%xmm\\r")                           \
    KERNEL(name##_256, precision, "ymm", packed first("ymm") " %%ymm12, %%ymm\\r")                           \
    KERNEL(name##_512, precision, "zmm", packed first("zmm") " %%zmm12, %%zmm\\r")
#define DIVISOR(width) " %%" width "12,"
#define NO_DIVISOR(width)

DIVISION(divide_sp, sp, "vdivss %%xmm12", "vdivps", DIVISOR)
DIVISION(divide_dp, dp, "vdivsd %%xmm12", "vdivpd", DIVISOR)
DIVISION(sqrt_sp, sp, "vsqrtss %%xmm0", "vsqrtps", NO_DIVISOR)
DIVISION(sqrt_dp, dp, "vsqrtsd %%xmm0", "vsqrtpd", NO_DIVISOR)

#define EACH_WIDTH(name) name##_chain, name##_128, name##_256, name##_512

static qplot_core_kernel *const kernels[QPROF_COST_COUNT] = {
    [QPROF_COST_ISSUE_WIDTH] = zeroing,
    [QPROF_COST_ADD_LATENCY] = add_chain,
    [QPROF_COST_MULTIPLY_LATENCY] = multiply_chain,
    [QPROF_COST_FMA_LATENCY] = fma_chain,
    [QPROF_COST_FORWARDING_LATENCY] = forwarding_chain,
    [QPROF_COST_FMA_256] = fma_256,
    [QPROF_COST_FMA_512] = fma_512,
    [QPROF_COST_INTEGER_DIVIDE_LATENCY] = integer_chain,
    [QPROF_COST_INTEGER_DIVIDE] = integer_divide,
    [QPROF_COST_DIVIDE_SP] = EACH_WIDTH(divide_sp),
    [QPROF_COST_DIVIDE_DP] = EACH_WIDTH(divide_dp),
    [QPROF_COST_SQRT_SP] = EACH_WIDTH(sqrt_sp),
    [QPROF_COST_SQRT_DP] = EACH_WIDTH(sqrt_dp),
};

qplot_core_kernel *qplot_core_kernel_for(enum qprof_cost cost)
{
    bool widest = cost == QPROF_COST_FMA_512 ||
                  (cost >= QPROF_COST_DIVIDE_SP && (cost - QPROF_COST_DIVIDE_SP) % 4 == 3);
    bool usable = widest ? __builtin_cpu_supports("avx512f") : __builtin_cpu_supports("fma");

    return usable ? kernels[cost] : NULL;
}
