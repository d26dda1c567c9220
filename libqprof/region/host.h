/* The program that the library is a guest in: its threads, its OpenMP run-time and its constants. */
#pragma once

#include <stdbool.h>

/* Weak, as glibc has had it only since 2.32. */
extern char __libc_single_threaded __attribute__((weak));

/* True only if the process has never had a second thread. */
static inline bool qprof_single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* The omp_in_parallel() of the program's OpenMP run-time, or NULL. Only the main thread uses it. */
extern int (*qprof_omp_in_parallel)(void);

/* Look for a run-time again, if there is none yet: a plug-in may bring one at any time. */
void qprof_find_openmp(void);

static inline bool qprof_in_parallel_region(void)
{
    return !qprof_single_threaded() && qprof_omp_in_parallel && qprof_omp_in_parallel();
}

/* Whether the caller runs in a signal handler: by its signal mask alone, and by its stack as well. One with
 * SA_NODEFER goes unnoticed. */
bool qprof_may_be_in_signal_handler(void);
bool qprof_in_signal_handler(void);

/* Whether `text` is in a read-only part of the program itself. A library's may be unloaded and replaced. */
bool qprof_is_program_constant(const char *text);
