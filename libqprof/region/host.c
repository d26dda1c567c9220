#include "region/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "base/openmp.h"

extern int omp_in_parallel(void) __attribute__((weak));

int (*qprof_omp_in_parallel)(void);

static int note_openmp_library(struct dl_phdr_info *object, size_t size, void *path)
{
    static unsigned long long searched_loads;
    const char *name = basename(object->dlpi_name);

    (void)size;
    if (!*name) { /* the program itself, which comes first */
        if (object->dlpi_adds == searched_loads)
            return -1;
        searched_loads = object->dlpi_adds;
    }
    return qprof_is_openmp_library(name) ? snprintf(path, PATH_MAX, "%s", object->dlpi_name) : 0;
}

void qprof_find_openmp(void)
{
    char path[PATH_MAX];

    if (!qprof_omp_in_parallel)
        qprof_omp_in_parallel = omp_in_parallel;
    if (qprof_omp_in_parallel || dl_iterate_phdr(note_openmp_library, path) <= 0)
        return;
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD); /* never closed, so the function stays */
    if (library)
        qprof_omp_in_parallel = (int (*)(void))dlsym(library, "omp_in_parallel");
}

bool qprof_may_be_in_signal_handler(void)
{
    int saved_errno = errno;
    bool found = false;
    sigset_t blocked;
    struct sigaction action;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG && !found; number++)
        found = sigismember(&blocked, number) > 0 && sigaction(number, NULL, &action) == 0 &&
                action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    errno = saved_errno;
    return found;
}

static _Unwind_Reason_Code look_for_signal_frame(struct _Unwind_Context *frame, void *interrupted)
{
    _Unwind_GetIPInfo(frame, interrupted);
    return *(int *)interrupted ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* The mask rules out nearly every thread, and so spares unusual stacks the unwinder. */
bool qprof_in_signal_handler(void)
{
    int interrupted = 0;

    if (qprof_may_be_in_signal_handler())
        _Unwind_Backtrace(look_for_signal_frame, &interrupted);
    return interrupted;
}

bool qprof_is_program_constant(const char *text)
{
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);

    if (!count || headers[0].p_type != PT_PHDR)
        return false;
    uintptr_t address = (uintptr_t)text - ((uintptr_t)headers - headers[0].p_vaddr);
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == PT_LOAD && address - headers[i].p_vaddr < headers[i].p_filesz)
            return !(headers[i].p_flags & PF_W);
    return false;
}
