/* Loads the tracer module for a traced pass. This runs before every other constructor, even the C
 * library's, so the module goes into a namespace of its own: loading it into the program's would run the
 * C library's constructor early, and without its arguments. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/installed.h"
#include "build_parts.h"
#include "machine/emulator.h"
#include "trace/start.h"

static const struct qprof_tracer *active;
static struct qprof_error refusal;

const struct qprof_tracer *qprof_active_tracer(void)
{
    return active;
}

const char *qprof_tracer_refusal(void)
{
    return *refusal.text ? refusal.text : NULL;
}

/* A sanitizer's run-time defines one of these. */
extern void __asan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

static bool wants_trace(char **environment)
{
    static const char name[] = "QPROF_MODE=";

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, strlen(name)) == 0)
            return strcasecmp(*environment + strlen(name), "trace") == 0;
    return false;
}

static int load(struct qprof_trace_start *start, struct qprof_error *error)
{
    const char *obstacle = qprof_why_no_tracer();
    char path[PATH_MAX];

    if (obstacle)
        return qprof_fail(error, -ENOTSUP, "%s", obstacle);
    if (__asan_init || __tsan_init || __msan_init)
        return qprof_fail(error, -ENOTSUP,
                          "the program is built with a sanitizer, whose checks would be "
                          "counted as its work; rebuild it without -fsanitize");
    if (qprof_installed_path(QPROF_PART_TRACER, path) < 0)
        return qprof_fail(error, -ENOENT,
                          "qprof/qprof-trace.so is not beside libqprof.so; install qprof again");
    void *module = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    __typeof__(qprof_trace_start) *start_module = module ? dlsym(module, "qprof_trace_start") : NULL;
    if (!start_module)
        return qprof_fail(error, -ENOEXEC, "%s; install what is missing", dlerror());
    return start_module(start, error);
}

typedef void (*continuation)(void);

/* The architecture's constructor calls this, and jumps to its result unless that is NULL. */
__attribute__((used)) continuation qprof_start_tracer(int argc, char **argv, char **environment)
{
    int saved_errno = errno;
    struct qprof_trace_start start = {environment, (uint64_t)qprof_active_tracer, (uint64_t)memcpy, NULL,
                                      NULL};

    (void)argc, (void)argv;
    /* These would start after this constructor, and until then their versions of libc's functions crash. */
    if (__tsan_init)
        __tsan_init();
    if (__msan_init)
        __msan_init();
    if (wants_trace(environment) && load(&start, &refusal) < 0)
        qprof_warn("cannot trace: %s", refusal.text);
    active = start.tracer;
    errno = saved_errno;
    return start.take_over;
}

#if !QPROF_HAVE_TRACER
__attribute__((constructor(101))) static void qprof_trace_constructor(int argc, char **argv,
                                                                      char **environment)
{
    qprof_start_tracer(argc, argv, environment);
}
#endif
