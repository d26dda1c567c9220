/* The dynamic section of an ELF object that the loader has mapped. */
#ifndef QPROF_BASE_DYNAMIC_H
#define QPROF_BASE_DYNAMIC_H

#include <link.h>
#include <stdint.h>

/* The first entry with that tag, or 0. */
static inline uintptr_t qprof_dynamic_value(const ElfW(Dyn) * entry, intptr_t tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader relocates addresses in place, except where the section is read-only, as the vDSO's is. */
static inline uintptr_t qprof_dynamic_address(const ElfW(Dyn) * dynamic, intptr_t tag, uintptr_t base)
{
    uintptr_t value = qprof_dynamic_value(dynamic, tag);
    return value < base ? value + base : value;
}

#endif
