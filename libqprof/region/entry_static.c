/* The ways into the static library. If the shared one is loaded as well, as it is in a traced pass or by a
 * plug-in, they lead there, so that the process has one set of regions and one report. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

#include "base/installed.h"
#include "base/message.h"
#include "region/markers.h"
#include "region/run.h"
#include "trace/tracer.h"

static struct markers {
    const char *(*begin)(const char *name);
    void (*end)(const char *name);
    void (*iterations)(long long trips);
    void (*model)(double flops, double ram_bytes);
    void (*reset)(const char *name);
    long long (*query)(const char *name, double *seconds);
} markers = {qprof_mark_begin, qprof_mark_end,   qprof_mark_iterations,
             qprof_mark_model, qprof_mark_reset, qprof_mark_query};

void qprof_begin(const char *name)
{
    markers.begin(name);
}

const char *qprof_begin_scope(const char *name)
{
    return markers.begin(name);
}

void qprof_end(const char *name)
{
    markers.end(name);
}

void qprof_iterations(long long trips)
{
    markers.iterations(trips);
}

void qprof_model(double flops, double ram_bytes)
{
    markers.model(flops, ram_bytes);
}

void qprof_reset(const char *name)
{
    markers.reset(name);
}

long long qprof_query(const char *name, double *seconds)
{
    return markers.query(name, seconds);
}

/* The tracer tells the library's code from the program's by its address, so it needs the shared one. */
const struct qprof_tracer *qprof_active_tracer(void)
{
    return NULL;
}

static const char *refusal;

const char *qprof_tracer_refusal(void)
{
    return refusal;
}

static bool defer_to_shared_library(void)
{
    void *library = dlopen(QPROF_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || !dlsym(library, "qprof_query")) { /* an older release lacks some of the markers */
        dlerror();
        return false;
    }
    markers.begin = (const char *(*)(const char *))dlsym(library, "qprof_begin_scope");
    markers.end = (void (*)(const char *))dlsym(library, "qprof_end");
    markers.iterations = (void (*)(long long))dlsym(library, "qprof_iterations");
    markers.model = (void (*)(double, double))dlsym(library, "qprof_model");
    markers.reset = (void (*)(const char *))dlsym(library, "qprof_reset");
    markers.query = (long long (*)(const char *, double *))dlsym(library, "qprof_query");
    return true;
}

/* The first of the program's constructors, and below, the last of its destructors. */
__attribute__((constructor(101))) static void start(int argc, char **argv, char **envp)
{
    if (defer_to_shared_library())
        return;
    const char *mode = getenv("QPROF_MODE");
    if (mode && strcasecmp(mode, "trace") == 0) {
        bool has_loader = getauxval(AT_BASE) != 0;
        refusal =
            has_loader
                ? "the static library has no tracer; use `qplot run`, or set LD_PRELOAD to the path "
                  "of " QPROF_SONAME
                : "the program is linked statically, so no tracer can be loaded; link it without -static";
        qprof_warn("cannot trace: %s", refusal);
    }
    qprof_installed_look_elsewhere();
    qprof_run_start(argc, argv, envp);
}

__attribute__((destructor(101))) static void finish(void)
{
    qprof_run_finish();
}
