/* The sizes that differ from one Arm CPU to the next. */
#include <sys/auxv.h>

#include "isa/aarch64/encoding.h"

struct qprof_cpu_sizes *qprof_cpu_sizes(void)
{
    static struct qprof_cpu_sizes sizes;
    uint64_t vector_bytes = 16, logarithm;

    if (sizes.vector_bytes)
        return &sizes;
    bool has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
    if (has_sve)
        __asm__ volatile(".arch_extension sve\n rdvl %0, 1" : "=r"(vector_bytes));
    __asm__("mrs %0, dczid_el0" : "=r"(logarithm));
    sizes = (struct qprof_cpu_sizes){(unsigned)vector_bytes, 4U << (logarithm & 15), has_sve};
    return &sizes;
}
