#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "machine/cpu_id.h"
#include "machine/readers.h"

/* Arm has no brand string, but the kernel shows the register that names the designer and the core. */
static void read_arm_id(char *id, size_t size)
{
    int file = open("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t length = read(file, id, size - 1);
    id[length > 0 ? length - 1 : 0] = '\0';
    close(file);
}

struct qprof_cpu_id qprof_cpu_id(void)
{
    char text[32] = "";

    read_arm_id(text, sizeof text);
    unsigned long midr = strtoul(text, NULL, 16);
    return midr ? (struct qprof_cpu_id){"Arm", midr >> 24 & 0xFF, midr >> 4 & 0xFFF}
                : (struct qprof_cpu_id){0};
}

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    struct utsname system = {0};
    char id[32] = "";

    uname(&system);
    read_arm_id(id, sizeof id);
    snprintf(name, QPROF_NAME_SIZE, "%s%s%s", platform ? platform : system.machine, id[0] ? " " : "", id);
}
