#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "machine/arm_cores.h"
#include "machine/readers.h"

/* Arm has no brand string, but the kernel shows the register that names the designer and the core. */
static unsigned long read_midr(void)
{
    char text[32] = "";

    qprof_read_start("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", text, sizeof text - 1);
    return strtoul(text, NULL, 16);
}

static struct qprof_cpu_id id_of(unsigned long midr)
{
    return (struct qprof_cpu_id){"Arm", midr >> 24 & 0xFF, midr >> 4 & 0xFFF};
}

struct qprof_cpu_id qprof_cpu_id(void)
{
    return id_of(read_midr());
}

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    unsigned long midr = read_midr();
    const struct qprof_arm_core *core = qprof_arm_core_of(id_of(midr));

    snprintf(name, QPROF_NAME_SIZE, "%s (MIDR 0x%08lx)", core ? core->name : "aarch64", midr);
}
