/* The markers behind the public functions of qprof.h, which describes the first six. */
#pragma once

/* Everything in the library but these is hidden. */
#define QPROF_EXPORTED __attribute__((visibility("default")))

#pragma GCC visibility push(default)
#include <qprof.h>
#pragma GCC visibility pop

const char *qprof_mark_begin(const char *name);
void qprof_mark_end(const char *name);
void qprof_mark_iterations(long long trips);
void qprof_mark_model(double flops, double ram_bytes);
void qprof_mark_reset(const char *name);
long long qprof_mark_query(const char *name, double *seconds);

/* The calling thread's record, or NULL if it has none or is in a marker. */
const struct qprof_marking_thread *qprof_own_records(void);

/* Prepare for markers, at the start of the process. Returns 0 or a negative errno. */
int qprof_markers_start(void);

/* In a forked child: forget the parent's calls. An END of one that was open is ignored without a warning. */
void qprof_markers_restart(void);

/* At exit: close the calling thread's open calls, with a warning, and ignore its later markers. */
void qprof_markers_finish(void);

/* A marker that is called through the PLT, as Fortran's are, is looked up on first use: within a region. Do
 * those look-ups now, for every loaded object that links the library. Call it from a constructor, when the
 * loader's list of objects cannot change. */
void qprof_bind_markers(void);
