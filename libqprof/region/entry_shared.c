/* The ways into the shared library. */
#include "region/markers.h"
#include "region/run.h"

void qprof_begin(const char *name)
{
    qprof_mark_begin(name);
}

const char *qprof_begin_scope(const char *name)
{
    return qprof_mark_begin(name);
}

void qprof_end(const char *name)
{
    qprof_mark_end(name);
}

void qprof_iterations(long long trips)
{
    qprof_mark_iterations(trips);
}

void qprof_model(double flops, double ram_bytes)
{
    qprof_mark_model(flops, ram_bytes);
}

void qprof_reset(const char *name)
{
    qprof_mark_reset(name);
}

long long qprof_query(const char *name, double *seconds)
{
    return qprof_mark_query(name, seconds);
}

/* After the tracer's. */
__attribute__((constructor(102))) static void start(int argc, char **argv, char **envp)
{
    qprof_bind_markers();
    qprof_run_start(argc, argv, envp);
}

/* A library's destructor runs after the program's exit handlers and destructors, which may hold markers. */
__attribute__((destructor)) static void finish(void)
{
    qprof_run_finish();
}
