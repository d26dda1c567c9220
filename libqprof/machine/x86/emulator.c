#include "machine/emulator.h"

#include <cpuid.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/syscall.h"

#define HYPERVISOR_LEAF 0x40000000
#define BRAND_LEAF 0x80000002

static bool leaf_spells(unsigned leaf, size_t first_register, const char name[12])
{
    unsigned words[4];

    __cpuid(leaf, words[0], words[1], words[2], words[3]);
    return memcmp(words + first_register, name, 12) == 0;
}

enum qprof_emulator qprof_find_emulator(void)
{
    if (leaf_spells(BRAND_LEAF, 0, "VirtualApple"))
        return QPROF_ROSETTA;
    if (!leaf_spells(HYPERVISOR_LEAF, 1, "TCGTCGTCGTCG"))
        return QPROF_NO_EMULATOR;
    /* With no kernel of its own, QEMU denies that there is seccomp. */
    return qprof_syscall(SYS_prctl, PR_GET_SECCOMP) == -EINVAL ? QPROF_QEMU_USER : QPROF_QEMU_MACHINE;
}
