/* In the user's process: doing file and floating-point work without leaving a mark on it, and reading the
 * dynamic sections of the ELF objects that it has loaded. */
#pragma once

#include <fenv.h>
#include <link.h>
#include <locale.h>
#include <signal.h>
#include <stdint.h>

struct qprof_host_state {
    int error_number, cancel_state;
    locale_t locale;
    fenv_t floating_point;
    sigset_t mask, pending;
};

/* Between these two the calling thread has the C locale and default arithmetic with no traps, and a closed
 * pipe or a limit on file sizes gives an error, not a signal. It cannot be cancelled. */
void qprof_enter_as_guest(struct qprof_host_state *host);
void qprof_leave_as_guest(const struct qprof_host_state *host);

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
