#include <cpuid.h>
#include <string.h>

#include "machine/cpu_id.h"
#include "machine/readers.h"

struct qprof_cpu_id qprof_cpu_id(void)
{
    unsigned vendor[3], signature, ebx, ecx, edx;

    __cpuid(0, signature, vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, ebx, ecx, edx);
    struct qprof_cpu_id id = {.family = signature >> 8 & 0xF, .model = signature >> 4 & 0xF};
    memcpy(id.vendor, vendor, sizeof vendor);
    if (id.family == 6 || id.family == 15)
        id.model |= signature >> 12 & 0xF0;
    if (id.family == 15)
        id.family += signature >> 20 & 0xFF;
    return id;
}

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    struct qprof_cpu_id id = qprof_cpu_id();
    unsigned brand[13] = {0};

    for (size_t part = 0; part < 3; part++) {
        unsigned *word = &brand[4 * part];
        __cpuid(0x80000002 + part, word[0], word[1], word[2], word[3]);
    }
    qprof_name_x86_cpu(name, (const char *)brand, id.family, id.model);
}
