#include <cpuid.h>

#include "machine/readers.h"

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    unsigned brand[13] = {0}, signature, ebx, ecx, edx;

    for (size_t part = 0; part < 3; part++) {
        unsigned *word = &brand[4 * part];
        __cpuid(0x80000002 + part, word[0], word[1], word[2], word[3]);
    }
    __cpuid(1, signature, ebx, ecx, edx);
    unsigned family = signature >> 8 & 0xF, model = signature >> 4 & 0xF;
    if (family == 6 || family == 15)
        model |= signature >> 12 & 0xF0;
    if (family == 15)
        family += signature >> 20 & 0xFF;
    qprof_name_x86_cpu(name, (const char *)brand, family, model);
}
