/* SVE's kernels are in assembly, which serves every vector length and compilers that know no SVE. */
#include "base/arch.h"
#include "machine/aarch64/sve.h"
#include "qplot/ceilings/aarch64/assembly.h"

/* `fmla` adds into its destination, so any other form of chain would cost moves. */
#define FUSED(n)                                                                                             \
    QPROF_OPAQUE("+w", factor);                                                                              \
    x##n += factor * term;

/* The only non-temporal store is of a pair, here of the vector's low half twice. */
#define NAMED(x) neon_##x
#define TITLE "NEON"
#define TARGET
#define VECTOR_BYTES 16
#define CHAINS 28
#define STREAM(to, value) __asm__ volatile("stnp %d1, %d1, %0" : "=Q"(*(to)) : "w"(value))
#include "qplot/ceilings/kernel_set.h"

enum {
    SVE_CHAINS = 28
};

/* Eight vectors of each stream. Operands 0 to 3 are the streams, and 4 their end. */
#define SVE_SWEEP                                                                                            \
    WITH_SVE "ptrue p0.b\n fmov z0.d, #1\n .p2align 6\n"                                                     \
             "1: .irp i,0,1,2,3,4,5,6,7\n"                                                                   \
             "  .irp stream,%0,%1,%2,%3\n"                                                                   \
             "    .ifc \\stream,%0\n .set .Lplace, 0\n .endif\n"                                             \
             "    .if .Lplace >= %c[first] && .Lplace < %c[streams]\n"                                       \
             "      ld1d z0.d, p0/z, [\\stream, #\\i, mul vl]\n"                                             \
             "    .endif\n .set .Lplace, .Lplace + 1\n"                                                      \
             "  .endr\n"                                                                                     \
             "  .if %c[streamed]\n stnt1d z0.d, p0, [%0, #\\i, mul vl]\n"                                    \
             "  .elseif %c[stores]\n st1d z0.d, p0, [%0, #\\i, mul vl]\n .endif\n"                           \
             ".endr\n"                                                                                       \
             "addvl %0, %0, #8\n"                                                                            \
             ".if %c[streams] > 1\n addvl %1, %1, #8\n .endif\n"                                             \
             ".if %c[streams] > 2\n addvl %2, %2, #8\n .endif\n"                                             \
             ".if %c[streams] > 3\n addvl %3, %3, #8\n .endif\n"                                             \
             "cmp %0, %4\n b.lo 1b"

#define IS_APART(store) ((store) == QPLOT_STORE_NEW || (store) == QPLOT_STORE_STREAMED)
#define DEFINE_SVE_SWEEP(identifier, name, loads, store, by_line)                                            \
    static void sve_##identifier(char *start, size_t spacing, size_t length, size_t repeats)                 \
    {                                                                                                        \
        while (repeats--) {                                                                                  \
            char *at[] = {start, start + spacing, start + 2 * spacing, start + 3 * spacing};                 \
            __asm__ volatile(                                                                                \
                SVE_SWEEP                                                                                    \
                : "+&r"(at[0]), "+&r"(at[1]), "+&r"(at[2]), "+&r"(at[3])                                     \
                : "r"(start + length), [first] "i"(IS_APART(store)),                                         \
                  [streams] "i"(IS_APART(store) + (loads)), [stores] "i"((store) != QPLOT_STORE_NONE),       \
                  [streamed] "i"((store) == QPLOT_STORE_STREAMED)                                            \
                : "v0", "cc", "memory");                                                                     \
        }                                                                                                    \
    }
QPLOT_MIXES(DEFINE_SVE_SWEEP)

/* z28 holds ones, and so does each chain at first. `s` is the suffix for the size of a lane. */
#define EACH_CHAIN(text)                                                                                     \
    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27\n" text "\n.endr\n"
#define SVE_FUSED(s) "fmla z\\r\\()." s ", p0/m, z28." s ", z28." s
#define SVE_UNFUSED(s)                                                                                       \
    ".if \\r & 1\n fmul z\\r\\()." s ", z\\r\\()." s ", z28." s "\n"                                         \
    ".else\n fadd z\\r\\()." s ", z\\r\\()." s ", z28." s "\n.endif"
#define SVE_START(s) WITH_SVE "ptrue p0.b\n fmov z28." s ", #1\n" EACH_CHAIN("fmov z\\r\\()." s ", #1")
#define SVE_FINISH(s)                                                                                        \
    "dup z29." s ", #0\n" EACH_CHAIN("fsub z\\r\\()." s ", z\\r\\()." s ", z28." s "\n"                      \
                                     "fadd z29." s ", z29." s ", z\\r\\()." s) "faddv %" s "1, p0, z29." s
#define DEFINE_SVE_PEAK(identifier, lane, s, step)                                                           \
    static double sve_##identifier(size_t trips)                                                             \
    {                                                                                                        \
        lane total;                                                                                          \
        __asm__ volatile(SVE_START(s) REPEAT(EACH_CHAIN(step(s))) SVE_FINISH(s)                              \
                         : "+r"(trips), "=w"(total)                                                          \
                         :                                                                                   \
                         : FIRST_30_VECTORS, "cc");                                                          \
        return total;                                                                                        \
    }
DEFINE_SVE_PEAK(dp_fused, double, "d", SVE_FUSED)
DEFINE_SVE_PEAK(dp_vector, double, "d", SVE_UNFUSED)
DEFINE_SVE_PEAK(sp_fused, float, "s", SVE_FUSED)
DEFINE_SVE_PEAK(sp_vector, float, "s", SVE_UNFUSED)

/* Scalars, and the mixes that touch a part of each line, are NEON's. */
#define LIST_SVE_SWEEP(identifier, name, loads, store, by_line)                                              \
    by_line ? neon_##identifier : sve_##identifier,
static struct qplot_kernels sve_kernels(unsigned bytes)
{
    return (struct qplot_kernels){
        .name = "SVE",
        .bytes_by_line = neon_kernels.bytes_by_line,
        .sweep = {QPLOT_MIXES(LIST_SVE_SWEEP)},
        .peak = {{sve_dp_fused, SVE_CHAINS * bytes / 8 * 2},
                 {sve_dp_vector, SVE_CHAINS * bytes / 8},
                 neon_kernels.peak[QPROF_PEAK_DP_SCALAR - QPROF_PEAK_DP],
                 {sve_sp_fused, SVE_CHAINS * bytes / 4 * 2},
                 {sve_sp_vector, SVE_CHAINS * bytes / 4},
                 neon_kernels.peak[QPROF_PEAK_SP_SCALAR - QPROF_PEAK_DP]},
    };
}

/* At 128 bits SVE runs on NEON's units, and gains nothing. */
const struct qplot_kernels *qplot_usable_kernels(unsigned index)
{
    static struct qplot_kernels sve;
    unsigned bytes = qprof_sve_bytes();
    bool is_wider = bytes > 16 && QPLOT_SWEEP_STEP % (8 * bytes) == 0;

    if (!is_wider || index > 0)
        return index == is_wider ? &neon_kernels : NULL;
    sve = sve_kernels(bytes);
    return &sve;
}
